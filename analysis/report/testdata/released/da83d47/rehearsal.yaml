# A rehearsal of the move to post-quantum (PQ) TLS, on a lab server that is set up like yours.
# Run it with: pqlab --matrix FILE
#
# Warning: nginx.conf:10: this list of groups is classical, so the upgrade alone will not turn PQ on. Write
#   ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1 with the new binary.
# Warning: nginx.conf:10: once the hybrid is in this list, mind the way back. An OpenSSL before 3.5 refuses a
#   list that names the hybrid, so a rollback of the binary alone fails and leaves files that cannot start.
#   Put the old config back with the old binary, or leave the groups at auto, which both accept.
# Warning: nginx.conf:4: there is no ssl_session_ticket_key, so every client makes a full handshake after the
#   swap, and CPU rises for a while. Set one beforehand and rotate it, or make the change off peak.
# Note: Your OpenSSL 3.0.20 is the system's, so the lab's own 3.0 stands for it, or else the first of the list
#   that pqlab can get.
# Note: The report will give no headroom, since the key decides most of a handshake's cost. Give your public
#   chain with --certificate.
name: rehearsal

builds: # of a list of versions, the first that can be had is taken
  before: &build
    nginx: [1.26.3, 1.28.0, "1.26", "1.28"]
    openssl: [distro-3.0, 3.0.20, "3.0"]
    configure: [
      --with-http_ssl_module]
  after: {<<: *build, openssl: [3.5.7, "3.5"]}

arms:
  # The settings of the server at nginx.conf:4
  before: &before
    build: before
    groups: [X25519, P-256]
    protocols: [TLSv1.3]
    certificate: ecdsa-p256 # a stand-in
    tickets: true
    ticket_key: false
    session_cache: false
    http2: false
    workers: 1
    reuseport: false
  after: {<<: *before, build: after, groups: [X25519MLKEM768, X25519, P-256]}
  upgraded: {<<: *before, build: after} # the new binary under the old config

defaults:
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100}
  expect:
    group:
      before: X25519
      upgraded: X25519
      after: X25519MLKEM768

experiments:
  - name: change
    arms: [before]
    rates: [25]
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
    rates: [25]
    steps: [{wait: 3s}, {swap: {to: after, overlap: 3s, keep_old: true}}, {wait: 4s}, rollback, {wait: 3s}]

  - name: in-two-steps # the upgrade alone leaves PQ off; a reload turns it on
    arms: [before]
    rates: [25]
    steps: [{wait: 2s}, {swap: {to: upgraded, overlap: 2s, hold: 2s}}, {wait: 3s}, {reload: after}, {wait: 3s}]

  - name: cpu
    arms: [before, after]
    rates: [25]
    interleave: {block: 250ms, rounds: 8, gap: 100ms}
    compare: [[before, after]]

  - name: control # proves that an outage would be seen
    arms: [after]
    rates: [25]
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
    - "your certificate's key and chain"
