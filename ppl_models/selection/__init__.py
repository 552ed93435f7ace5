"""Choosing the model and the starts on held-out rows."""
