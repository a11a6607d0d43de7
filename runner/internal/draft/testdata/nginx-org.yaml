# A rehearsal of the move to post-quantum (PQ) TLS, on a lab server that is set up like yours.
# Run it with: pqlab --matrix FILE
#
# Warning: /etc/nginx/nginx.conf:10: this list of groups is classical, so the upgrade alone will not turn PQ
#   on. Write ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1:secp384r1 with the new binary.
# Warning: /etc/nginx/nginx.conf:10: once the hybrid is in this list, mind the way back. An OpenSSL before 3.5
#   refuses a list that names the hybrid, so a rollback of the binary alone fails and leaves files that cannot
#   start. Put the old config back with the old binary, or leave the groups at auto, which both accept.
# Warning: /etc/nginx/conf.d/api.conf:2, /etc/nginx/conf.d/api.conf:3: with reuseport, a swap or reload to
#   fewer workers stalls and resets connections. worker_processes auto (/etc/nginx/nginx.conf:3) gives fewer
#   if the machine has lost CPUs. Write the present number there.
# Warning: /etc/nginx/conf.d/api.conf:12: connections here may last for hours, and there is no
#   worker_shutdown_timeout. Old workers stay until the last one ends, and an old master that stays blocks the
#   next swap. Set worker_shutdown_timeout and reload beforehand; it cuts those connections.
# Note: Your OpenSSL 3.0.17 is the system's, so the lab's own 3.0 stands for it, or else the first of the list
#   that pqlab can get.
# Note: The report will give no headroom, since the key decides most of a handshake's cost. Give your public
#   chain with --certificate.
name: rehearsal

builds: # of a list of versions, the first that can be had is taken
  before: &build
    nginx: [1.28.0, 1.26.3, "1.28", "1.26"]
    openssl: [distro-3.0, 3.0.17, 3.0.20, "3.0"]
    configure: [
      --with-compat, --with-file-aio, --with-threads, --with-http_addition_module,
      --with-http_auth_request_module, --with-http_dav_module, --with-http_flv_module,
      --with-http_gzip_static_module, --with-http_mp4_module, --with-http_random_index_module,
      --with-http_realip_module, --with-http_secure_link_module, --with-http_slice_module,
      --with-http_ssl_module, --with-http_stub_status_module, --with-http_sub_module, --with-http_v2_module,
      --with-http_v3_module, --with-mail, --with-mail_ssl_module, --with-stream, --with-stream_realip_module,
      --with-stream_ssl_module, --with-stream_ssl_preread_module, "--with-cc-opt=-g -O2
      -fstack-protector-strong -Wformat -Werror=format-security -Wp,-D_FORTIFY_SOURCE=2 -fPIC",
      "--with-ld-opt=-Wl,-z,relro -Wl,-z,now -Wl,--as-needed -pie"]
    # Left out: --prefix, --sbin-path, --modules-path, --conf-path, --error-log-path, --http-log-path,
    #   --pid-path, --lock-path, --http-client-body-temp-path, --http-proxy-temp-path,
    #   --http-fastcgi-temp-path, --http-uwsgi-temp-path, --http-scgi-temp-path: a path, and pqlab sets its
    #   own
    # Left out: --user, --group: a user or group, and pqlab sets its own
    # Left out: --with-http_gunzip_module: needs a library that pqlab does not install
    # Left out: part of --with-cc-opt: a path on the machine that built it
  after: {<<: *build, openssl: [3.5.7, "3.5"]}

arms:
  # The settings of the server at /etc/nginx/conf.d/api.conf:1
  before: &before
    build: before
    groups: [X25519, P-256, P-384]
    protocols: [TLSv1.2, TLSv1.3]
    certificate: ecdsa-p256 # a stand-in
    tickets: true
    ticket_key: true
    session_cache: false
    http2: true
    workers: auto
    reuseport: true
  after: {<<: *before, build: after, groups: [X25519MLKEM768, X25519, P-256, P-384]}
  upgraded: {<<: *before, build: after} # the new binary under the old config

defaults:
  expect:
    group:
      before: X25519
      upgraded: X25519
      after: X25519MLKEM768

experiments:
  - name: change
    arms: [before]
    rates: [200]
    steps:
      - wait: 4s
      - swap: {to: after, overlap: 3s, hold: 3s}
      - wait: 8s
      - swap: {binary: before, config: after, expect: refused} # the old binary alone cannot go back
      - wait: 3s
      - swap: {to: before, overlap: 3s, hold: 3s} # the late rollback: binary and config together
      - wait: 4s

  - name: fast-rollback # while the old master is still there
    arms: [before]
    rates: [200]
    steps: [{wait: 3s}, {swap: {to: after, overlap: 3s, keep_old: true}}, {wait: 4s}, rollback, {wait: 3s}]

  - name: in-two-steps # the upgrade alone leaves PQ off; a reload turns it on
    arms: [before]
    rates: [200]
    steps: [{wait: 2s}, {swap: {to: upgraded, overlap: 2s, hold: 2s}}, {wait: 3s}, {reload: after}, {wait: 3s}]

  - name: cpu
    arms: [before, after]
    rates: [200]
    interleave: {block: 250ms, rounds: 90}
    compare: [[before, after]]

  - name: control # proves that an outage would be seen
    arms: [after]
    rates: [200]
    steps: [{wait: 1s}, restart, {wait: 2s}]
    expect: {errors: some}

decision: # go, no-go or undecided, by these limits
  from: before
  to: after
  errors: 0
  stall: 1s
  # peak_rate: 2000 # new connections a second
  # cores: 8
  # headroom: 30% # of those cores must stay free at the peak
  own_certificate: false # so there is no figure for headroom
  not_rehearsed:
    - "your locations, content and upstreams: the lab answers every request with a few bytes"
    - "some configure flags, which the matrix's comments list"
    - "your certificate's key and chain"
    - "HTTP/3"
    - "requests over HTTP/2, which the arms offer but the load does not use"
    - "TLS to upstreams, which with OpenSSL 3.5 get a larger ClientHello that offers the hybrid"
