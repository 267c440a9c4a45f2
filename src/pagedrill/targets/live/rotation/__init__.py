"""Where a staging drill strikes tonight. It tries one place, so that place changes with the date."""
