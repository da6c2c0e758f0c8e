"""What makes a regression misleading: an exact fit, a lagged response, autocorrelated errors, or wandering series."""

import math

from service.advice import Advice, Option
from service.domain.analyses.pairs.engle_granger import engle_granger
from service.domain.analyses.significance import ClassicalTest
from service.domain.analyses.unit_roots.unit_root import adf, with_level
from service.domain.gate import Trend
from service.domain.numerics.kernels import VECTOR, Floats, kernel
from service.domain.numerics.least_squares import LeastSquares
from service.domain.results import Note
from service.domain.series.series import Series
from service.errors import Unanswerable, quoted

# A regressor is compared with the response at lags up to a year of months, on a stretch long enough to be sure.
RESPONSE_LAGS, RESPONSE_STRETCH = 12, 2000
SPURIOUS_BELOW = 0.6  # Durbin-Watson; unrelated walks pass 0.51 once in a hundred at n = 100 (Engle and Granger, 1987)


@kernel(VECTOR, VECTOR)
def _are_proportional(x: Floats, y: Floats) -> bool:
    """Whether y rises along a straight line with x, over at least six pairs."""
    count = 0
    first_x = first_y = sum_x = sum_y = xx = xy = yy = 0.0
    for t in range(len(x)):
        if not math.isnan(x[t] + y[t]):
            if not count:
                first_x, first_y = x[t], y[t]
            u, v = x[t] - first_x, y[t] - first_y
            count, sum_x, sum_y = count + 1, sum_x + u, sum_y + v
            xx, xy, yy = xx + u * u, xy + u * v, yy + v * v
    if count < 6:
        return False
    spread = math.sqrt(xx - sum_x * sum_x / count) * math.sqrt(yy - sum_y * sum_y / count)
    return spread > 0 and xy - sum_x * sum_y / count > (1 - 1e-7) * spread


def lagged_response_note(series: Series) -> tuple[Note, ...]:
    """A warning when a regressor is the response at an earlier time, in any units."""
    response = series.values[:RESPONSE_STRETCH] / series.largest
    for name, column in series.regressors.items():
        regressor = column[:RESPONSE_STRETCH] / (Series(column).largest or 1)
        for lag in range(1, RESPONSE_LAGS + 1):
            if _are_proportional(response[:-lag], regressor[lag:]):
                message = (
                    f"The regressor {quoted(name)} is the response at lag {lag}. That pulls Durbin-Watson towards 2 "
                    "and makes its p-value invalid; read the robust test, or a regression's Breusch-Godfrey, instead."
                )
                return (Note("lagged_response", message),)
    return ()


def refuse_exact_fit(fitted: LeastSquares) -> None:
    if fitted.exact:
        raise Unanswerable(
            "constant_series",
            "The regression fits exactly: its residuals are only rounding, so there is nothing to test.",
        )


def _spurious_note(series: Series, residuals: Series, trend: Trend, alpha: float) -> list[Note]:
    """A warning when neither the response nor the residuals can be told from a random walk."""
    try:
        response = adf(series, with_level(trend), alpha=alpha)
        if response.reject or (tied := engle_granger(residuals, len(series.regressors), trend, None, alpha)).reject:
            return []
    except Unanswerable:
        return []
    message = (
        f"The regression may be spurious: ADF does not reject a unit root in the response ({response.p}), and "
        f"Engle-Granger finds not enough evidence of cointegration ({tied.p}). Unrelated series that wander often "
        "seem related."
    )
    options: dict[str, Option] = {"transform": (*series.transform, "diff"), "transform_regressors": True}
    return [Note("spurious_regression", message, Advice("Regress the differences", options))]


def error_notes(series: Series, residuals: Series, trend: Trend, test: ClassicalTest) -> list[Note]:
    notes = []
    if test.reject and test.robust.reject:
        message = "The errors are autocorrelated, so read the Newey-West (HAC) standard errors, not the usual ones."
        notes.append(Note("autocorrelated_errors", message, Advice("Model the errors", {"errors": "ar1"})))
    if series.regressors and test.statistic < SPURIOUS_BELOW:
        notes += _spurious_note(series, residuals, trend, test.alpha)
    return notes
