"""The statistics: pure functions from a `Series` or a `Model` to a frozen result."""
