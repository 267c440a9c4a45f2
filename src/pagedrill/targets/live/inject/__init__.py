"""Which faults a live drill injects, when and how."""
