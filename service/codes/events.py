"""The codes of events, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
