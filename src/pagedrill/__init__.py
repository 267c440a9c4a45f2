"""Acceptance tests for 24/7 GPU-cluster monitoring."""
