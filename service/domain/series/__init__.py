"""A series, its times and its transforms."""
