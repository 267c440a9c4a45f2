# Alerts are routed by owner first and severity second, so nobody else's "critical" can reach the pager.
route:
  receiver: triage # an alert with no known owner is seen, but wakes nobody
  group_by: [alertname, cluster]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: ['alertname = "Watchdog"']
      receiver: dead-mans-switch
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m

    - matchers: ['team = "model"']
      receiver: model-team

    - matchers: ['team = "infrastructure"']
      receiver: infrastructure-tickets
      # PagerDuty opens one incident for a group, and notifies nobody of an alert that joins it later.
      group_by: [alertname, cluster, node, job, port_guid]
      group_interval: 1m
      routes:
        - matchers: ['severity = "critical"']
          receiver: infrastructure-pager
          continue: true
        - receiver: infrastructure-tickets

inhibit_rules:
  # `node != ""` on both sides: two alerts that both lack an `equal` label count as equal.
  - source_matchers: ['alertname = "GpuFatalXid"', 'node != ""']
    target_matchers: ['alertname = "GpuNeedsAttention"', 'node != ""']
    equal: [node, gpu]

receivers:
  - name: infrastructure-pager
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/pagerduty-routing-key
        severity: critical
        # PagerDuty refuses an empty description, so this one never rests on an annotation alone.
        description: '{{ .GroupLabels.alertname }}:{{ range .Alerts.Firing }} {{ .Annotations.summary }}.{{ end }}'
        details:
          next_action: '{{ .CommonAnnotations.action }}'

  - name: infrastructure-tickets
    email_configs:
      - to: gpu-operations@tickets.example
        from: alertmanager@monitoring.example
        smarthost: mail.example:587
        headers:
          Subject: '{{ .GroupLabels.alertname }}: {{ (index .Alerts 0).Annotations.summary }}'

  - name: model-team
    slack_configs:
      - api_url_file: /etc/alertmanager/secrets/slack-url
        channel: "#model-quality"
        send_resolved: true
        text: &summaries "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}"

  - name: triage
    slack_configs:
      - api_url_file: /etc/alertmanager/secrets/slack-url
        channel: "#unowned-alerts"
        text: *summaries

  - name: dead-mans-switch
    webhook_configs:
      - url: https://heartbeat.example/training-cluster
        send_resolved: false
