"""The Durbin-Watson test, with an exact p-value at any n (Durbin and Watson, 1950 and 1951)."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft, special

from service.domain.analyses.breusch_godfrey import LagRegression, lag_regression
from service.domain.analyses.pitfalls import lagged_response_note, refuse_exact_fit
from service.domain.analyses.significance import (
    ClassicalTest,
    HypothesisTest,
    Outcome,
    PValue,
    caveat,
    outcome,
    robust_outcome,
)
from service.domain.batch import summary_row
from service.domain.columns import by_time
from service.domain.gate import Alpha, Size, Trend, gate
from service.domain.numerics import quadratic_form
from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel
from service.domain.numerics.least_squares import TERMS, least_squares
from service.domain.results import Analysis, Columns, Hidden, Note, Table, result, table
from service.domain.series.series import Series
from service.domain.series.transforms import CLOSE_GAPS
from service.errors import Unanswerable

Alternative = Literal["two_sided", "positive", "negative"]
NULL = "The errors are independent and normal, so their lag-1 autocorrelation is zero."
ROBUST_NULL = "The lag-1 autocorrelation of the errors is zero."
CENTRED_WITHIN = 0.01  # of the largest residual: more than rounding the residuals to a few digits would leave


@result
class Bounds:
    """What can be said without the regressors themselves."""

    d_lower: float
    """The critical value dL, at alpha for a one-sided test and alpha/2 for a two-sided one. Below it D shows
    positive autocorrelation whatever the regressors; for negative autocorrelation, compare 4 - D."""
    d_upper: float
    """The critical value dU. Above it D shows none, whatever the regressors."""
    p_lower: float
    """The least that the p-value can be."""
    p_upper: float
    """The most that the p-value can be."""


@result
class DurbinWatson(Analysis, ClassicalTest):
    """A test for lag-1 autocorrelation in the errors of a regression."""

    alternative: Alternative
    """The autocorrelation that was looked for."""
    trend: Trend
    """The deterministic terms of the regression."""
    n_regressors: int
    """Regressors, not counting the terms of `trend`."""
    rho: float
    """The lag-1 autocorrelation of the residuals."""
    bounds: Bounds | None
    """Bounds, for residuals of a regression that was run elsewhere."""
    _residuals: Hidden[Series]

    @table("summary")
    def summary_table(self) -> Table:
        return [summary_row(self)]

    @table("residuals")
    def residual_table(self) -> Columns:
        return by_time(self._residuals, residual=self._residuals.values)


class FirstLag(NamedTuple):
    """The test of some residuals, in its two forms, and their lag-1 autocorrelation."""

    classical: Outcome
    robust: HypothesisTest
    rho: float


@kernel(INT)
def _run_eigenvalues(length: int) -> Floats:
    """2 - 2 cos(pi j / length), written so that the smallest keep their digits."""
    eigenvalues = np.empty(length)
    for j in range(length // 2 + 1):
        eigenvalues[j] = (2 * math.sin(j * (math.pi / 2 / length))) ** 2
    for j in range(length // 2 + 1, length):
        eigenvalues[j] = 4 - eigenvalues[length - j]
    return eigenvalues


def _diagonalize(series: Series, basis: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of the differencing matrix, and `basis` in its eigenvectors: a DCT for each unbroken run."""
    if not series.gaps:
        return _run_eigenvalues(series.n), fft.dct(basis, norm="ortho")
    edges = np.flatnonzero(np.diff(~np.isnan(series.values), prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    starts = lengths.cumsum() - lengths
    eigenvalues, rotated = np.empty(series.n), np.empty_like(basis)
    for length in np.unique(lengths):
        rows = starts[lengths == length, None] + np.arange(length)
        eigenvalues[rows] = _run_eigenvalues(length)
        rotated[:, rows] = fft.dct(basis[:, rows], norm="ortho")
    return eigenvalues, rotated


def _log_tails(eigenvalues: Floats, basis: Floats, d: float) -> tuple[float, float, bool]:
    """log P(D < d) and log P(D > d). With few rows d can sit on an end of D's range, where only a bound is known."""
    return quadratic_form.log_tails(eigenvalues - d, basis, max(1e-14 * d, 1e-30))


def _p_value(lower: float, upper: float, exact: bool, alternative: Alternative) -> PValue:
    log = {"positive": lower, "negative": upper, "two_sided": min(lower, upper) + math.log(2)}[alternative]
    return PValue.from_log(log, "exact" if exact or log > -1e-3 else "at_most")


@kernel(VECTOR, FLOAT)
def _neighbour_sums(residuals: Floats, largest: float) -> tuple[float, float, float, int]:
    """The sum of squares; and over observed neighbours, that of their differences, that of products, and how many."""
    total = steps = products = 0.0
    pairs, before = 0, math.nan
    for t in range(len(residuals)):
        now = residuals[t] / largest
        if not math.isnan(now):
            total += now * now
            if not math.isnan(before):
                steps += (now - before) ** 2
                products += now * before
                pairs += 1
        before = now
    return total, steps, products, pairs


def _statistic(residuals: Series) -> tuple[float, float]:
    """D and the lag-1 autocorrelation."""
    total, steps, products, pairs = _neighbour_sums(residuals.values, residuals.largest)
    if not pairs:
        raise Unanswerable("no_neighbours", "The gaps leave no two values side by side.", advice=CLOSE_GAPS)
    rho = products / total * residuals.n / (pairs + 1)
    return steps / total, min(max(rho, -1.0), 1.0)


def _finding(positive: bool, p: PValue, alternative: Alternative, alpha: float) -> str:
    """A two-sided test names the sign only when it finds something."""
    finding = "lag-1 autocorrelation in the errors"
    if alternative != "two_sided":
        return f"{alternative} {finding}"
    if p.value >= alpha:
        return finding
    return f"positive {finding}" if positive else f"negative {finding}"


def _outcomes(
    d: float, positive: bool, p: PValue, found: LagRegression, alternative: Alternative, alpha: float
) -> tuple[Outcome, HypothesisTest]:
    """The classical test and the robust one. `positive` says that D is in its lower tail."""
    score = float(found.scores[0])
    tails = float(special.log_ndtr(-score)), float(special.log_ndtr(score))
    robust_p = _p_value(*tails, True, alternative)._replace(kind="asymptotic")
    robust_finding = _finding(score > 0, robust_p, alternative, alpha)
    robust = HypothesisTest(*robust_outcome(score, robust_p, alpha, ROBUST_NULL, robust_finding))
    reservation = caveat(p, robust, found.inflation[0])
    return outcome(d, p, alpha, NULL, _finding(positive, p, alternative, alpha), reservation), robust


def exact_test(
    residuals: Series, basis: Floats, found: LagRegression, alternative: Alternative, alpha: float
) -> FirstLag:
    """The test for residuals that are orthogonal to the rows of `basis`."""
    d, rho = _statistic(residuals)
    eigenvalues, rotated = _diagonalize(residuals, basis)
    if quadratic_form.moments(eigenvalues - d, rotated)[1] < 1e-10:
        raise Unanswerable("too_short", "With these rows and regressors D can take only one value. Send more rows.")
    lower, upper, exact = _log_tails(eigenvalues, rotated, d)
    p = _p_value(lower, upper, exact, alternative)
    return FirstLag(*_outcomes(d, lower < upper, p, found, alternative, alpha), rho)


def _critical_value(eigenvalues: Floats, level: float) -> float:
    """The d with P(D < d) = level, by secants on the normal scale, kept inside a bracket."""
    none, target = np.empty((0, len(eigenvalues))), special.ndtri(level)
    low, high = float(eigenvalues[0]), float(eigenvalues[-1])
    spread = float(eigenvalues.std()) * math.sqrt(2 / (len(eigenvalues) + 2))
    d, per_score, last = float(eigenvalues.mean()) + target * spread, spread, None
    while high - low > 1e-12:
        d = d if low < d < high else (low + high) / 2
        miss = special.ndtri_exp(_log_tails(eigenvalues, none, d)[0]) - target
        if abs(miss) < 1e-9:
            break
        low, high = (low, d) if miss > 0 else (d, high)
        if last and math.isfinite(miss - last[1]) and miss != last[1]:
            per_score = (d - last[0]) / (miss - last[1])
        last = d, miss
        d -= miss * per_score
    return float(min(max(d, low), high))


def _extreme_tails(eigenvalues: Floats, d: float) -> tuple[float, float, bool]:
    """The tails for one of the two bounding designs, whose range need not hold d."""
    least = math.log(1e-300)
    if not eigenvalues[0] < d < eigenvalues[-1] or eigenvalues[-1] - eigenvalues[0] < 1e-9:
        return (least, 0.0, False) if d <= eigenvalues[0] else (0.0, least, False)
    return _log_tails(eigenvalues, np.empty((0, len(eigenvalues))), d)


def _bounds_test(
    residuals: Series, k: int, trend: Trend, found: LagRegression, alternative: Alternative, alpha: float
) -> tuple[FirstLag, Bounds]:
    """Whatever the k regressors, D lies between two ratios that drop the k largest or the k smallest eigenvalues."""
    d, rho = _statistic(residuals)
    eigenvalues = np.sort(_diagonalize(residuals, np.empty((0, residuals.n)))[0])
    if trend != "none":
        eigenvalues = eigenvalues[1:]
    smallest, largest = eigenvalues[: len(eigenvalues) - k], eigenvalues[k:]
    lower_most, upper_least, _ = _extreme_tails(smallest, d)
    lower_least, upper_most, _ = _extreme_tails(largest, d)
    least = _p_value(lower_least, upper_least, True, alternative)
    most = _p_value(lower_most, upper_most, True, alternative)._replace(kind="at_most" if k else "exact")
    level = alpha / 2 if alternative == "two_sided" else alpha
    bounds = Bounds(
        d_lower=_critical_value(smallest, level),
        d_upper=_critical_value(largest, level),
        p_lower=least.value,
        p_upper=most.value,
    )
    classical, robust = _outcomes(d, lower_most < upper_most, most, found, alternative, alpha)
    if least.value < alpha <= most.value:
        conclusion = (
            f"The test is inconclusive, with p between {least.value:.2g} and {most.value:.2g}; "
            "send the regressors themselves for an exact p-value."
        )
        classical = classical._replace(reject=None, conclusion=conclusion)
    return FirstLag(classical, robust, rho), bounds


@gate
def durbin_watson(
    series: Series,
    trend: Trend = "constant",
    alternative: Alternative = "two_sided",
    n_regressors: Size | None = None,
    alpha: Alpha = 0.05,
) -> DurbinWatson:
    """Test the errors of the regression on `series.regressors`, or bound the test for residuals from elsewhere."""
    if series.regressors and n_regressors is not None:
        detail = "Give regressors, or n_regressors for residuals from elsewhere, not both."
        raise Unanswerable("invalid_request", detail, "/n_regressors")
    # Residuals from elsewhere have lost their slope already; it counts as one more unknown regressor.
    slope_elsewhere = n_regressors is not None and trend == "linear"
    fitted = least_squares(series, "constant" if slope_elsewhere else trend, 2)
    refuse_exact_fit(fitted)
    found = lag_regression(fitted.residuals, fitted.basis, 1)
    notes, bounds = series.notes + lagged_response_note(series), None
    if n_regressors is None:
        test = exact_test(fitted.residuals, fitted.basis, found, alternative, alpha)
    else:
        series.require(n_regressors + len(TERMS[trend]) + 2, f"The test with {n_regressors} regressors")
        unknown = n_regressors + 1 if slope_elsewhere else n_regressors
        test, bounds = _bounds_test(fitted.residuals, unknown, trend, found, alternative, alpha)
        if trend != "none" and abs(fitted.coefficients[0]) > CENTRED_WITHIN * fitted.residuals.largest:
            message = "Residuals of a regression with an intercept have mean zero. These do not, so they were centred."
            notes += (Note("residuals_centered", message),)
    if series.gaps:
        message = (
            "D sums only over neighbours that were both observed, so it centres below 2; the p-value allows for it."
        )
        notes += (Note("gaps_lower_statistic", message),)
    return DurbinWatson(
        *test.classical,
        robust=test.robust,
        data=series.data,
        notes=notes,
        alternative=alternative,
        trend=trend,
        n_regressors=len(series.regressors) if n_regressors is None else n_regressors,
        rho=test.rho,
        bounds=bounds,
        _residuals=fitted.residuals,
    )
