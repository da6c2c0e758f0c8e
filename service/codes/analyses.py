"""The codes of correlations and tests, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
