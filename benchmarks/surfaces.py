"""Fit, by simulation, the constants that give some tests their size.

python -m benchmarks.surfaces adf|whiteness|johansen [--runs 10000]
"""

import argparse
from contextlib import suppress

import numpy as np
from scipy import optimize, stats

from service.domain.analyses import whiteness
from service.domain.analyses.pairs import johansen
from service.domain.analyses.unit_roots import dickey_fuller
from service.errors import Unanswerable

LEVELS = np.array([0.005, 0.01, 0.025, 0.04, 0.05, 0.06, 0.1, 0.2, 0.35, 0.5, 0.7])


def rounded(values):
    return tuple(float(f"{value:.4g}") for value in values)


def adf_designs(trend, chosen):
    for n in (8, 10, 13, 16, 20, 25, 32, 40, 50, 70, 100, 150, 250, 500, 1000):
        room = (n - (4 if trend == "constant" else 5)) // 2
        for lags in [None] if chosen else {min(lags, room, 30) for lags in (0, n // 10, n // 4)}:
            yield n, lags


def t_ratios(walks, trend, lags):
    for walk in walks:
        with suppress(Unanswerable):  # with one degree of freedom, a fit is now and then exact
            yield dickey_fuller.t_ratio(walk, trend, lags, 0.0)[0]


def adf(generator, runs):
    """Map the t-ratio's quantiles on random walks of each length to the asymptotic ones."""
    for trend, chosen in dickey_fuller.WEIGHTS:
        limits = [
            optimize.brentq(lambda x, p, t: dickey_fuller.asymptotic_p(x, t).value - p, -6, 0.5, (level, trend))
            for level in LEVELS
        ]
        terms, misses = [], []
        for n, lags in adf_designs(trend, chosen):
            walks = (generator.standard_normal(n).cumsum() for _ in range(runs if chosen else runs // 2))
            ratios = list(t_ratios(walks, trend, lags))
            for quantile, limit in zip(np.quantile(ratios, LEVELS), limits, strict=True):
                root, row = dickey_fuller.surface(quantile, trend, n, lags)
                terms.append(row)
                misses.append(limit - root)
        weights = np.linalg.lstsq(terms, misses)[0]
        print(f"({trend!r}, {chosen}): {rounded(weights)},  # off by {np.std(misses - np.dot(terms, weights)):.3f}")


def bridge(generator, runs):
    """How far the 5% point of a bridge made of a few waves lies below Kolmogorov's."""
    for lags in (4, 8, whiteness.ROBUST_LAGS):
        tops = np.abs(generator.standard_normal((10 * runs, lags)) @ whiteness.WAVES[:lags]).max(axis=1)
        print(lags, rounded([(stats.kstwobign.isf(0.05) - np.quantile(tops, 0.95)) * lags**0.5]))


def trace(generator, runs):
    """The trace statistic's mean and variance at each observed drift, over those at an overwhelming one."""
    n, drifts, designs, excesses = 300, (0.2, 0.5, 1, 2, 4, 8, 16, 40, 1e4), [], []
    for trends in (1, 2, 3, 5):
        statistics = []
        for steps in generator.standard_normal((runs // 2, trends, n)):
            bridges, direction = (steps - steps.mean(axis=1, keepdims=True)).cumsum(axis=1), np.eye(trends, 1)
            paths = (bridges + direction * np.arange(n) * (drift / n) ** 0.5 for drift in drifts)
            statistics.append([johansen.traces(path, "constant", 0).statistics[0] for path in paths])
        moments = np.array([np.mean(statistics, axis=0), np.var(statistics, axis=0)]).T
        designs += [(trends, drift) for drift in drifts]
        excesses += list(moments - moments[-1])

    def misses(weights):  # a miss in the variance moves the 5% point about a quarter as far
        return ((np.array([johansen.drift_excess(*one, weights) for one in designs]) - excesses) * (1, 0.25)).ravel()

    print(rounded(optimize.least_squares(misses, np.ones(5)).x))


def main():
    fits = {"adf": adf, "whiteness": bridge, "johansen": trace}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fit", choices=fits)
    parser.add_argument("--runs", type=int, default=10_000)
    options = parser.parse_args()
    fits[options.fit](np.random.default_rng(1), options.runs)


if __name__ == "__main__":
    main()
