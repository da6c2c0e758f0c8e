"""Tests that hold their size: the robust forms, ADF in short series, Fisher's g, and the default lags."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.domain.analyses.acf import acf
from service.domain.analyses.durbin_watson import durbin_watson
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.spectrum import fisher_p, spectrum
from service.domain.analyses.unit_roots.unit_root import adf
from service.domain.series.series import Series
from service.domain.series.timeline import Step
from tests.series import ar, column, every_step, noise


@pytest.mark.parametrize("gaps", [False, True])
def test_robust_scores_match_explicit_regressions(gaps):
    n, lags = 700, 3
    y, x = noise(n) * np.linspace(1, 4, n), noise(n, 1).cumsum()
    if gaps:
        y[4:-1:9] = np.nan
    ours, kept = regression(Series(y, regressors={"x": x}), lags=lags), ~np.isnan(y)
    e, design = np.nan_to_num(ours.residuals), np.column_stack((np.ones(n), x)) * kept[:, None]
    hat, count, scores = design @ np.linalg.pinv(design), kept.sum(), []
    for lag in range(1, lags + 1):
        lagged = np.append(np.zeros(lag), e[:-lag]) * kept
        added = lagged - design @ np.linalg.lstsq(design, lagged)[0]
        bias = np.trace(hat, lag) * (added @ added) / (count - 2)
        scores.append((e @ added + bias) / np.linalg.norm(e * added))
        design = np.column_stack((design, lagged))
    watson = ours.durbin_watson.robust
    assert_allclose([watson.statistic, watson.p_value], [scores[0], 2 * stats.norm.sf(abs(scores[0]))], rtol=1e-9)
    total = np.square(scores) @ (count / (count - np.arange(lags)))
    assert ours.breusch_godfrey.robust.statistic == pytest.approx(lags + (total - lags) * np.sqrt(1 + 9 / count))
    one_sided = durbin_watson(Series(y, regressors={"x": x}), alternative="positive").robust
    assert one_sided.p_value == pytest.approx(stats.norm.sf(scores[0]))


def test_changing_variance_is_not_called_autocorrelation():
    counts = np.zeros((3, 2))
    for e in noise((300, 300)) * np.repeat([1, 1, 6, 1, 1, 1], 50):
        fitted = regression(Series(e))
        tests = fitted.durbin_watson, fitted.breusch_godfrey, spectrum(Series(e)).whiteness
        counts += [(test.reject, test.robust.reject) for test in tests]
        for test in tests:
            assert ("changing variance explains it" in test.conclusion) == (test.reject and not test.robust.reject)
        assert bool(fitted.notes) == (tests[0].reject and tests[0].robust.reject)
    assert (counts[:, 0] > 60).all()
    assert ((counts[:, 1] > 4) & (counts[:, 1] < 27)).all()


def test_robust_tests_find_real_autocorrelation():
    series = Series(ar(-0.4, noise(300) * np.linspace(1, 4, 300)))
    assert "negative" in durbin_watson(series).robust.conclusion
    assert regression(series).breusch_godfrey.robust.reject
    assert spectrum(series).whiteness.robust.reject


def test_adf_holds_its_size_in_a_short_series():
    tests = [adf(Series(walk), "linear") for walk in noise((1500, 40)).cumsum(axis=1)]
    assert 0.035 < np.mean(column(tests, "reject")) < 0.065
    assert np.mean(np.array(column(tests, "asymptotic_p_value")) < 0.05) > 0.09


@pytest.mark.parametrize(("trend", "critical"), [("constant", -2.986), ("linear", -3.603)])
def test_adf_meets_mackinnons_critical_values_for_25_rows(trend, critical):
    tests = sorted((adf(Series(walk), trend, 0) for walk in noise((300, 26)).cumsum(axis=1)), key=lambda t: t.statistic)
    assert np.interp(critical, column(tests, "statistic"), column(tests, "p_value")) == pytest.approx(0.05, abs=0.008)


@pytest.mark.parametrize(
    ("share", "count"), [(0.99, 3), (0.4, 3), (0.3, 20), (0.1, 20), (0.011, 500), (0.008, 500), (0.3, 500)]
)
def test_fishers_g_matches_mpmath(share, count):
    with mpmath.workdps(60):
        terms = (
            mpmath.binomial(count, j) * (1 - j * mpmath.mpf(share)) ** (count - 1) for j in range(1, int(1 / share) + 1)
        )
        exact = float(sum((-1) ** j * term for j, term in enumerate(terms)))
    assert fisher_p(share, count) == pytest.approx(exact, rel=1e-7, abs=0)


def test_the_highest_peak_has_fishers_p_value():
    y = np.sin(np.arange(8) * np.pi / 2) + 0.1 * noise(8)
    power = np.abs(np.fft.rfft(y)[1:4]) ** 2
    assert spectrum(Series(y)).rows[0].p_value == pytest.approx(3 * (1 - power.max() / power.sum()) ** 2)
    alternating = spectrum(Series(np.resize([1.0, -1], 20) + 0.2 * noise(20))).rows[0]
    assert (alternating.period, alternating.p_value < 1e-6) == (2, True)


@pytest.mark.parametrize("trend", [np.arange(144.0), np.exp(np.arange(144) / 40), 9 * np.cos(np.arange(144) / 23)])
def test_a_trend_does_not_hide_a_season(trend):
    ours = spectrum(Series(trend + 2 * np.sin(np.arange(144) * np.pi / 6) + noise(144)))
    assert {row.period: row.p_value for row in ours.rows}[12] < 1e-4
    assert column(ours.notes, "code") == ["trend_not_cycle"]


def timed(n, step, unit, **more):
    times = (np.datetime64("1990-01-01", unit) + np.arange(n)).astype("datetime64[s]")
    return Series(noise(n), every_step(times, step), **more)


@pytest.mark.parametrize(
    ("series", "test_lags", "acf_lags"),
    [
        (timed(144, Step(1, "month"), "M"), 24, 24),
        (timed(48, Step(1, "month"), "M"), 12, 24),
        (timed(20, Step(1, "month"), "M"), 4, 13),
        (timed(144, Step(1, "month"), "M", given_periods=()), 10, 21),
        (timed(4000, Step(86_400, "second"), "D"), 14, 36),
        (timed(2000, Step(3600, "second"), "h"), 48, 48),
        (Series(noise(2000), given_periods=(24, 168)), 336, 336),
        (Series(noise(500), given_periods=(52.18,)), 105, 105),
    ],
)
def test_default_lags_reach_the_season(series, test_lags, acf_lags):
    assert (ljung_box(series).lags, regression(series).ljung_box.lags) == (test_lags, test_lags)
    assert acf(series).lags == acf_lags
