"""The codes of a request, its options and the service's state, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
