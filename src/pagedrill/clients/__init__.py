"""Clients of running services: Prometheus, Alertmanager, pagers and ticket systems."""
