"""For each code of correlations and tests, a call that produces it."""

import numpy as np

from tests.codes import post
from tests.series import ar, e


def call(route, values, **members):
    """Post a series and other members as JSON, with NaN as null."""

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(inner) for name, inner in value.items()}
        return np.where(np.isnan(value), None, value).tolist() if isinstance(value, np.ndarray) else value

    return post(route, plain({"series": values, **members}))


def blank(values, places):
    values = values.copy()
    values[places] = np.nan
    return values


NOISE, OTHER = e(120, 1), e(120, 2)
WALK, OTHER_WALK = NOISE.cumsum(), OTHER.cumsum()
ALTERNATE = blank(NOISE[:61], slice(1, None, 2))

PROBLEMS = {
    "collinear_regressors": call("regression", NOISE, regressors={"a": OTHER, "b": 2 * OTHER}),
    "collinear_series": call("ccf", NOISE, other=3 - 2 * NOISE),
    "constant_series": call("acf", [0.1] * 30),
    "deterministic_series": call("stationarity", np.arange(50.0)),
    "no_degrees_of_freedom": call("ljung-box", NOISE, lags=2, model_df=2),
    "no_neighbours": call("durbin-watson", ALTERNATE),
    "no_overlap": call("ccf", blank(NOISE, slice(60)), other=blank(OTHER, slice(60, None))),
    "no_regressors": call("regression", NOISE, trend="none"),
    "reserved_name": call("regression", NOISE, regressors={"intercept": OTHER}),
    "too_many_lags": call("acf", NOISE, lags=120),
    "too_many_segments": call("stationarity", NOISE, segments=31),
    "too_many_series": call("cointegration", WALK, regressors={f"x{j}": e(120, j + 2).cumsum() for j in range(12)}),
}

NOTES = {
    "already_stationary": call("cointegration", NOISE, regressors={"x": OTHER_WALK}),
    "autocorrelated": call("volatility", ar(0.9, NOISE)),
    "autocorrelated_errors": call("regression", ar(0.7, NOISE)),
    "autocorrelation_shifts": call("stationarity", np.append(ar(0.7, NOISE), ar(-0.7, OTHER))),
    "gaps_closed": call("stationarity", blank(NOISE, 9)),
    "gaps_lower_statistic": call("durbin-watson", blank(NOISE, 9)),
    "lagged_response": call("regression", NOISE[1:], regressors={"before": NOISE[:-1]}),
    "lags_without_pairs": call("ljung-box", ALTERNATE),
    "mean_shifts": call("stationarity", NOISE + np.repeat([0, 3], 60)),
    "needs_differencing": call("stationarity", WALK + np.arange(120)),
    "not_prewhitened": call("ccf", WALK, other=OTHER_WALK, prewhiten=False),
    "pacf_undefined": call("acf", ALTERNATE),
    "residuals_centered": call("durbin-watson", NOISE + 5, n_regressors=1),
    "span_shortened": call("ccf", NOISE, other=blank(OTHER, slice(20))),
    "spurious_regression": call("regression", WALK + np.arange(120), regressors={"x": OTHER_WALK}),
    "test_not_run": call("regression", 2 * OTHER, regressors={"x": OTHER}),
    "tests_on_innovations": call("regression", NOISE, errors="ar1"),
    "trend_not_cycle": call("spectrum", NOISE + np.arange(120)),
    "variance_shifts": call("stationarity", NOISE * np.repeat([1, 6], 60)),
}
