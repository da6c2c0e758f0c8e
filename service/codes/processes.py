"""The codes of simulation and theory, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
