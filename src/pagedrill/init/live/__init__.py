"""Learn a site from a running Prometheus and Alertmanager."""
