"""The simulated fleet, and the faults that can happen to it."""
