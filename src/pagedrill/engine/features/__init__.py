"""Finding and reading feature files."""
