"""A regression on time series, with standard errors and tests that allow for autocorrelated errors."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy import special

from service.domain.analyses.durbin_watson import exact_test, lagged_response_note, refuse_exact_fit
from service.domain.analyses.lags import portmanteau_lags
from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.analyses.significance import ChiSquaredTest, HypothesisTest, chi_squared_p, outcome
from service.domain.analyses.unit_root import adf, dickey_fuller_p
from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.design import Design
from service.domain.modelling.estimation.estimate import estimate as maximum_likelihood
from service.domain.modelling.structure import Structure
from service.domain.numerics.autoregression import lagrange_multiplier
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import LeastSquares, Trend, least_squares, with_gaps
from service.domain.numerics.long_run import bartlett_sum, newey_west_lags
from service.domain.results import Analysis, GappedArray, MaybeFloat, Note, result
from service.domain.series.series import Series
from service.errors import Unanswerable

Errors = Literal["iid", "ar1"]
T = TypeVar("T")
SPURIOUS_BELOW = 0.6  # Durbin-Watson


@result
class Term:
    """One coefficient. Where the fit is exact, errors are 0 and p-values are null."""

    name: str
    """`intercept`, `trend`, or a regressor's name."""
    estimate: MaybeFloat
    """The coefficient."""
    std_error: MaybeFloat
    """Its standard error under the model of `errors`."""
    p_value: MaybeFloat
    """The two-sided p-value for a coefficient of zero."""
    hac_std_error: MaybeFloat
    """Its Newey-West standard error; null with `errors=ar1`."""
    hac_p_value: MaybeFloat
    """The p-value from that."""


@result
class Regression(Analysis):
    """A fitted regression. A test that cannot run is null, and a note says why."""

    trend: Trend
    """The deterministic terms."""
    errors: Errors
    """The model of the errors."""
    lags: int
    """Lags of Ljung-Box and Breusch-Godfrey."""
    hac_lags: int | None
    """Lags of the Newey-West errors."""
    rows: list[Term]
    """A row for each coefficient, the intercept first."""
    r_squared: float
    """The share of the variance that the regressors explain; of the sum of squares, without an intercept. With
    `errors=ar1` it leaves out what the AR(1) explains, and can be negative."""
    sigma: MaybeFloat
    """The standard deviation of the residuals, on n - k degrees of freedom; with `errors=ar1`, of the innovations."""
    rho: MaybeFloat
    """The lag-1 autocorrelation of the residuals; with `errors=ar1`, the estimated AR coefficient."""
    rho_std_error: MaybeFloat
    """Its standard error, with `errors=ar1`."""
    log_likelihood: MaybeFloat
    """The Gaussian log likelihood."""
    durbin_watson: HypothesisTest | None
    """The two-sided Durbin-Watson test."""
    ljung_box: Portmanteau | None
    """The Ljung-Box test of the residuals."""
    breusch_godfrey: ChiSquaredTest | None
    """The Breusch-Godfrey test, which stays valid with a lagged response among the regressors."""
    residuals: GappedArray
    """The residuals; with `errors=ar1`, the innovations that the AR(1) leaves."""


class Estimate(NamedTuple):
    coefficients: Floats
    std_errors: Floats
    hac_errors: Floats
    residuals: Series
    r_squared: float
    sigma: float
    log_likelihood: float
    rho: float = math.nan
    rho_error: float = math.nan


def _unit_residuals(fitted: LeastSquares) -> tuple[Floats, float]:
    """The observed residuals over their root mean square, and that."""
    residuals = fitted.residuals
    scaled = residuals.values[~np.isnan(residuals.values)] / (residuals.largest or 1)
    size = math.sqrt(scaled @ scaled / len(scaled))
    return scaled / (size or 1), size * residuals.largest


def _independent(series: Series, fitted: LeastSquares, hac_lags: int) -> Estimate:
    (k, n), (e, size) = fitted.basis.shape, _unit_residuals(fitted)
    if fitted.exact:
        none = np.zeros(k)
        return Estimate(fitted.coefficients, none, none, fitted.residuals, 1.0, 0.0, math.nan)
    sigma, hac = size * math.sqrt(n / (n - k)), np.empty(k)
    for j, row in enumerate(fitted.solver):  # a coefficient's error is a weighted sum of the errors
        checkpoint()
        hac[j] = size * math.sqrt(bartlett_sum(with_gaps(row @ fitted.basis * e, series, 0.0), hac_lags))
    classical = sigma * np.linalg.norm(fitted.solver, axis=1)
    likelihood = -n * (math.log(size) + (math.log(2 * math.pi) + 1) / 2)
    errors = classical / fitted.units, hac / fitted.units
    return Estimate(fitted.coefficients, *errors, fitted.residuals, fitted.r_squared, sigma, likelihood)


def _autoregressive(series: Series, fitted: LeastSquares) -> Estimate:
    """Exact maximum likelihood, as a correction to least squares in its orthonormal basis."""
    refuse_exact_fit(fitted)
    (k, n), (e, size) = fitted.basis.shape, _unit_residuals(fitted)
    design = Design.of(with_gaps(e, series), with_gaps(fitted.basis * math.sqrt(n), series, 0.0), lags=())
    found = maximum_likelihood(design, Structure(p=1))
    solver, covariance = fitted.solver * math.sqrt(n), found.covariance
    if covariance is None:
        covariance = np.full((k + 1, k + 1), np.nan)
    errors = np.sqrt(((solver @ covariance[1:, 1:]) * solver).sum(axis=1))
    return Estimate(
        fitted.coefficients + solver @ found.coefficients * size / fitted.units,
        errors * size / fitted.units,
        np.full(k, np.nan),
        replace(fitted.residuals, values=found.residuals * size),
        1 - (1 - fitted.r_squared) * (1 + float(found.coefficients @ found.coefficients)),
        found.sigma * size,
        found.log_likelihood - n * math.log(size),
        float(found.factors.ar[0]),
        math.sqrt(covariance[0, 0]),
    )


def _breusch_godfrey(residuals: Series, basis: Floats, lags: int, model_df: int, alpha: float) -> ChiSquaredTest:
    """The residuals on the regressors and their own lags, of which any that is missing counts as zero."""
    residuals.require(len(basis) + lags + 2, f"Breusch-Godfrey with {lags} lags")
    gaps = np.isnan(residuals.values) if residuals.gaps else None
    padded = np.concatenate((np.zeros(lags), np.nan_to_num(residuals.values / residuals.largest)))
    statistic, df = lagrange_multiplier(padded, lags, with_gaps(basis, residuals, 0.0), gaps), lags - model_df
    null, finding = f"The errors are uncorrelated up to lag {lags}.", f"autocorrelated errors up to lag {lags}"
    return ChiSquaredTest(*outcome(statistic, chi_squared_p(statistic, df), alpha, null, finding), df, lags)


def _looks_spurious(series: Series, residuals: Series, trend: Trend) -> bool:
    """The response wanders, and the regressors do not hold the residuals in place (Engle and Granger, 1987)."""
    about: Literal["constant", "linear"] = "linear" if trend == "linear" else "constant"
    try:
        tied = dickey_fuller_p(adf(residuals, about).statistic, about, min(len(series.regressors) + 1, 6))
        return tied.value > 0.01 and not adf(series, about, alpha=0.01).reject
    except Unanswerable:
        return False


def _advice(series: Series, residuals: Series, trend: Trend, test: HypothesisTest) -> list[Note]:
    notes = []
    if test.reject:
        message = "The errors are autocorrelated, so `std_error` misleads. Read `hac_std_error`, or use errors=ar1."
        notes.append(Note("autocorrelated_errors", message))
    if series.regressors and test.statistic < SPURIOUS_BELOW and _looks_spurious(series, residuals, trend):
        message = (
            "The regression looks spurious: the response and the residuals both wander like random walks, and then "
            "unrelated series seem related. Try transform=diff with transform_regressors=true."
        )
        notes.append(Note("spurious_regression", message))
    return notes


def _terms(names: list[str], estimate: Estimate, df: int | None) -> list[Term]:
    """p-values are from Student's t, or from the normal for maximum likelihood."""
    columns = [estimate.coefficients]
    for errors in (estimate.std_errors, estimate.hac_errors):
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(errors > 0, -np.abs(estimate.coefficients / errors), np.nan)
        columns += [errors, 2 * (special.ndtr(ratios) if df is None else special.stdtr(df, ratios))]
    return list(map(Term, names, *(column.tolist() for column in columns)))


def regression(
    series: Series,
    trend: Trend = "constant",
    errors: Errors = "iid",
    lags: int | None = None,
    hac_lags: int | None = None,
    alpha: float = 0.05,
) -> Regression:
    """Regress a series on its regressors, and test what is left."""
    if trend == "none" and not series.regressors:
        raise Unanswerable("no_regressors", "There is nothing to regress on. Give regressors, or a trend.")
    model_df = int(errors == "ar1")
    fitted = least_squares(series, trend, 1 + 2 * model_df)
    if max(lags or 0, hac_lags or 0) >= series.n:
        raise Unanswerable("too_many_lags", f"The series has {series.n} values. Use at most {series.n - 1} lags.")
    if lags and lags <= model_df:
        raise Unanswerable("no_degrees_of_freedom", "Use more than 1 lag: the AR(1) takes one.")
    hac_lags = (lags or newey_west_lags(series.n)) if hac_lags is None else hac_lags
    lags = lags or portmanteau_lags(series, model_df, 200)
    estimate = _autoregressive(series, fitted) if model_df else _independent(series, fitted, hac_lags)
    residuals, notes = replace(estimate.residuals, notes=()), [*series.notes, *lagged_response_note(series)]

    def attempt(name: str, test: Callable[[], T]) -> T | None:
        try:
            refuse_exact_fit(fitted)
            return test()
        except Unanswerable as error:
            notes.append(Note("test_not_run", f"{name} was not run. {error.detail}"))
            return None

    first_lag = attempt("Durbin-Watson", lambda: exact_test(residuals, fitted.basis, "two_sided", alpha))
    box = attempt("Ljung-Box", lambda: ljung_box(residuals, lags, model_df, alpha=alpha))
    godfrey = attempt("Breusch-Godfrey", lambda: _breusch_godfrey(residuals, fitted.basis, lags, model_df, alpha))
    watson, rho = (HypothesisTest(*first_lag[0]), first_lag[1]) if first_lag else (None, math.nan)
    if watson and model_df:
        watson = replace(watson, p_value_kind="asymptotic")
        message = "The tests are on the innovations. The AR(1) fit pulls Durbin-Watson towards 2, so it rarely rejects."
        notes.append(Note("tests_on_innovations", message))
    elif watson:
        notes += _advice(series, residuals, trend, watson)
    return Regression(
        data=series.data,
        notes=tuple(notes),
        trend=trend,
        errors=errors,
        lags=lags,
        hac_lags=None if model_df else hac_lags,
        rows=_terms(fitted.names, estimate, None if model_df else series.n - len(fitted.names)),
        r_squared=estimate.r_squared,
        sigma=estimate.sigma,
        rho=estimate.rho if model_df else rho,
        rho_std_error=estimate.rho_error,
        log_likelihood=estimate.log_likelihood,
        durbin_watson=watson,
        ljung_box=box,
        breusch_godfrey=godfrey,
        residuals=residuals.values,
    )
