"""From simulated samples to firing alerts, on the real Prometheus and promtool."""
