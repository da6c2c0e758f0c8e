"""From cells to instants, and rows onto their slots."""
