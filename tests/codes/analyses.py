"""For each code of correlations and tests, a call that produces it."""

PROBLEMS = {}

NOTES = {}
