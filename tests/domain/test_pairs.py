"""Cross-correlations, Granger's tests and cointegration."""

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from statsmodels.tsa import adfvalues, coint_tables, stattools
from statsmodels.tsa.vector_ar.vecm import coint_johansen

from service.domain.analyses.pairs import johansen
from service.domain.analyses.pairs.ccf import ccf
from service.domain.analyses.pairs.cointegration import cointegration
from service.domain.analyses.significance import f_p
from service.domain.analyses.unit_roots import dickey_fuller
from service.domain.series.series import Series
from service.errors import Unanswerable
from tests.series import column, noise


def ar(phi, e):
    return lfilter([1], [1, -phi], e)


def together(y, *others):
    return Series(np.array(y), regressors={f"x{j}": np.array(x) for j, x in enumerate(others)})


def refusal(function, *arguments, **options):
    with pytest.raises(Unanswerable) as caught:
        function(*arguments, **options)
    return caught.value.code


@pytest.fixture(scope="module")
def led():
    """A series that follows another by two steps."""
    x = ar(0.5, noise(300))
    return ar(0.3, np.roll(x, 2) + noise(300, 1)), x


def test_raw_cross_correlations_match_statsmodels(led):
    y, x = led
    ours = ccf(together(y, x), 6, prewhiten=False)
    theirs = [*stattools.ccf(x, y, adjusted=False)[6:0:-1], *stattools.ccf(y, x, adjusted=False)[:7]]
    assert_allclose(column(ours.rows, "ccf"), theirs, rtol=1e-9)
    assert_allclose(column(ours.rows, "band"), stats.norm.isf(0.025) / np.sqrt(300))
    assert (column(ours.rows, "lag"), ours.peak_lag) == (list(range(-6, 7)), 2)


def test_many_lags_agree_with_few():
    y, x = noise((2, 1500))
    few, many = (ccf(together(y, x), lags, prewhiten=False).rows for lags in (20, 700))
    assert_allclose(column(many[680:721], "ccf"), column(few, "ccf"), atol=1e-12)


def test_each_series_keeps_its_own_gaps(led):
    y, x = (values.copy() for values in led)
    y[5:-1:7], x[3:-1:11] = np.nan, np.nan
    u, v = ((values - np.nanmean(values)) / np.nanstd(values) for values in (y, x))
    products = u[2:] * v[:-2]
    row = ccf(together(y, x), 2, prewhiten=False).rows[-1]
    assert row.ccf == pytest.approx(np.nansum(products) / (np.isfinite(products).sum() + 2), rel=1e-12)


@pytest.mark.parametrize("gaps", [False, True])
def test_granger_matches_explicit_regressions(led, gaps):
    y, x = (values.copy() for values in led)
    if gaps:
        y[5:-1:17], x[3:-1:29] = np.nan, np.nan
    ours = ccf(together(y, x), prewhiten=False, granger_lags=3)
    for test, (target, other) in ((ours.other_leads, (y, x)), (ours.series_leads, (x, y))):
        rows = np.column_stack([side[3 - k : 300 - k] for side in (target, other) for k in range(4)])
        rows = rows[np.isfinite(rows).all(axis=1)]
        small, large = (
            sm.OLS(rows[:, 0], sm.add_constant(rows[:, at])).fit() for at in ([1, 2, 3], [1, 2, 3, 5, 6, 7])
        )
        assert_allclose([test.statistic, test.p_value, test.df], large.compare_f_test(small), rtol=1e-8)
        assert test.residual_df == large.df_resid


@pytest.mark.parametrize(
    ("statistic", "df", "residual_df"), [(4, 3, 50), (1e6, 3, 139), (300, 10, 10**4), (2e3, 1, 10**4)]
)
def test_f_tail_matches_mpmath(statistic, df, residual_df):
    x = mpmath.mpf(residual_df) / (residual_df + df * statistic)
    exact = mpmath.log10(mpmath.betainc(residual_df / 2, df / 2, 0, x, regularized=True))
    assert f_p(statistic, df, residual_df).log10 == pytest.approx(float(exact), rel=1e-9)


SHAPES = {
    "walk": np.cumsum,
    "trend": lambda e: 0.2 * np.arange(len(e)) + ar(0.5, e),
    "season": lambda e: 3 * np.sin(np.arange(len(e)) * np.pi / 6) + ar(0.5, e),
    "growth": lambda e: np.exp(np.linspace(0, 4, len(e)) + 0.05 * ar(0.6, e)),
    "gaps": lambda e: np.where(np.pad(e[:-2] * 1e6 % 1 < 0.2, 1), np.nan, ar(0.9, e)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_prewhitening_finds_a_lead_and_few_false_ones(shape):
    make = SHAPES[shape]
    found = [ccf(together(make(e), make(u))) for e, u in noise((60, 2, 200))]
    assert sum(one.reject for one in found) <= 8
    assert sum(one.other_leads.reject for one in found) <= 8
    e, u = noise((2, 200), 1)
    leading, following = make(u), make(0.5 * e + np.roll(u, 3))
    assert "'x0' leads the series by 3 steps" in ccf(together(following, leading)).conclusion
    reverse = ccf(together(leading, following))
    assert (reverse.peak_lag, "the series leads 'x0' by 3 steps" in reverse.conclusion) == (-3, True)


def test_a_weekly_series_among_daily_ones_is_prewhitened_at_its_own_step():
    y, x = noise((2, 1401)).cumsum(axis=1)
    x[np.arange(1401) % 7 > 0] = np.nan
    ours = ccf(together(y, x))
    assert (ours.other_filter.differences, ours.reject) == (1, False)


def test_an_exact_delayed_copy_is_an_answer():
    x = ar(0.5, noise(203))
    ours = ccf(together(x[:-3], x[3:]), granger_lags=3)
    assert (ours.peak_lag, ours.other_leads.reject, ours.other_leads.p_value_kind) == (3, True, "at_most")


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_units_and_levels_do_not_matter(led, scale, offset):
    y, x = (values.cumsum() for values in led)

    def numbers(pair):
        compared, tested = ccf(pair), cointegration(pair)
        return [
            compared.statistic,
            compared.other_leads.statistic,
            tested.engle_granger.statistic,
            tested.rows[0].p_value,
        ]

    assert_allclose(numbers(together(y * scale + offset, x / scale + offset)), numbers(together(y, x)), rtol=1e-4)


def test_what_cannot_be_compared_is_refused():
    y, x = noise((2, 100)).cumsum(axis=1)
    for function in (ccf, cointegration):
        assert refusal(function, together(y, 32 + 1.8 * y)) == "collinear_series"
        assert refusal(function, together(y)) == "no_regressors"
        assert refusal(function, together(y, x), lags=100) == "too_many_lags"
    assert refusal(ccf, together(y, np.full(100, 0.1))) == "constant_series"
    assert refusal(ccf, together(y, 0.1 * np.arange(100))) == "deterministic_series"
    assert refusal(ccf, together(y, np.resize([0.1, 0.7, 0.3, 0.2], 100))) == "deterministic_series"
    assert refusal(ccf, together(y, x), granger_lags=40) == "too_many_lags"
    assert refusal(cointegration, together(y, x, y - x)) == "collinear_series"


@pytest.mark.parametrize(("trend", "code"), [("none", "n"), ("constant", "c"), ("linear", "ct")])
@pytest.mark.parametrize("lags", [None, 2])
def test_engle_granger_matches_statsmodels(trend, code, lags):
    xs = noise((2, 250)).cumsum(axis=1)
    y = 4 + xs[0] - xs[1] + lfilter([1, 0.5], [1, -0.9], noise(250, 1))
    ours = cointegration(together(y, *xs), trend, lags).engle_granger
    theirs = stattools.coint(y, xs.T, code, maxlag=lags, autolag="aic" if lags is None else None)
    assert_allclose([ours.statistic, ours.p_value], theirs[:2], rtol=1e-8)


@pytest.mark.parametrize("count", [7, 12])
def test_engle_granger_beyond_six_series_meets_the_critical_values(count):
    critical = adfvalues.mackinnoncrit(count, "c")
    p_values = [dickey_fuller.asymptotic_p(value, "constant", count).value for value in critical]
    assert_allclose(p_values, [0.01, 0.05, 0.1], rtol=0.05)


@pytest.mark.parametrize(("trend", "order"), [("none", -1), ("constant", 0)])
def test_johansen_matches_statsmodels(trend, order):
    levels = noise((3, 200)).cumsum(axis=1)
    levels[0] = levels[1] + ar(0.6, noise(200, 1))
    ours, theirs = cointegration(together(*levels), trend, 2), coint_johansen(levels.T, order, 2)
    assert_allclose(column(ours.rows, "trace"), theirs.trace_stat.real, rtol=1e-8)
    assert_allclose(column(ours.rows, "eigenvalue"), theirs.eig.real, rtol=1e-8)
    assert ours.rank == 1
    for trends in range(1, 13):  # MacKinnon, Haug and Michelis's critical values
        mean, variance = johansen.limit_moments(trend, trends)
        tails = stats.gamma.sf(coint_tables.c_sjt(trends, order), mean**2 / variance, scale=variance / mean)
        assert_allclose(tails, [0.1, 0.05, 0.01], rtol=0.25)


def test_danish_money_demand():
    """R: ca.jo(denmark[, c("LRM", "LRY", "IBO", "IDE")], "trace", ecdet, K = 2), for ecdet "none" and "trend"."""
    pair = together(*sm.datasets.danish_data.load_pandas().data[["lrm", "lry", "ibo", "ide"]].to_numpy().T)
    for trend, traces in (("constant", [48.804, 17.290, 7.145, 0.556]), ("linear", [59.512, 26.636, 10.753, 2.130])):
        assert_allclose(column(cointegration(pair, trend, 1).rows, "trace"), traces, atol=1e-3)


@pytest.mark.parametrize("drift", [0, 0.3])
def test_two_tied_walks_seldom_get_a_second_relation(drift):
    walks = ((u + drift).cumsum() + np.array([ar(0.5, e), 0 * e]) for e, u in noise((150, 2, 150)))
    assert sum(cointegration(together(*pair)).rank == 1 for pair in walks) >= 135


def test_a_very_tight_relation_keeps_its_digits():
    x, e = noise(500).cumsum(), noise(500, 1)
    tight, loose = (cointegration(together(x + size * e, x), lags=1) for size in (1e-8, 1))
    assert_allclose(column(tight.rows, "trace"), column(loose.rows, "trace"), rtol=1e-5)
