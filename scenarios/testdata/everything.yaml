name: example
seed: 7
builds:                     # in order of preference
  ossl30: {nginx: [1.28.0, 1.26.3], openssl: distro}
  ossl35: {nginx: [1.28.0, 1.26.3], openssl: [3.5.2, 3.5.7]}
arms:
  A:  {build: ossl30, groups: [X25519, P-256]}
  Bc: {build: ossl35, groups: [X25519, P-256]}
  B:  {build: ossl35, groups: [X25519MLKEM768, X25519, P-256]}
experiments:
  - name: swap
    arms: [A]
    rates: [500]
    trials: 3
    steps:
      - wait: 30s
      - swap: B
      - wait: 45s
      - swap: {binary: A, config: B, expect: refused}     # naive
      - swap: A
      - reload: A
      - repeat: {times: 9, steps: [{reload: A}, {wait: 30s}]}
  - name: fast-rollback
    arms: [A]
    rates: [500]
    steps: [{wait: 5s}, {swap: {to: B, keep_old: true}}, {wait: 5s}, rollback, {wait: 5s}]
  - name: control
    arms: [B]
    rates: [500]
    steps: [{wait: 2s}, restart, {wait: 2s}]
    expect: {errors: some}
  - name: cpu
    arms: [A, Bc, B]
    rates: [800]
    client: {driver: go}
    duration: 30s
    compare: [[A, Bc], [Bc, B], [A, B]]
