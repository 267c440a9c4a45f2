# GSI's lustre_exporter, with its names from June 2023 on.
job: lustre
runs: cluster
host: oss-01
port: 9169
families:
  # 1 is healthy. It speaks for the whole server, and names no target.
  - each: exporter
    labels: {component: health, target: lustre}
    metrics:
      lustre_health_check: {base: 1, shows: not ost.healthy, steps: {1: 1}, scale: -1}
  - each: ost
    labels: {component: ost, target: "{name}"}
    metrics:
      lustre_capacity_kibibytes: 1.2e11
      lustre_free_kibibytes: &room {base: 1.2e11, shows: used, scale: -1.2e11, whole: true}
      lustre_available_kibibytes: *room
      lustre_inodes_free: 4.1e7
      lustre_read_bytes_total: &bytes {counts: throughput, whole: true}
      lustre_write_bytes_total: *bytes
      lustre_stats_total: {labels: {operation: statfs}, per_second: 0.2, whole: true}
