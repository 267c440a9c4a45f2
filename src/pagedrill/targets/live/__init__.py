"""Drills in real time, against a monitoring stack that is running."""
