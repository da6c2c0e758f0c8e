"""The codes of times, schedules and the series itself, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
