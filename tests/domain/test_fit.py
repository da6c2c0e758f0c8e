import json
import math

import numpy as np
import pytest
from arch import arch_model
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.linear_model import GLS
from statsmodels.tools.numdiff import approx_hess3
from statsmodels.tsa.arima.model import ARIMA

from service.domain.deadline import watched
from service.domain.modelling.estimation.design import Design
from service.domain.modelling.estimation.estimate import estimate
from service.domain.modelling.fitting.fit import fit
from service.domain.modelling.lazy import lazy
from service.domain.processes import arma
from service.domain.processes.model import Model
from service.domain.processes.structure import Structure
from service.domain.series.series import Series
from service.domain.series.timeline import Step
from service.errors import Busy, Unanswerable
from tests.reference.arima_cases import HERE, Case, cases, dense_log_likelihood, exact_best
from tests.series import ar, codes, e, every_step, noise, reference_file


def column(answer, name):
    return [getattr(row, name) for row in answer.rows]


def gapped(values, positions):
    values = values.copy()
    values[positions] = np.nan
    return values


def garch_noise(n, seed):
    values, variance = noise(n, seed), 1.0
    for t in range(n):
        values[t] *= math.sqrt(variance)
        variance = 0.1 + 0.15 * values[t] ** 2 + 0.75 * variance
    return values


def test_mean_and_intercept_are_both_reported():
    answer = fit(Series(50 + ar(0.6, e(100, 1))), (1, 0, 0))  # R: arima(y, c(1, 0, 0))
    assert answer.model.ar == pytest.approx([0.486213], abs=1e-6)
    assert answer.mean == answer.model.mean == pytest.approx(49.983914, abs=1e-6)
    assert answer.intercept == pytest.approx(25.6811, abs=1e-4)
    assert answer.log_likelihood == pytest.approx(-144.366054, abs=1e-6)
    assert answer.aic == pytest.approx(2 * 144.366054 + 6)
    assert answer.aicc == pytest.approx(answer.aic + 24 / 96)
    assert answer.bic == pytest.approx(2 * 144.366054 + 3 * math.log(100))
    assert answer.ljung_box.df == 9


def test_a_larger_model_escapes_the_local_optimum():
    series = Series(ar(0.5, e(60, 12)))  # R stops at -86.4759
    assert fit(series, (2, 0, 2)).log_likelihood >= fit(series, (1, 0, 2)).log_likelihood >= -85.701


def test_standard_errors_come_from_the_hessian():
    values = 2 + 0.5 * np.arange(1, 41) + ar(0.8, e(40, 3))  # R: arima(y, c(1, 0, 0), xreg = 1:40)
    answer = fit(Series(values), (1, 0, 0), "linear")
    assert column(answer, "name") == ["ar1", "mean", "slope"]
    assert column(answer, "estimate") == pytest.approx([0.581257, 1.065706, 0.507386], abs=1e-6)
    assert column(answer, "std_error") == pytest.approx([0.128, 0.681, 0.0286], rel=2e-3)


def test_covariance_is_the_inverse_hessian_of_statsmodels_likelihood():
    shocks = noise(201)
    values, design = gapped(ar(0.6, shocks[1:] + 0.4 * shocks[:-1]), [9, 50]), noise(600, 1).reshape(3, 200)
    found = estimate(Design.of(values, design, ()), Structure(1, 0, 1))
    peer = ARIMA(values, design.T, (1, 0, 1), trend="n")
    point = np.concatenate((found.coefficients, found.factors.ar, found.factors.ma, [found.sigma**2]))
    order = np.ix_([3, 4, 0, 1, 2], [3, 4, 0, 1, 2])
    assert found.log_likelihood == pytest.approx(peer.loglike(point), abs=1e-6)
    assert found.covariance == pytest.approx(np.linalg.inv(-approx_hess3(point, peer.loglike))[order], abs=2e-6)


def test_many_regressors_get_their_generalised_least_squares_coefficients():
    design = noise(30 * 300, 1).reshape(30, 300)
    values = design.sum(axis=0) + ar(0.7, noise(300))
    found = estimate(Design.of(values, design, ()), Structure(1))
    correlation = found.factors.ar[0] ** np.abs(np.subtract.outer(range(300), range(300)))
    assert found.coefficients == pytest.approx(GLS(values, design.T, correlation).fit().params, abs=1e-8)


def test_the_start_up_residual_is_left_out():
    answer = fit(Series(1000 + ar(0.7, e(100, 2)).cumsum()), (0, 1, 0), lags=10, include_residuals=True)
    assert answer.ljung_box.statistic == pytest.approx(79.968877, abs=1e-6)  # R: Box.test(diff(y), 10, "Ljung")
    assert answer.ljung_box.p_value == pytest.approx(5.091479e-13, rel=1e-5)
    assert np.isnan(answer.residuals).tolist() == [True] + [False] * 99


def test_never_below_r():
    for case, fits in zip(cases(), json.loads((HERE / "arima.json").read_text()), strict=True):
        reached = case.fitted().log_likelihood
        assert reached >= exact_best(case, fits, reached) - 0.01, case[1:]


def test_never_below_a_nested_order():
    for values, (p, d, q), trend, *_ in cases(seed=3, count=40):
        reached = fit(Series(values), (p, d, q), trend).log_likelihood
        for order in ((p - 1, d, q), (p, d, q - 1)):
            assert min(order) < 0 or fit(Series(values), order, trend).log_likelihood <= reached + 1e-3


@pytest.mark.parametrize("gaps", [[], [1], [1, 2, 30], [5, 6, 7, 40, 58], slice(1, -1, 2)])
@pytest.mark.parametrize(
    ("order", "trend"),
    [((2, 0, 1), "linear"), ((1, 1, 1), "constant"), ((0, 1, 2), "none"), ((1, 2, 1), "none"), ((6, 0, 2), "constant")],
)
def test_likelihood_equals_that_from_the_dense_covariance_matrix(order, trend, gaps):
    values = ar(0.5, noise(60))
    for _ in range(order[1]):
        values = values.cumsum()
    values = gapped(values, gaps)
    answer = fit(Series(values), order, trend)
    dense = dense_log_likelihood(Case(values, order, trend), answer.model.ar + answer.model.ma)
    assert answer.log_likelihood == pytest.approx(dense, abs=1e-4)


def test_twice_integrated_with_gaps_agrees_with_r():
    values = gapped(ar(0.5, e(80, 3)).cumsum().cumsum(), [1, 10, 11, 40, 78])
    answer = fit(Series(values), (1, 2, 1), horizon=3)  # R: predict(arima(y, c(1, 2, 1), method = "ML"), 3)
    assert answer.log_likelihood == pytest.approx(-106.9213, abs=1e-3)
    assert column(answer, "estimate") == pytest.approx([0.51729, 0.09620], abs=1e-3)
    assert [row.mean for row in answer.forecast] == pytest.approx([-1167.874, -1180.943, -1193.972], abs=2e-3)
    assert [row.upper for row in answer.forecast] == pytest.approx([-1165.402, -1174.499, -1182.205], abs=2e-3)


def test_random_walk_forecast_has_its_closed_form_and_future_times():
    values = (0.3 + noise(50)).cumsum()
    months = np.arange("2020-01", "2024-03", dtype="datetime64[M]").astype("datetime64[D]")
    answer = fit(Series(values, every_step(months, Step(1, "month"))), (0, 1, 0), horizon=4, alpha=0.1)
    last = answer.forecast[-1]
    assert (last.step, last.time) == (4, "2024-06-01")
    assert last.mean == pytest.approx(values[-1] + 4 * np.diff(values).mean())
    assert last.upper - last.mean == pytest.approx(1.6448536 * 2 * np.diff(values).std())


def test_trend_forecast_has_its_closed_form():
    values = 5 + 0.2 * np.arange(1, 101) + ar(0.6, noise(100))
    answer = fit(Series(values), (1, 0, 0), "linear", horizon=3)
    model = answer.model
    expected = model.mean + 103 * model.slope + model.ar[0] ** 3 * (values[-1] - model.mean - 100 * model.slope)
    assert answer.forecast[2].mean == pytest.approx(expected)


@pytest.mark.parametrize(("p", "tolerance"), [(0, 1e-3), (1, 2e-2)])
def test_garch_agrees_with_the_arch_package(p, tolerance):
    values = 0.2 + ar(0.4 * p, garch_noise(3000, 1))  # arch conditions on the first p values
    peer = arch_model(values, mean="AR", lags=p).fit(disp="off", cov_type="classic")
    answer = fit(Series(values), (p, 0, 0), noise="garch", horizon=5)
    assert [answer.intercept, *answer.model.ar, *column(answer, "estimate")[-3:]] == pytest.approx(
        peer.params.to_numpy(), rel=tolerance
    )
    assert column(answer, "std_error")[-3:] == pytest.approx(peer.std_err.to_numpy()[-3:], rel=2e-2)
    variances = [((row.upper - row.mean) / 1.959964) ** 2 for row in answer.forecast]
    assert variances == pytest.approx(peer.forecast(horizon=5).variance.to_numpy()[-1], rel=tolerance)
    assert p or answer.log_likelihood == pytest.approx(peer.loglikelihood, abs=1e-4)


def test_garch_is_never_below_constant_variance():
    series = Series(noise(200, 4))
    assert fit(series, (1, 0, 0), noise="garch").log_likelihood >= fit(series, (1, 0, 0)).log_likelihood - 1e-6


@pytest.mark.parametrize("kind", ["gaussian", "garch"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_units_and_level_do_not_matter(scale, offset, kind):
    values = ar(0.6, garch_noise(400, 2))
    plain, moved = (fit(Series(y), noise=kind, horizon=1) for y in (values, values * scale + offset))
    assert moved.order == plain.order
    assert moved.model.ar == pytest.approx(plain.model.ar, rel=1e-4)
    assert moved.sigma / scale == pytest.approx(plain.sigma, rel=1e-3)
    assert moved.rows[0].std_error == pytest.approx(plain.rows[0].std_error, rel=1e-3)
    assert moved.log_likelihood + 400 * math.log(scale) == pytest.approx(plain.log_likelihood, abs=1e-4)
    assert (moved.forecast[0].upper - offset) / scale == pytest.approx(plain.forecast[0].upper, rel=1e-4)


@pytest.mark.parametrize(
    ("values", "order", "trend"),
    [
        (ar(0.95, noise(500)), (1, 0, 0), "constant"),
        (noise(500).cumsum(), (0, 1, 0), "none"),
        ((noise(500) + 0.4).cumsum(), (0, 1, 0), "constant"),
        (noise(500).cumsum().cumsum(), (0, 2, 0), "none"),
        (noise(500) + 0.01 * np.arange(500), (0, 0, 0), "linear"),
    ],
)
def test_order_and_trend_are_chosen(values, order, trend):
    answer = fit(Series(values))
    assert (answer.order, answer.trend) == (order, trend)
    assert answer.candidates[0].order == order
    assert answer.candidates[0].bic == pytest.approx(answer.bic, abs=1e-3)


def test_a_long_series_is_searched_in_part_and_fitted_whole():
    values = np.concatenate((ar(0.5, noise(45_000)), np.zeros(25_000)))
    answer = fit(Series(values))
    assert "order_from_part" in codes(answer)
    peer = ARIMA(values, order=(1, 0, 0), trend="c")
    assert answer.order == (1, 0, 0)
    assert answer.log_likelihood == pytest.approx(peer.loglike([answer.mean, *answer.model.ar, answer.sigma**2]))


def test_boundary_and_cancelling_roots_are_noted():
    overdifferenced = fit(Series(noise(100, 1)), (0, 1, 1))
    assert {"ma_root_near_boundary", "no_standard_errors"} <= codes(overdifferenced)
    assert math.isnan(overdifferenced.rows[0].std_error)
    assert "ar_root_near_boundary" in codes(fit(Series((noise(300) + 1).cumsum()), (1, 0, 0)))
    assert "near_cancelling_roots" in codes(fit(Series(noise(500)), (1, 0, 1)))


def test_a_residual_test_that_cannot_run_is_a_note():
    answer = fit(Series(noise(50)), (2, 0, 0), lags=2)
    assert answer.ljung_box is None
    assert "no_residual_test" in codes(answer)


@pytest.mark.parametrize(
    ("values", "order", "code"),
    [
        (np.full(30, 0.1), None, "constant_series"),
        (0.1 * np.arange(30), None, "deterministic_series"),
        (1e9 + 0.1 * np.arange(30), (1, 1, 0), "deterministic_series"),
        (noise(6), (2, 0, 2), "too_short"),
    ],
)
def test_refusals(values, order, code):
    with pytest.raises(Unanswerable) as refusal:
        fit(Series(values), order)
    assert refusal.value.code == code


def test_abandoned_work_stops():
    def stop():
        raise Busy("busy", "")

    with watched(stop), pytest.raises(Busy):
        fit(Series(noise(100)), (1, 0, 1))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(st.sampled_from([0.0, 0.0, 1.0, math.nan]) | st.floats(-1e6, 1e6), min_size=1, max_size=60),
    st.none() | st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 3)),
    st.sampled_from([None, "none", "constant", "linear"]),
    st.sampled_from(["gaussian", "garch"]),
)
def test_any_series_gives_a_usable_model_or_a_refusal(values, order, trend, kind):
    try:
        answer = fit(Series(np.array(values)), order, trend, kind, horizon=2)
    except Unanswerable:
        return
    assert np.isfinite([answer.log_likelihood, answer.aic, answer.bic, answer.sigma]).all()
    assert Model.model_validate_json(answer.model.model_dump_json()) == answer.model
    assert arma.is_stationary(np.array(answer.model.ar))


def read_column(name, heading, delimiter):
    lines = [line for line in reference_file(name).read_text().splitlines() if not line.startswith("#")]
    return np.genfromtxt(lines, delimiter=delimiter, names=True)[heading].copy()


def test_sp500_is_a_random_walk_with_drift():
    model = fit(Series(np.log(read_column("sp500.csv", "Close", ",")[::-1])), (0, 1, 0)).model
    assert (model.drift, model.sigma) == pytest.approx((0.00028577, 0.009727), rel=5e-5)


def test_ann_arbor_with_its_gap():
    answer = fit(Series(read_column("ann_arbor_weather.csv", "Low", None)), (1, 0, 1))  # R: arima(y, c(1, 0, 1))
    assert column(answer, "estimate") == pytest.approx([0.8400, -0.7972, -2.7103], abs=3e-3)  # a flat ridge
    assert (answer.sigma**2, answer.log_likelihood) == pytest.approx((52.53, -397.77), abs=6e-3)


def test_a_lazy_attribute_is_computed_once_for_each_instance():
    class Holder:
        @lazy
        def value(self):
            return object()

    first, second = Holder(), Holder()
    assert first.value is first.value
    assert first.value is not second.value
