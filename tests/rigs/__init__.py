"""Real servers on private sockets, and stand-ins for what needs a GPU or a kubelet."""
