"""The contract and the site file, as validated data."""
