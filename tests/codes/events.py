"""For each code of events, a call that produces it."""

PROBLEMS = {}

NOTES = {}
