"""Finding, fetching and running Prometheus, promtool and Alertmanager."""
