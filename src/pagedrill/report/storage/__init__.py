"""The run folder: writing it, reading it back and checking that nobody changed it."""
