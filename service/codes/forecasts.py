"""The codes of forecasts, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
