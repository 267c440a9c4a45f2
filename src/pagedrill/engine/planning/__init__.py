"""From the steps of a scenario to its plan. Planning contacts nothing and injects nothing."""
