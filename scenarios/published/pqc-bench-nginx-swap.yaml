# The published findings of the study that the matrix "full" repeats.
# The figures and their definitions are that study's, as its records have them at
# this commit; the tolerances are pqlab's. It gives memory in MiB and files in MB.
source: pqc-bench-nginx-swap, commit 9065728
instance_type: c7g.large
load_instance_type: c7g.xlarge
os: Ubuntu 24.04

builds:
  ossl30: {nginx: 1.28.0, openssl: 3.0.13}
  ossl35: {nginx: 1.28.0, openssl: 3.5.2}

arms:
  A: {build: ossl30, groups: [X25519, P-256], workers: 2}
  Bc: {build: ossl35, groups: [X25519, P-256], workers: 2}
  B: {build: ossl35, groups: [X25519MLKEM768, X25519, P-256], workers: 2}

findings:
  - {name: "Errors over reloads", kind: relative,
     metric: errors, experiments: [reload], value: 0, tolerance: 0}
  - {name: "Errors over swaps and late rollbacks", kind: relative,
     metric: errors, experiments: [swap], value: 0, tolerance: 0}
  - {name: "Errors over fast rollbacks", kind: relative,
     metric: errors, experiments: [fast-rollback], value: 0, tolerance: 0}
  - {name: "Errors in all runs", kind: relative,
     metric: errors, value: 0, tolerance: 0}
  - {name: "Naive rollbacks refused, with the new build still serving", kind: relative,
     metric: refused_pct, experiments: [swap], arms: [A], value: 100, tolerance: 0}

  - {name: "CPU for a handshake, A", kind: absolute,
     metric: cpu_us, experiments: [cpu, ladder], arms: [A], value: 429, tolerance: 43}
  - {name: "CPU for a handshake, Bc", kind: absolute,
     metric: cpu_us, experiments: [cpu, ladder], arms: [Bc], value: 352, tolerance: 35}
  - {name: "CPU for a handshake, B", kind: absolute,
     metric: cpu_us, experiments: [cpu, ladder], arms: [B], value: 419, tolerance: 42}
  - {name: "CPU from OpenSSL 3.0 to 3.5, in percent", kind: relative,
     metric: cpu_us, experiments: [cpu, ladder], arms: [A, Bc], value: -18, tolerance: 5,
     note: "This mixes the version with its build options."}
  - {name: "CPU from OpenSSL 3.0 to 3.5, in µs", kind: absolute,
     metric: cpu_us, experiments: [cpu, ladder], arms: [A, Bc], value: -77, tolerance: 20}
  - {name: "CPU of adding ML-KEM, in percent", kind: relative,
     metric: cpu_us, experiments: [cpu, ladder], arms: [Bc, B], value: 19, tolerance: 5}
  - {name: "CPU of adding ML-KEM, in µs", kind: absolute,
     metric: cpu_us, experiments: [cpu, ladder], arms: [Bc, B], value: 68, tolerance: 20}
  - {name: "Net CPU from A to B", kind: relative,
     metric: cpu_us, experiments: [cpu, ladder], arms: [A, B], value: -2, tolerance: 5}
  - {name: "Implied ceiling on 2 cores, A", kind: absolute,
     metric: implied_ceiling_per_s, experiments: [cpu, ladder], arms: [A], value: 4700, tolerance: 470}
  - {name: "Implied ceiling on 2 cores, Bc", kind: absolute,
     metric: implied_ceiling_per_s, experiments: [cpu, ladder], arms: [Bc], value: 5700, tolerance: 570}
  - {name: "Implied ceiling on 2 cores, B", kind: absolute,
     metric: implied_ceiling_per_s, experiments: [cpu, ladder], arms: [B], value: 4800, tolerance: 480}

  - {name: "p99 in a signal's window above quiet time, swaps", kind: absolute,
     metric: window_p99_excess_ms, experiments: [swap], arms: [A], value: 0, tolerance: 0.1,
     note: &bound "Published as a bound: within 0.1 ms."}
  - {name: "p99 in a signal's window above quiet time, reloads of A", kind: absolute,
     metric: window_p99_excess_ms, experiments: [reload], arms: [A], value: 0, tolerance: 0.1,
     note: *bound}
  - {name: "p99 in a signal's window above quiet time, reloads of B", kind: absolute,
     metric: window_p99_excess_ms, experiments: [reload], arms: [B], value: 0, tolerance: 0.1,
     note: *bound}
  - {name: "Median request, A", kind: absolute,
     metric: p50_ms, experiments: [reload], arms: [A], value: 1.59, tolerance: 0.16,
     not_comparable: &late "the published medians include about 0.45 ms by which their client started each request late, which it did not record"}
  - {name: "Median request, B", kind: absolute,
     metric: p50_ms, experiments: [reload], arms: [B], value: 1.67, tolerance: 0.17,
     not_comparable: *late}
  - {name: "Median request from A to B", kind: relative,
     metric: p50_ms, experiments: [cpu, reload], arms: [A, B], value: 5, tolerance: 5,
     not_comparable: *late}
  - {name: "Median request from A to B, in ms", kind: absolute,
     metric: p50_ms, experiments: [reload], arms: [A, B], value: 0.08, tolerance: 0.05,
     note: "The published client's lateness cancels in this difference."}
  - {name: "Post-quantum share between USR2 and WINCH", kind: relative,
     metric: overlap_pq_pct, experiments: [swap], arms: [A], value: 50, tolerance: 15,
     note: "Published as about half."}

  - {name: "Summed RSS before a swap", kind: absolute,
     metric: pre_swap_rss_mb, experiments: [swap], arms: [A], value: 30.0, tolerance: 6, unit: MiB}
  - {name: "Summed RSS during the overlap", kind: absolute,
     metric: swap_rss_mb, experiments: [swap], arms: [A], value: 67.4, tolerance: 14, unit: MiB,
     note: "The first swap of a run: 68,996 KiB, published as 69 MB."}
  - {name: "Rise in summed RSS during the overlap", kind: relative,
     metric: swap_rss_rise_pct, experiments: [swap], arms: [A], value: 124, tolerance: 40,
     note: "From 30,756 to 68,996 KiB in the first swap, with two workers; other numbers of workers give another rise."}
  - {name: "Idle RSS, A", kind: absolute,
     metric: rss_mb, experiments: [idle], arms: [A], value: 23.5, tolerance: 2.4, unit: MiB,
     not_comparable: &cold "the published server had made no handshake, and pqlab's health check makes one, which adds megabytes to a worker"}
  - {name: "Idle RSS, B", kind: absolute,
     metric: rss_mb, experiments: [idle], arms: [B], value: 24.1, tolerance: 2.4, unit: MiB,
     not_comparable: *cold}
  - {name: "Idle RSS from A to B", kind: relative,
     metric: rss_mb, experiments: [idle], arms: [A, B], value: 2.6, tolerance: 5,
     not_comparable: *cold}
  - {name: "RSS of a worker under load, A", kind: absolute,
     metric: worker_rss_mb, experiments: [soak], arms: [A], value: 14.0, tolerance: 1.5, unit: MiB}
  - {name: "RSS of a worker under load, B", kind: absolute,
     metric: worker_rss_mb, experiments: [soak], arms: [B], value: 14.6, tolerance: 1.5, unit: MiB}
  - {name: "RSS growth in the soak, A", kind: absolute,
     metric: rss_mb_per_hour, experiments: [soak], arms: [A], value: 2.1, tolerance: 1, unit: MiB,
     not_comparable: &fit "the published slope comes from five samples taken before the first handshake, and pqlab fits only a server under load"}
  - {name: "RSS growth in the soak, B", kind: absolute,
     metric: rss_mb_per_hour, experiments: [soak], arms: [B], value: 2.3, tolerance: 1, unit: MiB,
     not_comparable: *fit}
  - {name: "Master RSS, cold", kind: absolute,
     metric: end_master_rss_mb, experiments: [idle], arms: [A], value: 2.0, tolerance: 1, unit: MiB}
  - {name: "Master RSS after swaps", kind: absolute,
     metric: end_master_rss_mb, experiments: [swap], arms: [A], value: 7.6, tolerance: 2, unit: MiB,
     note: &master "Published as about 8 MB; this is what the study's records have."}
  - {name: "Master RSS after reloads", kind: absolute,
     metric: end_master_rss_mb, experiments: [reload], arms: [A], value: 6.0, tolerance: 2, unit: MiB,
     note: *master}

  - {name: "Build time, A", kind: absolute,
     metric: build_s, arms: [A], value: 20, tolerance: 5}
  - {name: "Build time, B", kind: absolute,
     metric: build_s, arms: [B], value: 122, tolerance: 30}
  - {name: "Stripped binary, A", kind: absolute,
     metric: stripped_mb, arms: [A], value: 1.2, tolerance: 0.15}
  - {name: "Stripped binary, B", kind: absolute,
     metric: stripped_mb, arms: [B], value: 7.6, tolerance: 0.8}
  - {name: "Binary with its TLS libraries, A", kind: absolute,
     metric: with_tls_mb, arms: [A], value: 6.6, tolerance: 0.7}
  - {name: "Binary with its TLS libraries, B", kind: absolute,
     metric: with_tls_mb, arms: [B], value: 7.6, tolerance: 0.8}
  - {name: "Binary with its TLS libraries from A to B", kind: relative,
     metric: with_tls_mb, arms: [A, B], value: 16, tolerance: 5}
