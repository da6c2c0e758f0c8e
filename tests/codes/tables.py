"""For each code of reading a file, a call that produces it."""

PROBLEMS = {}

NOTES = {}
