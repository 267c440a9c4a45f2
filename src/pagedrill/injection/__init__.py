"""How a live drill puts a fault in, and takes it out again."""
