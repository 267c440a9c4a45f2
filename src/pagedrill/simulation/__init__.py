"""The simulated fleet as a Prometheus would scrape it."""
