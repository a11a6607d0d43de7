name: haproxy
builds:
  ossl30: {haproxy: 3.0.11, openssl: [distro-3.0, 3.0.20]}
  ossl35: {haproxy: 3.0.11, openssl: 3.5.7, shared: true}
arms:
  A: &A {build: ossl30, groups: [X25519, P-256], workers: 1}
  Bc: &Bc {<<: *A, build: ossl35}
  B: &B {<<: *Bc, groups: [X25519MLKEM768, X25519, P-256]}
defaults:
  window: 1s
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100}
  expect: {group: first}
experiments:
  - {name: reload, arms: B, rates: 25, steps: [{wait: 1s}, reload, {wait: 2s}]}
  - name: swap
    arms: A
    rates: 25
    steps:
      - wait: 1s
      - swap: {to: B, overlap: 0s, hold: 0s}
      - wait: 2s
      - swap: {binary: A, config: B, expect: refused}
      - wait: 2s
      - swap: {to: A, overlap: 0s, hold: 0s}
      - wait: 2s
  - name: fast-rollback
    arms: A
    rates: 25
    steps: [{wait: 1s}, {swap: {to: B, overlap: 0s, keep_old: true}}, {wait: 2s}, {rollback: {overlap: 0s}}, {wait: 2s}]
  - {name: control, arms: B, rates: 25, steps: [{wait: 1s}, restart, {wait: 2s}], expect: {errors: some}}
