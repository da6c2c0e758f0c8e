"""Forecasts come back in the units that were sent."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import signal

from service.domain.modelling.fitting.fit import fit
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.domain.series.timing import with_times
from service.errors import Unanswerable
from tests.domain.test_fit import codes, gapped, noise
from tests.series import ar

PRICES = 100 * np.exp((0.01 + 0.002 * ar(0.5, noise(120))).cumsum())
STEPS = ["log", "diff", "diff:4", "pct_change", "center", "standardize", "detrend"]
Z = 1.959963984540054


def forecast(values, steps, order, horizon=8, **options):
    answer = fit(prepare(Series(values), steps), order, horizon=horizon, **options)
    return np.array([(row.lower, row.mean, row.upper) for row in answer.forecast]).T, answer


def undone(values, steps, ahead):
    """Paths past the end of the transformed series, taken back one value at a time."""
    if not steps:
        return ahead
    name, _, lag = steps[0].partition(":")
    lag, t = int(lag or 1), np.arange(len(values) + ahead.shape[1])
    later = undone(prepare(Series(values), steps[:1]).values, steps[1:], ahead)
    if name == "log":
        return np.exp(later)
    if name in ("center", "standardize"):
        return later * (values.std(ddof=1) if name == "standardize" else 1) + values.mean()
    if name == "detrend":
        return later + np.polyval(np.polyfit(t[: len(values)], values, 1), t[len(values) :])
    paths = [np.full(len(ahead), value) for value in values[-lag:]]
    for change in later.T:
        paths.append(paths[-lag] + change if name == "diff" else paths[-lag] * (1 + change))
    return np.array(paths[lag:]).T


@settings(max_examples=120)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4))
def test_any_order_of_transforms_gives_the_quantiles_of_simulated_paths(steps):
    try:
        (lower, mean, upper), answer = forecast(PRICES, steps, (1, 0, 0))
    except Unanswerable:  # a logarithm of negative values
        return
    model, last = answer.model, prepare(Series(PRICES), steps).values[-1]
    shocks = model.sigma * np.vstack((np.zeros(8), noise(8 * 20_000, 5).reshape(-1, 8)))
    shocks[:, 0] += model.ar[0] * (last - model.mean)
    with np.errstate(over="ignore", invalid="ignore"):
        paths = undone(PRICES, steps, model.mean + signal.lfilter([1], [1, -model.ar[0]], shocks))
    assume(np.isfinite(paths).all())
    assert mean == pytest.approx(paths[0], rel=1e-9)
    assert np.append((paths < lower).mean(axis=0), (paths > upper).mean(axis=0)) == pytest.approx(0.025, abs=0.006)


def test_log_returns_have_the_closed_form_of_a_geometric_walk():
    (lower, mean, upper), _ = forecast(PRICES, ["log", "diff"], (0, 0, 0))
    returns, h = np.diff(np.log(PRICES)), np.arange(1, 9)
    assert mean == pytest.approx(PRICES[-1] * np.exp(h * returns.mean()))
    assert upper / mean == pytest.approx(np.exp(Z * returns.std() * np.sqrt(h)))
    assert lower * upper == pytest.approx(mean**2)


def test_differences_that_were_sent_give_what_the_model_s_own_give():
    own = fit(Series(PRICES, given_periods=(4,)), (1, 1, 1), "none", horizon=8, seasonal_order=(0, 1, 0))
    sent, _ = forecast(PRICES, ["diff:4", "diff"], (1, 0, 1), trend="none")
    assert sent.T.ravel() == pytest.approx([end for row in own.forecast for end in (row.lower, row.mean, row.upper)])


def test_a_gap_among_the_last_values_is_bridged_and_widens_its_season():
    values = np.tile([10.0, 20, 30, 40], 30) + noise(120)
    (lower, mean, upper), answer = forecast(gapped(values, [-3]), ["diff:4"], (0, 0, 0), 4, trend="none")
    assert mean == pytest.approx(values[[-4, -7, -2, -1]])
    assert upper - lower == pytest.approx(2 * Z * answer.sigma * np.sqrt([1, 2, 1, 1]))


def test_the_forecast_starts_after_the_last_value_sent_though_its_difference_is_lost():
    series = with_times(Series(gapped(PRICES, [-2])), "2020-01-01", "1d")
    answer = fit(prepare(series, ["diff"]), (0, 0, 0), "none", horizon=1)
    assert (answer.forecast[0].time, answer.forecast[0].mean) == ("2020-04-30", pytest.approx(PRICES[-1]))


def test_a_difference_too_long_for_the_filter_is_still_undone():
    values = noise(1500)
    (lower, mean, upper), answer = forecast(values, ["diff:500"], (0, 0, 0), 600, trend="none")
    assert mean == pytest.approx(np.tile(values[-500:], 2)[:600])
    assert (upper - lower)[[0, 599]] == pytest.approx(2 * Z * answer.sigma * np.sqrt([1, 2]), rel=0.05)


def test_a_transform_without_an_inverse_is_named():
    (_, mean, _), answer = forecast(PRICES, ["diff", "abs", "center"], (0, 0, 0), 1)
    assert mean == pytest.approx(np.abs(np.diff(PRICES)).mean())
    assert answer.forecast_transform == ("diff", "abs")
    assert "forecast_of_transformed" in codes(answer)
