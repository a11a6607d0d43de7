name: journey
builds:
  ossl30: {nginx: 1.26.3, openssl: [distro-3.0, 3.0.20]}
  ossl35: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: {build: ossl30, groups: [X25519, P-256]}
  B: {build: ossl35, groups: [X25519MLKEM768, X25519, P-256]}
experiments:
  - name: swap
    arms: [A]
    rates: [150]
    steps: [{wait: 7s}, {swap: {to: B, overlap: 1s, hold: 1s}}, {wait: 7s}]
    limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100}
