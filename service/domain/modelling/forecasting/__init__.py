"""Forecasts that average a few models, with intervals that allow for the error in all of them."""
