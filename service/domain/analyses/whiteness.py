"""Is the spectrum flat? The distance of the cumulative periodogram from a straight line (Bartlett, 1955)."""

import math

import numpy as np
from scipy.special import cython_special

from service.domain.analyses.acf import pair_counts
from service.domain.analyses.significance import ClassicalTest, HypothesisTest, PValue, caveat, outcome, robust_outcome
from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel
from service.domain.series.series import Standardized

FINDING = "a spectrum that is not flat"
# The distance is a sum over lags k of autocorrelation * sin(k * angle) / k, so the first few lags all but make it.
ROBUST_LAGS, GAP_LAGS = 16, 200
LAGS = np.arange(1, ROBUST_LAGS + 1)
# Weighted by independent standard normals, these waves add up to a Brownian bridge.
WAVES = math.sqrt(2) / math.pi * np.sin(np.outer(LAGS, np.linspace(0, math.pi, 8 * ROBUST_LAGS + 1))) / LAGS[:, None]
# The top of a bridge made of K waves falls short by this over the root of K. Fitted by benchmarks/surfaces.py.
SHORTFALL = 0.57


def _kolmogorov_p(scaled: float) -> PValue:
    tail = cython_special.kolmogorov(scaled)
    return PValue.from_log(math.log(tail) if tail > 1e-200 else math.log(2) - 2 * scaled**2)


@kernel(VECTOR, INT)
def _distance(power: Floats, length: int) -> float:
    """Kolmogorov's distance, from the steps of the empirical distribution on both sides of the line."""
    count, total = (length - 1) / 2, power.sum()
    if length % 2 == 0:  # the last ordinate has half the degrees of freedom, and so half the weight, of the others
        total -= power[-1] / 2
    cumulative = widest = 0.0
    for j in range(len(power) - 1):  # the curve ends on the line
        cumulative += power[j]
        widest = max(widest, abs(cumulative / total - (j + 1) / count))
    return widest + 0.5 / count


def _ordinates(standard: Standardized) -> float:
    """How many independent ordinates there are in effect. With gaps, the pairs observed at each lag decide."""
    length = len(standard.z)
    count = (length - 1) / 2
    if standard.observed is None:
        return count
    lags = np.arange(1, min(length, GAP_LAGS))
    pairs = pair_counts(standard, len(lags))[1:]
    without_gaps = ((length - lags) / length**2 / lags**2).sum()
    return float(count * without_gaps / max((pairs / lags**2).sum() / standard.n**2, 1 / length**2))


def _robust(standard: Standardized, alpha: float) -> tuple[HypothesisTest, float]:
    """The test with each autocorrelation over its own robust error (Deo, 2000), and the variance inflation."""
    lags = min(ROBUST_LAGS, standard.n // 2)
    sums, squares = cross_products(standard.z, standard.z, lags)[:, 1:]
    scores = sums / np.sqrt(np.maximum(squares, 1e-300))
    top = float(np.abs(scores @ WAVES[:lags]).max()) + SHORTFALL / math.sqrt(lags)
    null = "The series is uncorrelated, so its spectrum is flat."
    test = HypothesisTest(*robust_outcome(top * math.sqrt(2 / standard.n), _kolmogorov_p(top), alpha, null, FINDING))
    pairs = standard.n if standard.observed is None else max(float(pair_counts(standard, 1)[1]), 1.0)
    return test, float(squares[0] / (pairs + 2 * sums[0] ** 2 / pairs))


def whiteness(standard: Standardized, power: Floats, alpha: float) -> ClassicalTest:
    """The test, for the periodogram `power` of a series."""
    statistic, root = _distance(power, len(standard.z)), math.sqrt(max(_ordinates(standard) - 1, 1))
    p = _kolmogorov_p(statistic * (root + 0.12 + 0.11 / root))  # Stephens (1970)
    robust, inflation = _robust(standard, alpha)
    null = "The series is white noise, so its spectrum is flat."
    return ClassicalTest(*outcome(statistic, p, alpha, null, FINDING, caveat(p, robust, inflation)), robust=robust)
