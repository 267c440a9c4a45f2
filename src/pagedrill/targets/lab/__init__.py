"""A live stack of our own: the canary, and a real Prometheus and Alertmanager on the files of the site."""
