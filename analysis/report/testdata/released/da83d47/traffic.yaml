name: traffic
builds:
  ossl30: {nginx: 1.26.3, openssl: [distro-3.0, 3.0.20]}
  ossl35: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: &A {build: ossl30, groups: [X25519, P-256], workers: 1, tickets: true, protocols: [TLSv1.2, TLSv1.3]}
  Bc: &Bc {<<: *A, build: ossl35}
  B: &B {<<: *Bc, groups: [X25519MLKEM768, X25519, P-256]}
defaults:
  window: 1s
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100}
  expect: {group: first}
experiments:
  - name: mix
    arms: A
    rates: 40
    client:
      mix:
        - {name: keeping, keepalive: 1000}
        - {name: resuming, resume: true}
        - {name: tls12, protocol: TLSv1.2, group: X25519}
    steps: [{wait: 1s}, reload, {wait: 1s}, {swap: {to: B, overlap: 1s, hold: 1s}}, {wait: 2s}]
  - name: held-open
    arms: A
    rates: 25
    steps:
      - wait: 500ms
      - occupy: {connections: 1, stage: body, hold: 4s}
      - swap: {to: B, overlap: 1s, hold: 500ms, linger: true}
      - wait: 500ms
      - swap: {to: A, expect: refused}
      - wait: 4s
  - {name: in-flight, arms: [Bc, B], rates: 0, steps: [{occupy: {connections: 50, stage: handshake, hold: 100ms}}, {wait: 2s}]}
