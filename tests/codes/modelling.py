"""For each code of transforms, fitting and diagnosis, a call that produces it."""

PROBLEMS = {}

NOTES = {}
