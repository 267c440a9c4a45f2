"""Plain typed data: contract, site, fleet, fault, history and verdicts."""
