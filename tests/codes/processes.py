"""For each code of simulation and theory, a call that produces it."""

PROBLEMS = {}

NOTES = {}
