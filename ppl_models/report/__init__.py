"""Summaries, figures and the HTML report. Only the figures import Matplotlib."""
