"""The three stages, put into words."""
