"""Johansen's (1991) trace test: how many independent long-run relations hold some series together?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from service.domain.analyses.pairs.overlap import collinear
from service.domain.analyses.significance import PValue, chi_squared_p
from service.domain.gate import Trend
from service.domain.numerics.autoregression import cholesky, lagged_gram, reordered
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import TERMS
from service.errors import Unanswerable

MOST_LAGS = 12  # searched by default: a year of months
# The limit's mean and variance for m common trends, as weights of m², m, 1, [m = 1] and [m = 2] (Doornik, 1998).
# The constant is free and the series drift; a linear trend is confined to the long-run relations.
MOMENTS: dict[Trend, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "none": ((2, -1.00, 0.07, 0.07, 0), (3, -0.33, -0.55, 0, 0)),
    "constant": ((2, 1.05, -1.55, -0.50, -0.23), (3, 1.8, 0, -2.8, -1.1)),
    "linear": ((2, 4.05, 0.50, -0.23, -0.07), (3, 5.7, 3.2, -1.3, -0.5)),
}
# The weights of `drift_excess`. Fitted by benchmarks/surfaces.py.
EXCESS = (2.357, 0.9084, 1.205, 5.41, 0.2908)


class Traces(NamedTuple):
    """Arrays by the rank under test, from 0."""

    eigenvalues: Floats
    statistics: Floats
    drifts: Floats  # the Wald statistic for a drift in the common trends
    lags: int
    rows: int


def _room(count: int, n: int, trend: Trend) -> int:
    """The most lags that leave the error correction model's residuals a covariance to estimate."""
    return (n - 2 - len(TERMS[trend]) - 2 * count) // (count + 1)


def _chosen_lags(steps: Floats, others: Floats, most: int) -> int:
    """By the criterion of Hannan and Quinn (1979), on a common sample."""
    count, rows = len(steps), steps.shape[1] - most
    factor = cholesky(lagged_gram(steps, most, others[:, most:]))
    unexplained = (factor[-count:, len(others) + count * lags :] for lags in range(most + 1))
    sizes = np.linalg.slogdet([part @ part.T for part in unexplained])[1]
    return int((rows * sizes + 2 * math.log(math.log(rows)) * count**2 * np.arange(most + 1)).argmin())


def traces(levels: Floats, trend: Trend, lags: int | None) -> Traces:
    """For series as rows, without gaps. The answer is the same for any invertible combination of them."""
    count, n = levels.shape
    room = _room(count, n, trend)
    if room < 0:
        raise Unanswerable("too_short", f"{n} values are too few for Johansen's test of {count} series. Send more.")
    if lags is not None and lags > room:
        raise Unanswerable("too_many_lags", f"Johansen's test on {n} values can take at most {room} lags.", "/lags")
    steps, free = np.diff(levels), min(len(TERMS[trend]), 1)
    drift = steps.mean(axis=1) if free else np.zeros(count)
    steps -= drift[:, None]
    terms = np.vander(np.linspace(-1, 1, n - 1), len(TERMS[trend]), increasing=True).T
    others = np.vstack((terms, levels[:, :-1]))
    if lags is None:
        lags = _chosen_lags(steps, others, min(MOST_LAGS, n // (5 * count), room))

    # In order: the constant, the lagged steps, what the long-run relations are made of, and the steps.
    held, lagged = free + count * lags, range(len(others), len(others) + count * lags)
    order = [*range(free), *lagged, *range(free, len(others)), *range(lagged.stop, lagged.stop + count)]
    factor, rows = cholesky(reordered(lagged_gram(steps, lags, others[:, lags:]), order)), n - 1 - lags
    if not factor.diagonal().all():
        raise collinear("one is an exact function of time, of the others, or of their past")
    noise, reach = factor[-count:, -count:], factor[-count:, held:-count]
    directions, ratios, _ = np.linalg.svd(np.linalg.solve(noise, reach))
    gains = np.log1p(ratios**2)

    # The intercept that a drift needs is less by what the lagged steps carry forward.
    slopes = linalg.solve_triangular(factor[:held, :held].T, factor[-count:, :held].T)[free:]
    intercepts = directions.T @ np.linalg.solve(noise, drift - np.tile(drift, lags) @ slopes)
    return Traces(
        eigenvalues=-np.expm1(-gains),
        statistics=rows * gains[::-1].cumsum()[::-1],
        drifts=rows**2 * (intercepts**2)[::-1].cumsum()[::-1],
        lags=lags,
        rows=rows,
    )


def limit_moments(trend: Trend, trends: int) -> tuple[float, float]:
    terms = (trends**2, trends, 1, trends == 1, trends == 2)
    mean, variance = (float(np.dot(weights, terms)) for weights in MOMENTS[trend])
    return mean, variance


def drift_excess(trends: int, drift: float, weights: Sequence[float] = EXCESS) -> tuple[float, float]:
    """What a drift too weak to dominate the common trends adds to the limit's mean and variance."""
    base, per_trend, mean_decay, variance, variance_decay = weights
    return (base + per_trend * trends) / (1 + mean_decay * drift), variance / (1 + variance_decay * drift)


def _gamma_p(statistic: float, mean: float, variance: float) -> PValue:
    return chi_squared_p(2 * statistic * mean / variance, 2 * mean * mean / variance)


def p_values(found: Traces, rank: int, trend: Trend) -> tuple[PValue, PValue]:
    """The p-value that allows for the sample, and that of the usual tables.

    With a free constant those tables assume a drift. Without one they give two tied random walks a second relation
    three times in ten. Given the observed drift, the statistic's distribution is the same whatever the true one.
    """
    count, statistic = len(found.statistics), float(found.statistics[rank])
    mean, variance = limit_moments(trend, count - rank)
    asymptotic = _gamma_p(statistic, mean, variance)
    if trend == "constant":
        more_mean, more_variance = drift_excess(count - rank, float(found.drifts[rank]))
        mean, variance = mean + more_mean, variance + more_variance
    free_share = 1 - count * (found.lags + 1) / found.rows  # Reinsel and Ahn (1992)
    return _gamma_p(statistic * free_share, mean, variance), asymptotic
