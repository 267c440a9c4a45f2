"""A scenario as a picture: the signal, each alert and each desk along one axis of time."""
