format: 1
name: reference
contract: contract.yaml

monitoring:
  rules: [rules]
  alertmanager: alertmanager.yml
  prometheus: prometheus.yml

receivers:
  infrastructure-pager: {desk: infrastructure, as: page}
  infrastructure-tickets: {desk: infrastructure, as: ticket}
  model-team: {desk: model, as: chat}
  triage: {desk: infrastructure, as: chat}
  dead-mans-switch: none

fleet: {nodes: 4, gpus_per_node: 8}

exporters:
  dcgm: {version: "4.8.2", job: nvidia-dcgm-exporter, fields: dcgm-fields.csv}
  node: {job: node-exporter}
  ufm: {job: ufm-telemetry}
  pushgateway: {job: pushgateway, metric: model_eval_score}

heartbeats: [Watchdog]

customer_alerts:
  labels: {team: model}

assumed: []
