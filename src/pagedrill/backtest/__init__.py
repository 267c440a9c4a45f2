"""`pagedrill backtest`: who the vendor's rules and routing would have paged over a cluster's real history."""
