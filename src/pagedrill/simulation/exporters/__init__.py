"""Exporter profiles: how real exporters turn the state of a fleet into series."""
