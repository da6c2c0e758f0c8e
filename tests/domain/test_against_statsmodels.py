import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.diagnostic import acorr_ljungbox, het_arch
from statsmodels.tsa import stattools

from service.domain.analyses.acf import acf
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.unit_roots.unit_root import adf, kpss
from service.domain.analyses.volatility import volatility
from service.domain.numerics.autoregression import FFT_FROM_LAGS
from service.domain.series.series import Series
from tests.series import ar, column


@pytest.fixture(params=[(n, phi) for n in (80, 500, 2500) for phi in (-0.4, 0.3, 0.9, 1)], ids=str)
def y(request):
    n, phi = request.param
    noise = np.random.default_rng(n).standard_t(6, n + 1)
    return 7 + ar(phi, noise[1:] + 0.4 * noise[:-1] * (phi > 0))


def test_acf_and_bartlett_band(y):
    rows = acf(Series(y), 25, alpha=0.1).rows
    theirs = stattools.acf(y, nlags=25, alpha=0.1, result_object=True)
    assert_allclose(column(rows, "acf"), theirs.acf[1:], rtol=1e-9)
    assert_allclose(column(rows, "bartlett_band"), (theirs.confint[:, 1] - theirs.acf)[1:], rtol=1e-9)
    assert_allclose(column(rows, "autocovariance"), stattools.acovf(y, nlag=25)[1:], rtol=1e-9)


def test_many_lags_agree_with_few():
    y = np.random.default_rng(1).standard_normal(3000)
    y[5::11] = np.nan
    few, many = acf(Series(y), FFT_FROM_LAGS - 1).rows, acf(Series(y), 2000).rows
    for name in ("acf", "band", "robust_band"):
        assert_allclose(column(many, name)[: len(few)], column(few, name), rtol=1e-9, atol=1e-15)


def test_ljung_box_by_lag(y):
    rows, theirs = ljung_box(Series(y), 15, 2).rows, acorr_ljungbox(y, 15, model_df=2)
    assert_allclose(column(rows, "statistic"), theirs.lb_stat, rtol=1e-9)
    assert_allclose(column(rows, "p_value"), theirs.lb_pvalue, rtol=1e-9)


@pytest.mark.parametrize(("trend", "code"), [("constant", "c"), ("linear", "ct")])
def test_adf_chooses_the_same_lags(y, trend, code):
    ours, theirs = adf(Series(y), trend), stattools.adfuller(y, regression=code, result_object=True)
    assert ours.lags == theirs.lags
    assert_allclose([ours.statistic, ours.asymptotic_p_value], [theirs.statistic, theirs.pvalue], rtol=1e-9, atol=1e-21)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.InterpolationWarning")
@pytest.mark.parametrize(("trend", "code"), [("constant", "c"), ("linear", "ct")])
def test_kpss_chooses_the_same_lags(y, trend, code):
    ours, theirs = kpss(Series(y), trend), stattools.kpss(y, code, result_object=True)
    assert ours.lags == min(theirs.lags, len(y) // 5)
    theirs = stattools.kpss(y, code, ours.lags, result_object=True)
    assert ours.statistic == pytest.approx(theirs.statistic, rel=1e-9)


def test_volatility(y):
    ours, centered = volatility(Series(y), 6), y - y.mean()
    theirs = het_arch(centered, 6, result_object=True)
    assert_allclose([ours.arch_lm.statistic, ours.arch_lm.p_value], [theirs.lm, theirs.lmpval], rtol=1e-9)
    assert ours.mcleod_li.statistic == pytest.approx(acorr_ljungbox(centered**2, [6]).lb_stat.item(), rel=1e-9)
    assert_allclose(column(ours.rows, "acf_abs"), stattools.acf(abs(centered), nlags=6)[1:], rtol=1e-9)


def test_regression_through_the_origin_and_on_a_trend(y):
    x, t = np.sin(np.arange(len(y))), np.arange(1.0, len(y) + 1)
    for trend, design in (("none", x[:, None]), ("linear", np.column_stack((t**0, t, x)))):
        ours = regression(Series(y, regressors={"x": x}), trend, hac_lags=5)
        theirs = sm.OLS(y, design).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
        assert_allclose(column(ours.rows, "estimate"), theirs.params, rtol=1e-9, atol=1e-12)
        assert_allclose(column(ours.rows, "hac_std_error"), theirs.bse, rtol=1e-9)
        assert ours.r_squared == pytest.approx(theirs.rsquared, rel=1e-6)
