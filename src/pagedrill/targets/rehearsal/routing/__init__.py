"""From firing alerts to notifications, on the real Alertmanager."""
