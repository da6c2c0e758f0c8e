"""For each code of transforms, fitting and diagnosis, a call that produces it."""

from unittest.mock import patch

import numpy as np

from service.domain.modelling.estimation import search
from tests.codes import post
from tests.series import ar, e

T = np.arange(200)
NOISE = e(200, 1)
GAPPED = [1, 3, None, 2, 5]
DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
SEASONAL = 5 * np.sin(2 * np.pi * T / 12) + NOISE
WITH_X = {"series": (NOISE + e(200, 2)).tolist(), "regressors": {"x": e(200, 2).tolist()}}
LONG = np.random.default_rng(0).normal(size=200_001)


def fit(values, **options):
    return post("fit", values.tolist(), **options)


def diagnose(values):
    return post("diagnose", values.tolist())


def cut_short(client):
    """Whether a hard search runs out of trials depends on the processor's rounding, so this one is given two."""
    with patch.multiple(search, MAX_TRIALS=2, TRIALS_A_PARAMETER=0):
        return fit(SEASONAL, order="2,0,0")(client)


def faint_break(client):
    """The first of some faint trend breaks that is an event and yet does not earn a term."""
    bent = 0.04 * np.maximum(T - 100, 0)
    replies = (fit(bent + np.random.default_rng(seed).normal(size=200))(client) for seed in range(200))
    return next(reply for reply in replies if "changes_within_model" in reply.text)


PROBLEMS = {
    "too_short": fit(NOISE[:3]),
    "out_of_range": fit(NOISE * 1e305),
    "missing_values": post("transform", GAPPED, missing="error"),
    "not_positive": post("transform", [1, 0], transform="log"),
    "division_by_zero": post("transform", [0, 1], transform="pct_change"),
    "no_clock_times": post("transform", [1, 2], transform="rate"),
    "not_a_counter": post("transform", {"series": [1, -2, 3], "time": DAYS}, transform="rate"),
    "deterministic_series": fit(0.1 * T),
    "no_period": fit(NOISE, seasonal_order="0,1,1"),
    "season_too_long": fit(LONG[:1000], seasonal_order="0,1,1", period=288),
    "no_future_regressors": post("fit", WITH_X, horizon=2),
    "variance_collapses": fit(np.where(T % 24 < 12, 0, NOISE), order="0,0,0", noise="garch_t"),
}

NOTES = {
    "ends_trimmed": post("transform", [None, 1, 2]),
    "gaps_kept": post("transform", GAPPED),
    "gaps_dropped": post("transform", GAPPED, missing="drop"),
    "negative_base": post("transform", [-1, 2], transform="pct_change"),
    "regressors_not_transformed": post("regression", WITH_X, transform="diff"),
    "forecast_of_transformed": fit(NOISE, transform="abs", horizon=1),
    "trend_absorbed": fit(NOISE, order="0,2,0", trend="linear"),
    "regressor_absorbed": post(
        "fit", {"series": (NOISE + 1).cumsum().tolist(), "regressors": {"t": T.tolist()}}, trend="drift"
    ),
    "regressors_not_in_model": post("fit", WITH_X),
    "season_left": fit(SEASONAL, order="1,0,0"),
    "fixed_season": fit(SEASONAL, order="0,0,0", seasonal_order="0,1,1"),
    "ar_root_near_boundary": fit((NOISE + 1).cumsum(), order="1,0,0"),
    "ma_root_near_boundary": fit(NOISE, order="0,1,1"),
    "near_cancelling_roots": fit(LONG[:500], order="1,0,1"),
    "not_converged": cut_short,
    "few_values": fit(NOISE[:10], order="1,0,1"),
    "almost_deterministic": fit(np.sin(T), order="2,0,0"),
    "little_precision": diagnose(1e14 + NOISE),
    "no_standard_errors": fit(NOISE, order="0,1,1"),
    "no_residual_test": fit(NOISE, order="2,0,0", lags=2),
    "no_arch_effect": fit(np.sin(T), order="0,0,0", noise="garch"),
    "garch_near_boundary": fit(NOISE * 1.1**T, order="0,0,0", noise="garch"),
    "omega_rescaled": fit(NOISE * 1e200, order="0,0,0", noise="garch"),
    "order_from_part": fit(LONG[:41_000]),
    "tests_on_part": diagnose(LONG),
    "differencing_uncertain": fit(ar(0.9, NOISE[:60])),
    "changes_within_model": faint_break,
    "spike": diagnose(NOISE + 30 * (T == 80)),
    "burst": diagnose(NOISE + 30 * (T // 4 == 20)),
    "recent_shift": diagnose(NOISE + 30 * (T > 195)),
    "level_shift": diagnose(NOISE + 6 * (T > 80)),
    "trend_break": diagnose(NOISE + 0.5 * np.maximum(T - 100, 0)),
    "variance_shift": diagnose(NOISE * np.where(T > 100, 5, 1)),
    "flatline": diagnose(np.where(T // 40 == 2, 0.5, NOISE)),
    "few_cycles": post("forecast", [3, 1, 4, 1, 5, 9, 2], start="2024-01-01", step="3mo"),
}
