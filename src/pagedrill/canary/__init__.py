"""Emulated exporters that a real monitoring system scrapes like any others."""
