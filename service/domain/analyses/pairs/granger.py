"""Granger's (1969) test: does one series' past improve the prediction of another from its own past?"""

import numpy as np
from numpy.typing import NDArray

from service.domain.analyses.pairs.correlogram import Pair
from service.domain.analyses.significance import HypothesisTest, f_p, outcome
from service.domain.numerics.autoregression import SINGULAR, cholesky, lagged_gram, reordered
from service.domain.numerics.kernels import Floats
from service.domain.results import result
from service.domain.series.series import Standardized
from service.errors import Unanswerable

USUAL_LAGS = 10  # by default, and at most a tenth of the values


@result
class Granger(HypothesisTest):
    """An F test that one series' past adds nothing to the prediction of the other. It says nothing of cause."""

    lags: int
    """Lags of each series in the regression."""
    df: int
    """The degrees of freedom of F's numerator."""
    residual_df: int
    """Those of its denominator."""


def _run_lengths(first: Standardized, second: Standardized) -> NDArray[np.intp] | None:
    """At each position, for how many steps both series have had no gap; None if neither has any."""
    masks = [side.observed for side in (first, second) if side.observed is not None]
    if not masks:
        return None
    places = np.arange(1, len(first.z) + 1)
    return np.asarray(places - np.maximum.accumulate(np.where(masks[0] & masks[-1], 0, places)))


def default_lags(pair: Pair, longest: int) -> int:
    """They are not chosen by how well the other series predicts, which would bias the test."""
    n, runs = min(side.n for side in pair), _run_lengths(*pair)
    lags = min(USUAL_LAGS, n // USUAL_LAGS, longest)
    if runs is not None and runs.any():  # half the rows must have every lag
        lags = min(lags, int(np.median(runs[runs > 0])) - 1)
    return max(lags, 1)


def _test(
    gram: Floats, rows: int, lags: int, target: int, excess: float, names: tuple[str, str], alpha: float
) -> Granger | None:
    """Whether the other series helps to predict series number `target`; None if its own past leaves nothing to add."""
    own, other = (range(1 + side, 1 + 2 * lags, 2) for side in (target, 1 - target))
    factor = cholesky(reordered(gram, [0, *own, *other, 1 + 2 * lags + target]))
    reach, counted = factor[-1, 1 + lags : -1], factor.diagonal()[:-1] > 0
    gained, left = float(reach @ reach), float(factor[-1, -1] ** 2)
    df, residual_df = int(counted[1 + lags :].sum()), rows - int(counted.sum())
    rounding = SINGULAR * float(factor[-1] @ factor[-1])
    if not df or gained + left <= rounding:
        return None
    statistic = (gained / df / excess) / (max(left, rounding) / residual_df)
    p = f_p(statistic, df, residual_df)
    if not left:
        p = p._replace(kind="at_most")
    predicted, predictor = names[target], names[1 - target]
    span = "value" if lags == 1 else f"{lags} values"
    null = f"The past of {predictor} adds nothing to the prediction of {predicted} from its own past."
    finding = f"better predictions of {predicted} from adding the last {span} of {predictor} to its own"
    return Granger(*outcome(statistic, p, alpha, null, finding), lags=lags, df=df, residual_df=residual_df)


def granger(
    pair: Pair, names: tuple[str, str], lags: int, excess: float, alpha: float
) -> tuple[Granger | None, Granger | None]:
    """Whether the second series helps to predict the first, and the reverse, on the rows that have every lag.

    `excess` is the factor by which chance correlations between the two are known to vary too much.
    """
    runs, length = _run_lengths(*pair), len(pair[0].z)
    skipped = None if runs is None else runs[lags:] <= lags
    rows = max(length - lags, 0) if skipped is None else int((~skipped).sum())
    if rows < 2 * lags + 2:
        raise Unanswerable(
            "too_many_lags",
            f"Granger's test with {lags} lags needs {2 * lags + 2} times at which both series have a value and all "
            f"those lags, and there are {rows}.",
            "/granger_lags",
        )
    gram = lagged_gram(np.array([side.z for side in pair]), lags, np.ones((1, length - lags)), skipped)
    return _test(gram, rows, lags, 0, excess, names, alpha), _test(gram, rows, lags, 1, excess, names, alpha)
