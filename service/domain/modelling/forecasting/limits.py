"""From standard errors to the ends of intervals."""

from typing import NamedTuple

import numpy as np
from scipy import special

from service.domain.modelling.forecasting.combination import Outlook
from service.domain.numerics.kernels import Floats

# Real forecast errors have heavier tails than normal ones. With these, both the 80% and the 95% intervals were right
# on the M1 and M3 series.
TAIL_DF, TAIL_SCALE = 6.0, 0.9
TRUSTED_FROM, MOST_TRUST = 200, 0.6  # this many trial errors count as much as the models; errors in a row are alike
FURTHEST_SEEN = 0.01  # a smaller tail of the trial errors holds too few to measure
NARROWEST, WIDEST = 0.75, 4.0  # how far the trials may move a limit, as a multiple


class Interval(NamedTuple):
    lower: Floats
    upper: Floats


def _quantile(tail: float, df: float) -> float:
    return -TAIL_SCALE * float(special.stdtrit(df, tail))


def continuous_limits(outlook: Outlook, alpha: float, trial_errors: Floats, df: float = TAIL_DF) -> Interval:
    """Student's t, moved on each side towards the quantile of the standardised errors of trial forecasts."""
    factors = np.ones(2)
    if len(trial_errors):
        tail = min(max(alpha / 2, FURTHEST_SEEN), 0.25)
        seen = np.quantile(trial_errors, [tail, 1 - tail]) * [-1, 1] / _quantile(tail, df)
        trust = min(len(trial_errors) / (len(trial_errors) + TRUSTED_FROM), MOST_TRUST)
        factors += trust * (np.clip(seen, NARROWEST, WIDEST) - 1)
    down, up = factors * _quantile(alpha / 2, df)
    return Interval(outlook.center - down * outlook.below, outlook.center + up * outlook.above)


def _moments(outlook: Outlook) -> tuple[Floats, Floats]:
    """The mean, and the variance. That is in proportion to the mean, as it is for a sum of random amounts."""
    mean = np.maximum(outlook.center, 0.05 * outlook.above) + 1e-300
    return mean, outlook.above**2 * mean / mean.mean() + 1e-300


def count_limits(outlook: Outlook, alpha: float, is_binary: bool) -> Interval:
    """Negative binomial quantiles, which are Poisson's where the variance is no more than the mean."""
    mean, variance = _moments(outlook)
    success = np.minimum(mean / variance, 1 - 1e-6)
    size = mean * success / (1 - success)
    lower, upper = (np.ceil(special.nbdtrik(share, size, success)) for share in (alpha / 2, 1 - alpha / 2))
    return Interval(lower, np.minimum(upper, 1.0) if is_binary else upper)


def amount_limits(outlook: Outlook, alpha: float) -> Interval:
    """For amounts that are often zero: from zero to a quantile of the gamma distribution."""
    mean, variance = _moments(outlook)
    return Interval(np.zeros(len(mean)), special.gammainccinv(mean**2 / variance, alpha / 2) * variance / mean)
