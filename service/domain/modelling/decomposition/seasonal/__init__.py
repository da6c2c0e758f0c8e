"""What the seasons add to each value."""
