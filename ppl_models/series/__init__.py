"""Forecasts of what a fitted network leaves of each series, by a hierarchical state-space model."""
