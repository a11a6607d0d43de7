name: full
description: The published study's 52 runs with its exact parameters, and a restart as a control
seed: 1
published: pqc-bench-nginx-swap

builds:
  ossl30:
    nginx: &nginx [1.28.0, 1.26.3, "1.28", "1.26"]
    openssl: [distro-3.0, 3.0.20, "3.0"]
  ossl35:
    nginx: *nginx
    openssl: [3.5.2, 3.5.7, "3.5"]

arms:
  A: {build: ossl30, groups: [X25519, P-256]}
  Bc: {build: ossl35, groups: [X25519, P-256]}
  B: {build: ossl35, groups: [X25519MLKEM768, X25519, P-256]}

defaults:
  limits: {steal: 10%} # its runs are compared across minutes, so steal does not cancel
  expect:
    group: {A: X25519, Bc: X25519, B: X25519MLKEM768}

experiments:
  - name: idle
    arms: [A, B]
    rates: [0]
    order: listed
    duration: 60s

  - name: reload
    arms: [A, B]
    rates: [500]
    trials: 3
    order: listed
    duration: 315s
    steps:
      - wait: 30s
      - repeat: {times: 9, steps: [reload, {wait: 30s}]}

  - name: swap
    arms: [A]
    rates: [500]
    trials: 3
    duration: 180s
    steps:
      - wait: 30s
      - swap: B
      - wait: 45s
      - swap: {binary: A, config: B, expect: refused} # the naive rollback
      - wait: 45s
      - swap: A # the late rollback

  - name: fast-rollback
    arms: [A]
    rates: [500]
    trials: 3
    duration: 105s
    steps:
      - wait: 30s
      - swap: {to: B, keep_old: true}
      - wait: 30s
      - rollback

  - name: soak
    arms: [A, B]
    rates: [500]
    order: listed
    duration: 600s

  - name: ladder
    arms: [A, Bc, B]
    rates: [1000, 2000, 3000, 4000]
    trials: 3
    duration: 60s
    trim: {start: 10s, end: 3s}
    compare: [[A, Bc], [Bc, B], [A, B]]

  - name: control # proves that the instrument sees an outage
    arms: [B]
    rates: [500]
    steps: [{wait: 5s}, restart, {wait: 5s}]
    expect: {errors: some}
