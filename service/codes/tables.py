"""The codes of reading a file, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
