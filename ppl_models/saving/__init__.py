"""The record of a fit, its schema, and migrations from earlier formats."""
