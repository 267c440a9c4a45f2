"""`pagedrill doctor`: find what would stop a drill, and say how to mend it."""
