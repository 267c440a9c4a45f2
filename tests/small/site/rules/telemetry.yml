groups:
  - name: telemetry
    rules:
      # One alert for each target. A share of the job ("over 10% down") would miss one node in a large fleet.
      # The Pushgateway carries only the customer's eval scores.
      - alert: ExporterDown
        expr: up{job!="pushgateway"} == 0
        for: 2m
        labels:
          team: infrastructure
          severity: critical
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer, so its faults would go unseen"
          action: Check that the host is up, then restart the exporter.

      # `up` itself goes away when a job leaves service discovery.
      - alert: ExporterJobMissing
        expr: |
          absent(up{job="nvidia-dcgm-exporter"}) or absent(up{job="node-exporter"}) or absent(up{job="ufm-telemetry"})
        for: 2m
        labels:
          team: infrastructure
          severity: critical
        annotations:
          summary: Prometheus has no targets for {{ $labels.job }}
          action: Check service discovery, and the last change to the scrape config.

      - alert: Watchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Always firing. An outside service raises the alarm when this stops arriving.
