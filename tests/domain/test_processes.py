"""`theory` against closed forms, and `simulate` against `theory`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from service.domain.processes.model import Initial, Model, Noise
from service.domain.processes.simulation import Shock, simulate
from service.domain.processes.theory import theory
from service.errors import Unanswerable
from tests.series import column

NOISES = [
    (Noise(), 1),
    (Noise(type="uniform"), 1 / 3),
    (Noise(type="student_t", df=8), 8 / 6),
    (Noise(type="binary", p=0.2), 4),
    (Noise(type="binary"), 1),
    (Noise(type="sinusoidal"), 0.5),
    (Noise(type="garch", omega=0.2, alpha=0.1, beta=0.8), 2),
]


def test_ar1():
    ours = theory(Model(ar=[0.6], intercept=4), 5)
    assert (ours.variance, ours.mean, ours.half_life) == pytest.approx((1.5625, 10, 1.3569), abs=2e-5)
    assert_allclose(column(ours.rows, "acf"), 0.6 ** np.arange(1, 6))
    assert column(ours.rows, "pacf") == [0.6, 0, 0, 0, 0]
    assert theory(Model(ar=[0.6], mean=10)).intercept == pytest.approx(4)
    assert ours.spectral_density[0] == pytest.approx(1 / 0.4**2)
    assert 2 * np.trapezoid(ours.spectral_density, ours.frequency) == pytest.approx(ours.variance)


def test_ar1_from_a_start_that_is_too_wide():
    ours = theory(Model(ar=[0.6]), initial=Initial(at="first", values=[0], sd=1.56), times=[1, 2])
    assert_allclose(ours.covariance, [[2.4336, 1.46016], [1.46016, 1.876096]])


@pytest.mark.parametrize(
    ("ma", "variance", "acf", "invertible"),
    [
        ([0.8], 1.64, [0.487805, 0], True),
        ([2], 5, [0.4, 0], False),
        ([1.5, 1], 4.25, [0.705882, 0.235294, 0], False),
        ([0.8, 0.7, 0.6], 2.49, [0.714859, 0.473896, 0.240964, 0], True),
    ],
)
def test_moving_averages(ma, variance, acf, invertible):
    ours = theory(Model(ma=ma), len(acf))
    assert (ours.stationary, ours.invertible, ours.variance) == (True, invertible, pytest.approx(variance))
    assert_allclose(column(ours.rows, "acf"), acf, atol=1e-6)


@given(st.floats(-1e6, 1e6))
def test_ma1_correlation_is_at_most_a_half(theta):
    assert abs(theory(Model(ma=[theta]), 1).rows[0].acf) <= 0.5


@pytest.mark.parametrize(
    "ar", [[0.25, 0.75], [0.6, 0.5], [1], [-1], [0.1, 0.2, 0.7], [1.9, -0.9], [1 / 3] * 3, [1, -1]]
)
def test_roots_on_or_inside_the_circle(ar):
    ours = theory(Model(ar=ar))
    assert not ours.stationary
    assert np.isnan([ours.variance, ours.mean, *column(ours.rows, "acf")]).all()


@given(st.lists(st.floats(-0.97, 0.97), min_size=1, max_size=5))
def test_polynomials_built_from_roots_outside_the_circle_are_stationary(inverse_roots):
    assert theory(Model(ar=(-np.poly(inverse_roots)[1:]).tolist())).stationary


def test_random_walk_with_drift():
    times = np.array([1, 4, 1000])
    ours = theory(Model(d=1, drift=0.1, sigma=2), initial=Initial(at="before", values=[5]), times=times.tolist())
    assert_allclose(ours.means, 5 + 0.1 * times)
    assert_allclose(ours.covariance, 4 * np.minimum.outer(times, times))


def assert_moments_match(model, initial=None):
    count, times = 60_000, [1, 2, 3, 6]
    paths = simulate(model, 6, count, 1, initial).paths[:, np.array(times) - 1]
    ours = theory(model, initial=initial, times=times)
    spread = np.sqrt(np.diag(ours.covariance))
    assert (abs(paths.mean(axis=0) - ours.means) <= 4.5 * spread / np.sqrt(count) + 1e-9).all()
    assert (abs(np.cov(paths.T) - ours.covariance) <= 0.035 * np.outer(spread, spread) + 1e-9).all()


@pytest.mark.parametrize(("noise", "variance"), NOISES, ids=lambda value: getattr(value, "type", ""))
def test_every_noise_is_stationary_from_the_first_value(noise, variance):
    assert theory(Model(noise=noise)).variance == pytest.approx(variance)
    assert_moments_match(Model(noise=noise))
    assert_moments_match(Model(ar=[1.2, -0.4], ma=[0.5, -0.3, 0.8], mean=3, sigma=2, noise=noise))


@pytest.mark.parametrize("at", [None, "first", "before"])
@pytest.mark.parametrize(
    "model",
    [
        Model(ar=[0.5], ma=[0.3, 0.9], d=1, drift=0.4),
        Model(d=2, ma=[-0.5]),
        Model(ar=[0.5, 0.2], ma=[0.7], mean=2, slope=0.5),
        Model(ar=[1.05], intercept=1),
    ],
    ids=lambda model: model.name,
)
def test_simulated_moments_match_theory_from_every_start(model, at):
    assert_moments_match(model, at and Initial(at=at, values=[3, -1][: len(model.ar) + model.d], sd=0.7))


def test_a_persistent_model_does_not_start_cold():
    paths = simulate(Model(ar=[0.99]), 3, 40_000, 2).paths
    assert_allclose(paths.var(axis=0), 50.25, rtol=0.03)
    assert stats.kstest(paths[:, 0], stats.norm(0, 50.25**0.5).cdf).pvalue > 0.01


def test_the_recursion_is_the_textbook_one():
    innovations = np.random.default_rng(0).standard_normal(50)
    ours = simulate(Model(ar=[0.5], d=1, ma=[0.3]), innovations=innovations).paths[0]
    assert_allclose(ours, signal.lfilter([1, 0.3], [1, -1.5, 0.5], innovations))
    assert_allclose(
        simulate(Model(ma=[2]), 49, innovations=innovations).paths[0], innovations[1:] + 2 * innovations[:-1]
    )
    start = Initial(at="first", values=[1, 3])
    assert_allclose(simulate(Model(ar=[0.5], d=1), 4, 1, 0, start, np.zeros(4)).paths[0], [1, 3, 4, 4.5])
    assert_allclose(simulate(Model(mean=2, slope=0.5), innovations=np.zeros(3)).paths[0], [2.5, 3, 3.5])


def test_a_shock_passes_through_a_moving_average():
    path = simulate(Model(ma=[0.9, 0.6, 0.3]), innovations=np.zeros(14), shocks=[Shock(t=8, size=10)]).paths[0]
    assert_allclose(path, [0] * 7 + [10, 9, 6, 3] + [0] * 3)


@pytest.mark.parametrize(("noise", "_"), NOISES, ids=lambda value: getattr(value, "type", ""))
def test_one_seed_gives_the_same_innovations_under_every_model(noise, _):
    white = simulate(Model(noise=noise), 30, 3, 7).paths
    for fields in ({"ar": [0.5, 0.1], "ma": [1]}, {"d": 1}):
        assert_array_equal(
            simulate(Model(noise=noise, **fields), 30, 3, 7, include_innovations=True).innovations, white
        )


@pytest.mark.filterwarnings("ignore:(overflow|invalid value)")
def test_a_path_that_overflows_is_refused():
    with pytest.raises(Unanswerable, match="range of float64"):
        simulate(Model(ar=[0.6, 0.5]), 100_000, seed=1)


def test_a_seed_gives_numpys_own_normals():
    """A million of them reach the ziggurat's tail, which is drawn by another rule."""
    numpys = np.random.default_rng(np.random.SeedSequence(7).spawn(2)[0]).standard_normal((4, 250_000))
    assert np.array_equal(simulate(Model(), 250_000, count=4, seed=7).paths, numpys)
