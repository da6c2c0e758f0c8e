"""For each code of simulation and theory, a call that produces it."""

from tests.codes import post

FROM_ZERO = {"at": "first", "values": [0]}

PROBLEMS = {
    "wrong_initial_length": post("simulate", {"initial": FROM_ZERO}),
    "initial_not_positive": post("simulate", {"model": {"d": 1, "log": True}, "initial": FROM_ZERO}),
    "wrong_innovations": post("simulate", {"n": 5, "innovations": [1, 2]}),
    "shock_out_of_range": post("simulate", {"n": 5, "shocks": [{"t": 6, "size": 1}]}),
    "path_overflows": post("simulate", {"model": {"ar": [10]}, "n": 1000}),
}

NOTES = {
    "noise_not_used": post("simulate", {"model": {"sigma": 2}, "innovations": [1, 2]}),
    "shock_on_given_value": post("simulate", {"model": {"d": 1, "start": [3]}, "shocks": [{"t": 1, "size": 1}]}),
    "not_stationary": post("theory", {"model": {"d": 1}}),
    "trend_stationary": post("theory", {"model": {"steps": [{"t": 5, "size": 1}]}}),
    "given_start": post("theory", {"model": {"ar": [0.5]}, "initial": FROM_ZERO}),
    "log_scale": post("theory", {"model": {"log": True}}),
    "no_moments": post("theory", {"model": {"log": True, "noise": {"type": "student_t", "df": 5}}, "times": [1]}),
}
