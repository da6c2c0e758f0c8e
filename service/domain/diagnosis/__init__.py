"""Naming the process behind a series."""
