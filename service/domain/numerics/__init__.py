"""Numerical tools that several parts of the domain share."""
