"""Calls to services that belong to someone else."""
