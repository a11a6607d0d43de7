name: primitives
description: Each key exchange and signature by itself, and how much of a handshake's cost it explains
seed: 1

builds:
  ossl30:
    nginx: &nginx [1.26.3, "1.26"]
    openssl: [distro-3.0, 3.0.20, "3.0"]
  ossl35:
    nginx: *nginx
    openssl: [3.5.7, "3.5"]

arms:
  A: {build: ossl30, groups: [X25519]}
  Bc: {build: ossl35, groups: [X25519]}
  B: {build: ossl35, groups: [X25519MLKEM768, X25519]}

experiments:
  # Each arm stands for its build's own openssl program. What 3.0 lacks is
  # reported as unsupported, and takes no time.
  - name: signatures
    arms: [A, B]
    primitives:
      algorithms: [ECDSA-P256, RSA-2048, RSA-4096, ML-DSA-44, ML-DSA-65, SLH-DSA-SHA2-128s, SLH-DSA-SHA2-128f]
      passes: 4
      time: 300ms

  - name: kems
    arms: [A, B]
    order: listed # so that 3.5 is timed just before its handshakes
    primitives:
      algorithms: [X25519, ML-KEM-768, ML-KEM-1024, X25519MLKEM768, SecP256r1MLKEM768, SecP384r1MLKEM1024]
      passes: 5
      time: 400ms

  # One binary with and without the hybrid: the difference that the primitives
  # should explain.
  - name: handshake
    arms: [Bc, B]
    rates: [400]
    interleave: {block: 200ms, rounds: 200}
    compare: [[Bc, B]]
    expect: {group: first}

  # Go's library is the agent's own, so the arm has no bearing on it.
  - name: go
    arms: [B]
    primitives:
      library: go
      algorithms: [X25519, ML-KEM-768, ML-KEM-1024, X-Wing, HKDF-hybrid]
      passes: 4
      time: 800ms

claims:
  - text: As a primitive, the hybrid costs 1.85 times as much as X25519
    measurement: primitive_ratio
    where: {library: openssl, algorithm: X25519MLKEM768, against: X25519, operation: exchange}
    value: 1.85
    min: 1.67
    max: 2.04
    note: Within 10%, for both sides' work in a key exchange. The table of ratios has the server's alone.
  - text: The hybrid adds 16% to a handshake
    measurement: server_cpu_delta_pct
    where: {experiment: handshake}
    value: 16
    min: 11
    max: 21
    note: Within 5 points, for the server's CPU.
  - text: One client that connects again and again, as openssl s_time does, gets 12% fewer connections with the hybrid
    measurement: p50_delta_pct
    where: {experiment: handshake}
    value: 13.6
    min: 8.6
    max: 18.6
    note: That is 13.6% more time for each, here within 5 points. The client is Go's, since s_time cannot choose its groups.
  - text: X25519 takes ML-KEM-768's key generation to 1.88 times its cost
    measurement: primitive_ratio
    where: {algorithm: X-Wing, against: ML-KEM-768, operation: keygen}
    value: 1.88
    min: 1.69
    max: 2.07
    note: Within 10%, for X-Wing in Go.
  - text: X25519 takes ML-KEM-768's encapsulation to 2.85 times its cost
    measurement: primitive_ratio
    where: {algorithm: X-Wing, against: ML-KEM-768, operation: encapsulate}
    value: 2.85
    min: 2.57
    max: 3.14
    note: Within 10%, for X-Wing in Go.
  - text: X25519 takes ML-KEM-768's decapsulation to 1.79 times its cost
    measurement: primitive_ratio
    where: {algorithm: X-Wing, against: ML-KEM-768, operation: decapsulate}
    value: 1.79
    min: 1.61
    max: 1.97
    note: Within 10%, for X-Wing in Go.
  - text: X-Wing is within 5% of a hybrid that combines with HKDF
    measurement: primitive_ratio
    where: {algorithm: X-Wing, against: HKDF-hybrid, operation: exchange}
    min: 0.95
    max: 1.05
    note: For the three operations together, in Go.
