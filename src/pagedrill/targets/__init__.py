"""Targets turn faults into a recorded history."""
