"""A result as JSON, rows, CSV or a plot."""
