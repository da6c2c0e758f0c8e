"""The codes of forecasts, with their meanings."""

PROBLEMS: dict[str, str] = {}

NOTES: dict[str, str] = {
    "exact_formula": "The series follows a formula exactly, which the forecast continues.",
    "simple_forecast": "No model could be fitted, so the forecast goes on from the last value.",
    "small_counts": "The values are small counts, and the limits are whole numbers.",
    "mostly_zero": "Many values are zero, and the forecast is the mean over zeros and amounts.",
    "long_horizon": "The forecast reaches further ahead than the series goes back.",
    "held_at_zero": "The forecast would turn negative, and stops at 0 because the series has never been below it.",
    "outside_bounds": "The series itself passes the minimum or the maximum that was given.",
}
