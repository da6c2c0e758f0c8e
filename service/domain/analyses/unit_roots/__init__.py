"""Whether a series is stationary: the unit-root tests, and the series segment by segment."""
