"""For each code of events, a call that produces it."""

from tests.codes import post

PROBLEMS = {}

NOTES = {"little_history": post("events", [3, 1, 4, 1, 5, 9, 2, 6])}
