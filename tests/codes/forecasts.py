"""For each code of forecasts, a call that produces it."""

PROBLEMS = {}

NOTES = {}
