import csv

import mpmath
import numpy as np
import pytest
from scipy import integrate, linalg

from service.domain.analyses.durbin_watson import durbin_watson
from service.domain.series.series import Series
from service.errors import Unanswerable
from tests.series import ar, e, reference_file


def dense_weights(y, design):
    """D and its eigenvalues, from the n-by-n matrices."""
    rows = np.flatnonzero(~np.isnan(y))
    differences = np.diff(np.eye(len(rows)), axis=0)[np.diff(rows) == 1]
    null = linalg.null_space(design[rows].T)
    residuals = null @ (null.T @ y[rows])
    projected = differences @ null
    d = np.sum((differences @ residuals) ** 2) / np.sum(residuals**2)
    return d, np.linalg.eigvalsh(projected.T @ projected)


def imhof(weights):
    """P(sum of weights * chi-squared < 0), by Imhof's (1961) integral."""

    def integrand(v):
        scaled = weights * np.exp(v)
        return np.sin(np.arctan(scaled).sum() / 2) * np.exp(-np.log1p(scaled**2).sum() / 4)

    return 0.5 - integrate.trapezoid([integrand(v) for v in np.arange(-42, 42, 0.02)], dx=0.02) / np.pi


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("n", "k"), [(n, k) for n in (3, 4, 5, 6, 8, 12, 20, 45, 180, 600) for k in (0, 1, 4) if n > k + 2] + [(2000, 3)]
)
def test_exact_p_value_matches_dense_eigenvalues(n, k, gaps):
    generator = np.random.default_rng([n, k])
    length = n + n // 3 if gaps else n
    y = ar(1.5 / np.sqrt(n) * generator.choice([-1, 1]), generator.standard_normal(length))
    y[generator.choice(np.arange(2, length - 1), length - n, replace=False)] = np.nan
    regressors = generator.standard_normal((k, length)).cumsum(axis=1)
    series = Series(y, regressors={f"x{j}": x for j, x in enumerate(regressors)})
    d, eigenvalues = dense_weights(y, np.column_stack((np.ones(length), *regressors)))
    lower = imhof(eigenvalues - d)
    for alternative, p in (("positive", lower), ("negative", 1 - lower), ("two_sided", 2 * min(lower, 1 - lower))):
        ours = durbin_watson(series, alternative=alternative)
        assert (ours.statistic, ours.p_value) == pytest.approx((d, p), rel=1e-9)
        assert ours.p_value_kind == "exact"


@pytest.mark.parametrize("shape", ["line", "alternating", "walk", "few_neighbours"])
def test_far_tails_match_mpmath(shape):
    t = np.arange(21.0)
    y = {"line": t, "alternating": (-1) ** t + 0.05 * e(21, 1), "walk": e(21, 2).cumsum(), "few_neighbours": t**2}[
        shape
    ]
    if shape == "few_neighbours":
        y[7:-1:2] = np.nan
    d, eigenvalues = dense_weights(y, np.ones((21, 1)))
    weights = [mpmath.mpf(value) for value in eigenvalues - d]

    def integrand(u):
        product = mpmath.fprod(mpmath.sqrt(1 + 1j * weight * u) for weight in weights)
        return mpmath.im(product) / abs(product) ** 2 / u

    with mpmath.workdps(70):
        step = mpmath.mpf(1) / 32
        area = step * mpmath.fsum(
            integrand(u) * u * (1 + mpmath.exp(-v))
            for v in (step * i for i in range(-160, 500))
            for u in [mpmath.exp(v - mpmath.exp(-v))]
        )
        tail = float(0.5 - abs(area) / mpmath.pi)
    assert durbin_watson(Series(y)).p_value == pytest.approx(2 * tail, rel=1e-8, abs=0)


def test_a_statistic_at_the_end_of_its_range_has_a_bound():
    ours = durbin_watson(Series(np.array([1.0, 2, 3])))
    assert (ours.p_value_kind, ours.reject) == ("at_most", True)


def test_savin_white_bounds():
    with reference_file("dw_bounds.csv").open() as file:
        table = list(csv.DictReader(file))
    for row in table:
        bounds = durbin_watson(Series(e(int(row["n"]), 1)), "constant", "positive", int(row["k"]), 0.01).bounds
        assert (bounds.d_lower, bounds.d_upper) == pytest.approx((float(row["dL"]), float(row["dU"])), abs=0.0011)


@pytest.mark.parametrize("alternative", ["positive", "negative", "two_sided"])
@pytest.mark.parametrize("seed", range(1, 9))
def test_bounds_hold_the_exact_p_value(seed, alternative):
    x, y = np.column_stack((np.ones(25), e(25, seed + 50).cumsum(), e(25, seed + 90))), ar(0.3, e(25, seed))
    exact = durbin_watson(Series(y, regressors={"a": x[:, 1].copy(), "b": x[:, 2].copy()}), alternative=alternative)
    bounded = durbin_watson(Series(y - x @ np.linalg.lstsq(x, y)[0]), alternative=alternative, n_regressors=2)
    low, high = bounded.bounds.p_lower, bounded.bounds.p_upper
    assert low <= exact.p_value <= high
    assert bounded.reject is (None if low < 0.05 <= high else exact.reject)


def test_too_few_rows_or_neighbours():
    for values, code in (([1.0, 2], "too_short"), ([1, np.nan, 3, np.nan, 2, np.nan, 7], "no_neighbours")):
        with pytest.raises(Unanswerable) as caught:
            durbin_watson(Series(np.array(values)))
        assert caught.value.code == code
