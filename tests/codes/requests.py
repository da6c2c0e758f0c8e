"""For each code of a request, its options and the service's state, a call that produces it."""

PROBLEMS = {}

NOTES = {}
