"""The run folder and the terminal summary, all written from one `Run`."""
