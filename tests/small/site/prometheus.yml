global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    cluster: training

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager.example:9093]

scrape_configs:
  # No label names a node across exporters, so both per-node jobs get one. Grouping and inhibition rely on it.
  - job_name: nvidia-dcgm-exporter
    file_sd_configs:
      - files: [targets/dcgm.yml]
    relabel_configs: &node_label
      - source_labels: [__address__]
        regex: (.+):\d+
        target_label: node

  - job_name: node-exporter
    file_sd_configs:
      - files: [targets/node.yml]
    relabel_configs: *node_label

  - job_name: ufm-telemetry
    scrape_interval: 30s
    metrics_path: /enterprise
    static_configs:
      - targets: [ufm.example:9001]

  - job_name: pushgateway
    honor_labels: true
    static_configs:
      - targets: [pushgateway.example:9091]
