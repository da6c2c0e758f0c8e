"""A regression on time series, with standard errors and tests that allow for autocorrelated errors."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy import special

from service.domain.analyses.breusch_godfrey import BreuschGodfrey, breusch_godfrey, lag_regression
from service.domain.analyses.durbin_watson import exact_test
from service.domain.analyses.lags import portmanteau_lags
from service.domain.analyses.pitfalls import error_notes, lagged_response_note, refuse_exact_fit
from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.analyses.significance import ClassicalTest
from service.domain.columns import by_time
from service.domain.deadline import checkpoint
from service.domain.gate import Alpha, Count, Size, Trend, gate
from service.domain.modelling.estimation.design import Design
from service.domain.modelling.estimation.estimate import estimate as maximum_likelihood
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import LeastSquares, least_squares, with_gaps
from service.domain.numerics.long_run import bartlett_sum, newey_west_lags
from service.domain.processes.structure import Structure
from service.domain.results import Analysis, Columns, GappedArray, Hidden, MaybeFloat, Note, read_only, result, table
from service.domain.series.series import Series
from service.errors import Unanswerable

Errors = Literal["iid", "ar1"]
T = TypeVar("T")
GODFREY_LAGS = 120  # the most by default, as its cost grows with their square: two years of weeks fit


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
    """Lags of Ljung-Box, and of Breusch-Godfrey unless they reach a season too long for it."""
    hac_lags: int | None
    """Lags of the Newey-West errors."""
    rows: tuple[Term, ...]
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
    durbin_watson: ClassicalTest | None
    """The two-sided Durbin-Watson test."""
    ljung_box: Portmanteau | None
    """The Ljung-Box test of the residuals."""
    breusch_godfrey: BreuschGodfrey | None
    """The Breusch-Godfrey test, which stays valid with a lagged response among the regressors."""
    residuals: GappedArray
    """The residuals; with `errors=ar1`, the innovations that the AR(1) leaves."""
    _series: Hidden[Series]

    @table("coefficients")
    def coefficient_table(self) -> tuple[Term, ...]:
        return self.rows

    @table("residuals")
    def residual_table(self) -> Columns:
        values = self._series.values
        return by_time(self._series, value=values, fitted=values - self.residuals, residual=self.residuals)


class Solution(NamedTuple):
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


def _independent(series: Series, fitted: LeastSquares, hac_lags: int) -> Solution:
    (k, n), (e, size) = fitted.basis.shape, _unit_residuals(fitted)
    if fitted.exact:
        return Solution(
            coefficients=fitted.coefficients,
            std_errors=np.zeros(k),
            hac_errors=np.zeros(k),
            residuals=fitted.residuals,
            r_squared=1.0,
            sigma=0.0,
            log_likelihood=math.nan,
        )
    sigma, hac = size * math.sqrt(n / (n - k)), np.empty(k)
    for j, row in enumerate(fitted.solver):  # a coefficient's error is a weighted sum of the errors
        checkpoint()
        hac[j] = size * math.sqrt(bartlett_sum(with_gaps(row @ fitted.basis * e, series, 0.0), hac_lags))
    with np.errstate(over="ignore"):  # an error too large for float64 is shown as null
        classical, hac = sigma * np.sqrt(np.vecdot(fitted.solver, fitted.solver)) / fitted.units, hac / fitted.units
    return Solution(
        coefficients=fitted.coefficients,
        std_errors=classical,
        hac_errors=hac,
        residuals=fitted.residuals,
        r_squared=fitted.r_squared,
        sigma=sigma,
        log_likelihood=-n * (math.log(size) + (math.log(2 * math.pi) + 1) / 2),
    )


def _autoregressive(series: Series, fitted: LeastSquares) -> Solution:
    """Exact maximum likelihood, as a correction to least squares in its orthonormal basis."""
    refuse_exact_fit(fitted)
    (k, n), (e, size) = fitted.basis.shape, _unit_residuals(fitted)
    design = Design.of(with_gaps(e, series), with_gaps(fitted.basis * math.sqrt(n), series, 0.0), lags=())
    found = maximum_likelihood(design, Structure(p=1))
    solver, covariance = fitted.solver * math.sqrt(n), found.covariance
    if covariance is None:
        covariance = np.full((k + 1, k + 1), np.nan)
    errors = np.sqrt(((solver @ covariance[1:, 1:]) * solver).sum(axis=1))
    return Solution(
        coefficients=fitted.coefficients + solver @ found.coefficients * size / fitted.units,
        std_errors=errors * size / fitted.units,
        hac_errors=np.full(k, np.nan),
        residuals=replace(fitted.residuals, values=found.residuals * size),
        r_squared=1 - (1 - fitted.r_squared) * (1 + float(found.coefficients @ found.coefficients)),
        sigma=found.sigma * size,
        log_likelihood=found.log_likelihood - n * math.log(size),
        rho=float(found.factors.ar[0]),
        rho_error=math.sqrt(covariance[0, 0]),
    )


class Checks(NamedTuple):
    """The tests of the residuals, their lag-1 autocorrelation, and a note for each test that could not run."""

    durbin_watson: ClassicalTest | None
    ljung_box: Portmanteau | None
    breusch_godfrey: BreuschGodfrey | None
    rho: float
    notes: list[Note]


def _checks(fitted: LeastSquares, residuals: Series, lags: int | None, model_df: int, alpha: float) -> Checks:
    notes = []

    def attempt(name: str, test: Callable[[], T]) -> T | None:
        try:
            refuse_exact_fit(fitted)
            return test()
        except Unanswerable as error:
            notes.append(Note("test_not_run", f"{name} was not run. {error.detail}", error.advice))
            return None

    basis, godfrey_lags = fitted.basis, lags or portmanteau_lags(residuals, model_df, GODFREY_LAGS)
    if not fitted.exact:
        found = lag_regression(residuals, basis, godfrey_lags)
    first = attempt("Durbin-Watson", lambda: exact_test(residuals, basis, found, "two_sided", alpha))
    box = attempt("Ljung-Box", lambda: ljung_box(residuals, lags, model_df, alpha=alpha))
    godfrey = attempt("Breusch-Godfrey", lambda: breusch_godfrey(residuals, found, len(basis), model_df, alpha))
    if not first:
        return Checks(None, box, godfrey, math.nan, notes)
    watson = first.classical._replace(p_value_kind="asymptotic") if model_df else first.classical
    return Checks(ClassicalTest(*watson, robust=first.robust), box, godfrey, first.rho, notes)


def _p_value(estimate: float, error: float, df: int | None) -> float:
    """From Student's t, or from the normal for maximum likelihood."""
    if not error > 0:
        return math.nan
    ratio = -abs(estimate / error)
    return 2 * float(special.ndtr(ratio) if df is None else special.stdtr(df, ratio))


def _terms(names: list[str], estimate: Solution, df: int | None) -> tuple[Term, ...]:
    columns = estimate.coefficients.tolist(), estimate.std_errors.tolist(), estimate.hac_errors.tolist()
    return tuple(
        Term(
            name=name,
            estimate=value,
            std_error=error,
            p_value=_p_value(value, error, df),
            hac_std_error=hac_error,
            hac_p_value=_p_value(value, hac_error, df),
        )
        for name, value, error, hac_error in zip(names, *columns, strict=True)
    )


@gate
def regression(
    series: Series,
    trend: Trend = "constant",
    errors: Errors = "iid",
    lags: Count | None = None,
    hac_lags: Size | None = None,
    alpha: Alpha = 0.05,
) -> Regression:
    """Regress a series on its regressors, and test what is left."""
    if trend == "none" and not series.regressors:
        raise Unanswerable("no_regressors", "There is nothing to regress on. Give regressors, or a trend.")
    with_ar = errors == "ar1"
    model_df = 1 if with_ar else 0
    fitted = least_squares(series, trend, 3 if with_ar else 1)
    if max(lags or 0, hac_lags or 0) >= series.n:
        raise Unanswerable("too_many_lags", f"The series has {series.n} values. Use at most {series.n - 1} lags.")
    if lags and lags <= model_df:
        raise Unanswerable("no_degrees_of_freedom", "Use more than 1 lag: the AR(1) takes one.")
    if hac_lags is None:
        hac_lags = lags or newey_west_lags(series.n)
    estimate = _autoregressive(series, fitted) if with_ar else _independent(series, fitted, hac_lags)
    residuals = replace(estimate.residuals, notes=()) if series.notes else estimate.residuals
    checks = _checks(fitted, residuals, lags, model_df, alpha)
    notes = [*series.notes, *lagged_response_note(series), *checks.notes]
    if checks.durbin_watson and with_ar:
        message = "The tests are on the innovations. The AR(1) fit pulls Durbin-Watson towards 2, so it rarely rejects."
        notes.append(Note("tests_on_innovations", message))
    elif checks.durbin_watson:
        notes += error_notes(series, residuals, trend, checks.durbin_watson)
    return Regression(
        data=series.data,
        notes=tuple(notes),
        trend=trend,
        errors=errors,
        lags=lags or portmanteau_lags(series, model_df),
        hac_lags=None if with_ar else hac_lags,
        rows=_terms(fitted.names, estimate, None if with_ar else series.n - len(fitted.names)),
        r_squared=estimate.r_squared,
        sigma=estimate.sigma,
        rho=estimate.rho if with_ar else checks.rho,
        rho_std_error=estimate.rho_error,
        log_likelihood=estimate.log_likelihood,
        durbin_watson=checks.durbin_watson,
        ljung_box=checks.ljung_box,
        breusch_godfrey=checks.breusch_godfrey,
        residuals=read_only(residuals.values),
        _series=series,
    )
