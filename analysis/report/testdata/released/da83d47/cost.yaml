name: cost
builds:
  ossl30: {nginx: 1.26.3, openssl: [distro-3.0, 3.0.20]}
  ossl35: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: &A {build: ossl30, groups: [X25519, P-256], workers: 1}
  Bc: &Bc {<<: *A, build: ossl35}
  B: &B {<<: *Bc, groups: [X25519MLKEM768, X25519, P-256]}
defaults:
  window: 1s
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100}
  expect: {group: first}
experiments:
  - {name: cpu, arms: [Bc, B], rates: 50, interleave: {block: 200ms, gap: 100ms, rounds: 8}, compare: [[Bc, B]]}
  - {name: ladder, arms: [Bc, B], rates: 25, duration: 2s, compare: [[Bc, B]]}
  - {name: ceiling, arms: B, rates: 50, client: {driver: lean}, saturate: {p99: 100ms, probe: 1s, max: 100}}
  - {name: profile, arms: [Bc, B], rates: 50, profile: true, interleave: {block: 200ms, gap: 100ms, rounds: 6}, compare: [[Bc, B]]}
  - {name: wire, arms: [Bc, B], trace: {handshakes: 3}, link: {rtt: 40ms}, expect: {round_trips: 1}}
  - {name: loss, arms: B, trace: {handshakes: 8}, link: {rtt: 40ms, loss: 5%}, client: {timeout: 20s}}
  - {name: primitives, arms: [A, B], primitives: {algorithms: [X25519, X25519MLKEM768, ML-DSA-44], passes: 3, time: 100ms}}
claims:
  - {text: The hybrid adds no round trip., measurement: wire_added_round_trips, max: 0}
