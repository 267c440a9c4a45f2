"""What a live drill reads from the running stack."""
