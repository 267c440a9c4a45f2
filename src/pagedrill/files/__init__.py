"""Reading the files that people write, with a line number for every value."""
