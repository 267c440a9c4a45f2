"""A promise is universal: each fault is tried wherever, whenever and however the outcome could differ."""
