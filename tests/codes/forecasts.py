"""For each code of forecasts, a call that produces it."""

from tests.codes import post

PROBLEMS = {}

NOTES = {
    "exact_formula": post("forecast", list(range(10))),
    "simple_forecast": post("forecast", [3, 1, 4]),
    "small_counts": post("forecast", [0, 2, 0, 0, 1, 0, 0, 0, 3, 0, 1, 0]),
    "mostly_zero": post("forecast", [0, 2.5, 0, 0, 1.1, 0, 0, 0, 3.7, 0, 0.2, 0]),
    "long_horizon": post("forecast", [3, 1, 4], horizon=5),
    "held_at_zero": post("forecast", list(range(30, 0, -2))),
    "outside_bounds": post("forecast", [3, 1, 4], maximum=2),
}
