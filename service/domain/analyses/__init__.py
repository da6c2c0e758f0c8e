"""Correlations and tests: one module for each question."""
