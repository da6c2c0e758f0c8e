"""The codes of events, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {
    "little_history": "The series is so short that only a vast event can be told from noise.",
}
