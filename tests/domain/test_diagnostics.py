"""Portmanteau, stationarity, spectrum and regression: what the grids against R and statsmodels do not reach."""

import re

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.domain.analyses.acf import acf
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.significance import chi_squared_p
from service.domain.analyses.spectrum import spectrum
from service.domain.analyses.unit_roots.stationarity import stationarity
from service.domain.analyses.unit_roots.unit_root import kpss_p
from service.domain.analyses.volatility import volatility
from service.domain.series.series import Series
from service.domain.series.timeline import Step
from service.errors import Unanswerable
from tests.series import ar, codes, column, e, every_step, noise, reference_file


@pytest.mark.parametrize(("statistic", "df"), [(30, 5), (1400, 1), (1500, 20), (17_000, 10_000), (1e7, 3)])
def test_chi_squared_tail_matches_mpmath(statistic, df):
    exact = mpmath.log10(mpmath.gammainc(mpmath.mpf(df) / 2, mpmath.mpf(statistic) / 2, regularized=True))
    assert chi_squared_p(statistic, df).log10 == pytest.approx(float(exact), rel=1e-12)


def test_robust_test_and_band_follow_their_formula_across_gaps():
    y = noise(300) * np.linspace(1, 4, 300)
    y[4::9] = np.nan
    products = [(y[k:] - np.nanmean(y)) * (y[:-k] - np.nanmean(y)) for k in range(1, 7)]
    t = np.array([np.nansum(p) / np.sqrt(np.nansum(p**2)) for p in products])
    assert ljung_box(Series(y), 6).robust.statistic == pytest.approx(t @ t, rel=1e-12)
    assert_allclose([row.acf / row.robust_band for row in acf(Series(y), 6).rows], t / stats.norm.isf(0.025))


def test_gaps_do_not_shrink_the_acf():
    y = ar(0.8, noise(50_000))
    y[1:-1][np.random.default_rng(1).random(49_998) < 0.4] = np.nan
    assert_allclose(column(acf(Series(y), 3).rows, "acf"), [0.8, 0.64, 0.512], atol=0.02)


def test_lags_that_no_pair_spans_are_left_out():
    y = noise(201)
    y[1::2] = np.nan
    ours = ljung_box(Series(y), 10)
    assert (ours.df, "lags_without_pairs" in codes(ours)) == (5, True)
    assert ours.statistic == pytest.approx(ljung_box(Series(y[::2].copy()), 5).statistic)


def test_a_tiny_correlation_is_called_tiny():
    assert "tiny" in ljung_box(Series(ar(0.03, noise(100_000)))).conclusion
    assert "but" not in ljung_box(Series(ar(0.5, noise(500)))).conclusion


@pytest.mark.parametrize("trend", ["constant", "linear"])
@pytest.mark.parametrize("statistic", [0.02, 0.1, 0.3, 0.7])
def test_kpss_limit_matches_its_eigenvalues(statistic, trend):
    """Imhof's integral on the eigenvalues of the statistic's quadratic form at n = 600."""
    design = np.vander(np.arange(600.0), 1 if trend == "constant" else 2)
    sums = np.cumsum(np.eye(600) - design @ np.linalg.pinv(design), axis=0) / 600
    weights, u = np.linalg.svdvals(sums) ** 2, np.arange(0.5, 30_000, 1.0)[:, None] * 2
    top, rest = weights[:60], weights[60:].sum()
    phase = np.arctan(top * u).sum(axis=1) / 2 - (statistic - rest) * u[:, 0] / 2
    tail = 0.5 + 2 * np.sum(np.sin(phase) / u[:, 0] * np.exp(-np.log1p((top * u) ** 2).sum(axis=1) / 4)) / np.pi
    assert kpss_p(statistic, trend).value == pytest.approx(tail, rel=2e-3, abs=1e-7)


@pytest.mark.parametrize(
    ("y", "trend", "verdict", "note"),
    [
        (ar(0.5, noise(600)), "constant", "stationary", None),
        (noise(600).cumsum(), "constant", "unit_root", None),
        (0.1 * np.arange(600) + noise(600), "linear", "trend_stationary", None),
        (noise(600) * np.repeat([1, 3**0.5], 300), "constant", "changing_variance", "variance_shifts"),
        (noise(600) + np.repeat([0, 0.7], 300), "constant", "conflicting", "mean_shifts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_verdicts(y, trend, verdict, note):
    ours = stationarity(Series(y), trend)
    assert ours.verdict == verdict
    assert note is None or note in codes(ours)
    assert_allclose(column(ours.rows, "variance"), y.reshape(4, -1).var(axis=1, ddof=1))
    assert_allclose(column(ours.rows, "mean"), y.reshape(4, -1).mean(axis=1))


def test_arch_lm_across_gaps_matches_an_explicit_regression():
    y = noise(400) * np.repeat([1, 3, 1, 3], 100)
    y[7::5] = np.nan
    squares = (y - np.nanmean(y)) ** 2
    squares -= np.nanmean(squares)
    rows = np.column_stack([squares[3:], np.ones(397), *(np.nan_to_num(squares[3 - k : -k]) for k in (1, 2, 3))])
    rows = rows[~np.isnan(rows[:, 0])]
    r_squared = 1 - np.linalg.lstsq(rows[:, 1:], rows[:, 0])[1][0] / (len(rows) * rows[:, 0].var())
    assert volatility(Series(y), 3).arch_lm.statistic == pytest.approx(len(rows) * r_squared, rel=1e-9)


def test_spectrum_names_a_daily_cycle_in_clock_time():
    hours = np.arange(24 * 20)
    time = every_step(np.datetime64("2024-01-01T00:00:00") + hours * 3600, Step(3600, "second"))
    ours = spectrum(Series(np.sin(2 * np.pi * hours / 24) + 0.5 * noise(480), time))
    assert (ours.rows[0].period, ours.rows[0].period_seconds, ours.rows[0].period_text) == (24, 86_400, "1 day")
    assert ours.whiteness.reject


def test_whiteness_is_kolmogorov_smirnov_on_the_cumulative_periodogram():
    y = ar(0.08, noise(2001))
    power = np.abs(np.fft.rfft(y)[1:]) ** 2
    theirs = stats.kstest((power.cumsum() / power.sum())[:-1], "uniform")
    ours = spectrum(Series(y)).whiteness
    assert ours.statistic == pytest.approx(theirs.statistic, abs=1e-3)
    assert ours.p_value == pytest.approx(theirs.pvalue, rel=0.15)


def nist(name):
    lines = reference_file(f"nist/{name}.dat").read_text().splitlines()
    first = max(i for i, line in enumerate(lines) if line.lstrip("# ").startswith(("Data:", "---"))) + 1
    return "\n".join(lines[:first]), np.loadtxt(lines[first:], ndmin=2).T.copy()


@pytest.mark.parametrize("name", ["Lew", "Michelso", "NumAcc1", "NumAcc3"])
def test_nist_summary_statistics(name):
    header, (y,) = nist(name)
    certified = [float(re.search(rf"{label}:\s+(\S+)", header)[1]) for label in ("ybar", " s", r"r\(1\)")]
    ours = acf(Series(y), 1)
    assert_allclose([ours.mean, ours.std_dev, ours.rows[0].acf], certified, rtol=1e-9)


@pytest.mark.parametrize("name", ["Norris", "Longley", "Wampler1"])
def test_nist_regressions(name):
    header, (y, *xs) = nist(name)
    xs = [xs[0] ** power for power in range(1, 6)] if name == "Wampler1" else xs
    certified = np.array(re.findall(r"^\s+B\d\s+(\S+)\s+(\S+)", header, re.MULTILINE), float)
    ours = regression(Series(y, regressors={f"x{j}": x for j, x in enumerate(xs)}))
    assert_allclose(column(ours.rows, "estimate"), certified[:, 0], rtol=1e-12)
    assert_allclose(column(ours.rows, "std_error"), certified[:, 1], rtol=1e-11)


def test_an_exact_fit_has_coefficients_and_no_tests():
    ours = regression(Series(0.3 + 0.1 * e(30, 1), regressors={"x": e(30, 1)}))
    assert_allclose(column(ours.rows, "estimate"), [0.3, 0.1])
    assert (ours.durbin_watson, ours.ljung_box, ours.breusch_godfrey) == (None, None, None)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_collinear_regressors_are_named(offset):
    a, b = e(40, 1) + offset, e(40, 2)
    with pytest.raises(Unanswerable, match=r"'total' is a linear combination of .*'a', 'b'") as caught:
        regression(Series(e(40, 4), regressors={"a": a, "other": e(40, 3), "b": b, "total": 0.1 * a + b / 3}))
    assert "other" not in caught.value.detail


def test_regression_warnings():
    y = ar(0.5, noise(301))
    assert "lagged_response" in codes(regression(Series(y[1:], regressors={"before": 100 * y[:-1]})))
    walk = noise(300, 1).cumsum()
    assert "spurious_regression" in codes(regression(Series(noise(300).cumsum(), regressors={"x": walk})))
    assert not {"spurious_regression", "lagged_response"} & codes(
        regression(Series(walk + ar(0.8, noise(300)), regressors={"x": walk}))
    )


def test_a_regular_spike_is_listed_at_its_own_period():
    y = 0.1 * noise(1440) + 10 * (np.arange(1440) % 60 == 7)
    assert 60 in column(spectrum(Series(y)).rows, "period")
