"""Lagwise: a REST service that simulates, tests and fits time series."""
