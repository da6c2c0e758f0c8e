"""The codes of transforms, fitting and diagnosis, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {}
