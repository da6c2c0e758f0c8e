"""For each code of times, schedules and the series itself, a call that produces it."""

PROBLEMS = {}

NOTES = {}
