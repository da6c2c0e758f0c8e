"""The one model of a series: decompose, choose, check, and forecast."""
