"""The mixture that every method yields."""
