"""From what a live drill observed to a history."""
