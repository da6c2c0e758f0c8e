"""Where in a grid of cells the series is."""
