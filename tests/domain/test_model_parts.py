"""Seasons, cycles, events, logarithms and starts, in `simulate` and `theory`."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.polynomial import polymul
from numpy.testing import assert_allclose
from pydantic import ValidationError
from scipy import signal, stats
from statsmodels.tsa.arima_process import arma_acovf, arma_pacf

from service.domain.deadline import watched
from service.domain.numerics import levinson
from service.domain.processes import arma
from service.domain.processes.model import Initial, Model
from service.domain.processes.simulation import simulate
from service.domain.processes.theory import theory
from service.errors import Unanswerable
from tests.series import column

RELEASED = json.loads((Path(__file__).parents[1] / "reference" / "paths_0.1.0.json").read_text())
TERMS = {
    "cycles": [{"period": 7.5, "cos": [3, 1], "sin": [2]}],
    "steps": [{"t": 3, "size": -5}],
    "ramps": [{"t": 4, "slope": 0.4}],
    "spikes": [{"t": 2, "size": 9}],
}
SEASONAL = {"ar": [0.5], "ma": [0.4], "seasonal": {"period": 3, "ar": [-0.6], "ma": [0.3]}}
# The same two polynomials, multiplied out by NumPy.
AR, MA = polymul([1, -0.5], [1, 0, 0, 0.6]), polymul([1, 0.4], [1, 0, 0, 0.3])
INTEGRATED = SEASONAL | {"d": 1, "seasonal": SEASONAL["seasonal"] | {"d": 1}, "drift": 0.2}
START = {"start": [4, 9, 6, 5]}
SMALL_LOG = {"log": True, "sigma": 0.03, "steps": [{"t": 3, "size": 0.5}]}


def terms_at(t):
    angle = 2 * np.pi * t / 7.5
    cycle = 3 * np.cos(angle) + np.cos(2 * angle) + 2 * np.sin(angle)
    return cycle - 5 * (t >= 3) + 0.4 * np.maximum(t - 4, 0) + 9 * (t == 2)


@pytest.mark.parametrize("case", RELEASED, ids=range(len(RELEASED)))
def test_a_stored_model_simulates_as_it_did_in_0_1_0(client, case):
    reply = client.post("/v1/simulate", json=case["request"]).json()
    assert_allclose(reply["paths"][-1], case["last_path"], rtol=1e-13)
    assert reply["model"] == {"ar": [], "d": 0, "ma": []} | case["request"]["model"] | {
        "noise": reply["model"]["noise"]
    }


def test_a_whole_model_comes_back_as_it_was_sent(client):
    model = INTEGRATED | TERMS | START | {"drift": 0.001, "log": True, "sigma": 0.01, "noise": {"type": "gaussian"}}
    for route in ("simulate", "theory"):
        assert client.post(f"/v1/{route}", json={"model": model}).json()["model"] == model


def test_a_seasonal_path_is_scipys_filter():
    innovations = np.random.default_rng(0).standard_normal(60)
    path = simulate(Model(**INTEGRATED | {"drift": 0}), innovations=innovations).paths[0]
    assert_allclose(path, signal.lfilter(MA, polymul(AR, [1, -1, 0, -1, 1]), innovations))


def test_seasonal_theory_is_that_of_statsmodels():
    ours = theory(Model(**SEASONAL), 15)
    assert_allclose([ours.variance, *column(ours.rows, "autocovariance")], arma_acovf(AR, MA, 16))
    assert_allclose(column(ours.rows, "pacf"), arma_pacf(AR, MA, 16)[1:], atol=1e-12)
    for roots, polynomial in ((ours.ar_roots, AR), (ours.ma_roots, MA)):
        assert len(roots) == 4
        assert_allclose(np.polyval(polynomial[::-1], [complex(z.real, z.imag) for z in roots]), 0, atol=1e-12)
    edge = theory(Model(seasonal={"period": 52, "ar": [1], "ma": [-1]}))
    assert (edge.stationary, edge.invertible) == (False, False)


def test_terms_are_added_and_the_sum_is_exponentiated():
    plain = simulate(Model(**SEASONAL), 30, 2, seed=1).paths
    expected = plain + terms_at(np.arange(1, 31))
    assert_allclose(simulate(Model(**SEASONAL, **TERMS), 30, 2, seed=1).paths, expected)
    assert_allclose(simulate(Model(**SEASONAL, **TERMS, log=True), 30, 2, seed=1).paths, np.exp(expected))


@pytest.mark.parametrize("n", [1, 4, 5, 20])
def test_a_path_begins_with_its_start_in_the_units_of_y(n):
    path = simulate(Model(**INTEGRATED | TERMS | START, log=True), n, seed=1).paths[0]
    assert len(path) == n
    assert path[:4].tolist() == START["start"][:n]


def test_initial_values_before_the_path_hold_the_terms_of_their_own_times():
    before = Initial(at="before", values=[float(np.exp(2 + terms_at(0)))])
    path = simulate(Model(d=1, log=True, start=[1], **TERMS), initial=before, innovations=np.zeros(6)).paths[0]
    assert_allclose(np.log(path), 2 + terms_at(np.arange(1, 7)))


def test_after_the_start_the_differences_are_stationary_at_once():
    paths = simulate(Model(**INTEGRATED | START), 8, 40_000, seed=1).paths
    changes = np.diff(paths[:, 3:] - paths[:, :-3])
    assert_allclose(changes.mean(axis=0), 0.2, atol=0.03)
    assert_allclose(np.cov(changes.T)[0], arma_acovf(AR, MA, 4), atol=0.04)


@pytest.mark.parametrize(
    ("fields", "at"),
    [
        (SEASONAL | TERMS | {"intercept": 2}, None),
        (SEASONAL | SMALL_LOG | {"sigma": 0.2}, None),
        (INTEGRATED, None),
        (INTEGRATED | TERMS | START, None),
        (INTEGRATED | SMALL_LOG | START, None),
        (INTEGRATED | TERMS, "first"),
        (INTEGRATED | SMALL_LOG, "before"),
        ({"ar": [1.02], "d": 1, "ma": [0.5, 0.5], "intercept": 1, "start": [3]}, None),
    ],
)
def test_simulated_moments_and_the_band_match_theory(fields, at):
    model, count, times = Model(**fields), 40_000, np.array([1, 2, 5, 6, 11])
    initial = at and Initial(at=at, values=[5, 5.1, 5.3, 5.2, 5.3, 5.5, 5.4, 5.6], sd=0.01)
    simulated, ours = simulate(model, 11, count, 1, initial), theory(model, initial=initial, times=times.tolist())
    paths, spread = simulated.paths[:, times - 1], np.sqrt(ours.covariance.diagonal())
    assert (abs(paths.mean(axis=0) - ours.means) <= 4.5 * spread / np.sqrt(count) + 1e-9).all()
    assert (abs(np.cov(paths.T) - ours.covariance) <= 0.04 * np.outer(spread, spread) + 1e-9).all()
    band = simulated.band_table()
    inside = (band["lower"] - 1e-9 <= simulated.paths) & (simulated.paths <= band["upper"] + 1e-9)
    assert_allclose(inside.mean(axis=0)[4:], 0.9545, atol=0.005)


def test_moments_under_log_are_scipys_lognormal():
    ours = theory(Model(mean=1, sigma=0.5, log=True), times=[3])
    assert (ours.means[0], ours.covariance[0, 0]) == pytest.approx(stats.lognorm(0.5, scale=np.e).stats())


def test_garch_shocks_can_be_students_t():
    noise = {"type": "garch", "omega": 2, "alpha": 0.1, "beta": 0.4, "df": 5}
    first = simulate(Model(noise=noise), 1, 20_000, seed=1).paths[:, 0]
    assert theory(Model(noise=noise)).variance == pytest.approx(4)
    assert stats.kstest(first, stats.t(5, scale=2 * np.sqrt(3 / 5)).cdf).pvalue > 0.01


def test_the_intercept_with_a_slope_is_that_of_the_regression_form():
    model = Model(**SEASONAL, mean=2, slope=0.5)
    line = 2 + 0.5 * np.arange(0, -len(AR), -1)  # at t = 0, -1, …, where the term in t is zero
    assert theory(model).intercept == pytest.approx(AR @ line)


def test_the_sample_acf_is_about_the_moving_mean():
    plain = simulate(Model(ar=[0.5]), 300, seed=1).acf_table()
    moving = simulate(Model(ar=[0.5], slope=0.1, log=True, **TERMS), 300, seed=1).acf_table()
    assert_allclose(moving["acf"], plain["acf"], atol=1e-9)
    with pytest.raises(Unanswerable, match="constant"):
        simulate(Model(slope=0.1, **TERMS), innovations=np.zeros(50)).acf_table()


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        (SEASONAL, "ARIMA(1,0,1)(1,0,1)[3]"),
        (INTEGRATED | {"log": True}, "ARIMA(1,1,1)(1,1,1)[3] with drift on logs"),
        (TERMS, "white noise with a cycle, a level shift, a trend break and a spike"),
        ({"d": 1, "drift": 1, "spikes": TERMS["spikes"] * 2}, "random walk with drift and 2 spikes"),
    ],
)
def test_names(fields, name):
    assert Model(**fields).name == name


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"seasonal": {"period": 4, "d": 1}, "mean": 3}, "no mean"),
        ({"seasonal": {"period": 4, "d": 1}, "start": [1]}, "4 values"),
        ({"d": 1, "log": True, "start": [0]}, "above 0"),
        ({"ar": ["0.5"]}, "valid number"),
    ],
)
def test_a_model_without_one_meaning_is_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Model(**fields)


@pytest.mark.parametrize("part", [{"ar": [0.5]}, {"d": 1}, {"ma": [0.5]}])
def test_a_very_long_season_is_refused_and_offered_a_cycle(client, part):
    reply = client.post("/v1/simulate", json={"model": {"seasonal": {"period": 10**12, **part}}})
    assert reply.status_code == 422
    assert "cycle" in reply.json()["detail"]


def test_a_long_recursion_can_be_stopped_and_loses_nothing_between_its_blocks():
    ar, innovations, checks = np.full(400, 0.002), np.random.default_rng(0).standard_normal(200_000), []
    with watched(lambda: checks.append(None)):
        path = arma.recurse(ar, np.empty(0), 0.0, np.zeros((1, 400)), innovations[None])[0]
    assert len(checks) > 2
    assert_allclose(path, signal.lfilter([1], np.append(1, -ar), innovations), atol=1e-10)


def test_results_cannot_be_changed():
    described = theory(Model(ar=[0.5]), times=[1])
    for array in (simulate(Model()).paths, described.frequency, described.covariance):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@given(st.lists(st.floats(-0.9, 0.9), min_size=1, max_size=7))
def test_levinsons_steps_undo_each_other_and_agree_with_statsmodels(partials):
    ar = np.zeros(len(partials))
    for order, partial in enumerate(partials):
        levinson.step_up(ar, order, partial)
    assert_allclose(levinson.predictors(ar).diagonal(), partials, atol=1e-8)
    covariances = arma_acovf(np.append(1, -ar), [1], len(ar) + 1)
    assert_allclose(levinson.partial_autocorrelations(covariances[1:] / covariances[0]), partials, atol=1e-5)
