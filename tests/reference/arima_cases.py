"""Seeded series that are hard to fit, R's `arima` on them, and a dense likelihood to settle disagreements.

Run as a module to rewrite arima.json.
"""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg, signal
from statsmodels.tsa.arima_process import arma_acovf

from service.domain.modelling.fitting.fit import fit
from service.domain.series.series import Series

HERE = Path(__file__).parent
LONGEST_DENSE = 3000  # beyond this the matrix is too large, and R is taken at its word
PROCESSES = [
    ([], []),
    ([0.5], []),
    ([-0.7], []),
    ([0.98], []),
    ([0.999], []),
    ([], [0.6]),
    ([], [-0.95]),
    ([], [1.5, 1]),
    ([0.7], [0.4]),
    ([0.9], [-0.8]),
    ([1.5, -0.9], []),
    ([0.5, -0.3], [0.4, 0.3]),
]
ORDERS = [(1, 0), (0, 1), (1, 1), (1, 1), (2, 1), (1, 2), (2, 2), (2, 2), (0, 3), (3, 1), (3, 2), (3, 3)]
SEASONAL_ORDERS = [(0, 1, 1), (0, 1, 1), (1, 1, 0), (1, 1, 1), (1, 0, 0), (1, 0, 1), (0, 0, 1), (2, 1, 0), (0, 1, 2)]


class Case(NamedTuple):
    values: np.ndarray
    order: tuple
    trend: str
    seasonal_order: tuple = (0, 0, 0)
    period: int = 1

    def fitted(self, **options):
        series = Series(self.values, given_periods=(self.period,) if any(self.seasonal_order) else ())
        return fit(series, self.order, self.trend, seasonal_order=self.seasonal_order, **options)


def cases(seed=0, count=300, lengths=(20, 30, 60, 100, 200, 500)):
    """Orders are drawn apart from the processes, so most are overfitted or wrong. RandomState's stream is frozen."""
    random = np.random.RandomState(seed)
    for _ in range(count):
        (ar, ma), (p, q) = PROCESSES[random.randint(len(PROCESSES))], ORDERS[random.randint(len(ORDERS))]
        n, d = int(random.choice(lengths)), int(random.rand() < 0.25)
        values = signal.lfilter([1, *ma], [1, *-np.array(ar)], random.randn(n + 100))[100:]
        values = values.cumsum() if d and random.rand() < 0.8 else values
        if random.rand() < 0.2:
            values[1:-1][random.rand(n - 2) < 0.1] = np.nan
        trend = random.choice(["none", "constant"] if d else ["none", "constant", "constant", "constant", "linear"])
        yield Case(values, (p, d, q), str(trend))


def seasonal_cases(series, seed=0):
    """An order at random for each pair of values and period; every second series loses a tenth of its values."""
    random = np.random.RandomState(seed)
    for number, (whole, period) in enumerate(series):
        values = np.array(whole, dtype=float)
        if number % 2:
            values[1:-1][random.rand(len(values) - 2) < 0.1] = np.nan
        p, q = [(0, 1), (0, 1), (0, 0), *ORDERS[:8]][random.randint(11)]
        d, seasonal = int(random.rand() < 0.6), SEASONAL_ORDERS[random.randint(len(SEASONAL_ORDERS))]
        yield Case(values, (p, d, q), "none" if d + seasonal[1] else "constant", seasonal, period)


def ask_r(chosen):
    """For each case, the fits by CSS-ML and by ML that did not fail."""
    body = [case._asdict() | {"values": [None if v != v else v for v in case.values.tolist()]} for case in chosen]
    command = ["Rscript", str(HERE / "arima.R")]
    return json.loads(
        subprocess.run(command, input=json.dumps(body), text=True, capture_output=True, check=True).stdout
    )


def polynomial(coefficients, period=1):
    """1 + c[1] z^period + …"""
    spread = np.zeros(len(coefficients) * period + 1)
    spread[::period] = [1, *coefficients]
    return spread


def dense_log_likelihood(case, coefficients):
    """From the full covariance matrix of the values observed, with the best trend.

    It is given the earliest values that fix the start. `coefficients` are the AR, MA, seasonal AR and seasonal MA ones.
    """
    values, (p, d, q), trend, (P, D, Q), period = case
    ar, ma, sar, sma = np.split(np.array(coefficients[: p + q + P + Q], dtype=float), np.cumsum([p, q, P]))
    ar, ma = (
        np.convolve(polynomial(-ar), polynomial(-sar, period)),
        np.convolve(polynomial(ma), polynomial(sma, period)),
    )
    differencing = np.ones(1)
    for lag in [1] * d + [period] * D:
        differencing = np.convolve(differencing, polynomial([-1], lag))
    n, seen = len(values), np.flatnonzero(~np.isnan(values))
    summing = signal.lfilter([1], differencing, np.eye(n), axis=0)
    covariance = summing @ linalg.toeplitz(arma_acovf(ar, ma, n)) @ summing.T
    design = summing @ np.vander(np.arange(n), {"none": 0, "constant": 1, "linear": 2}[trend], increasing=True)
    free, given = summing[seen, : len(differencing) - 1], []
    for row in range(len(seen) if free.size else 0):
        if len(given) < free.shape[1] and np.linalg.matrix_rank(free[[*given, row]]) > len(given):
            given.append(row)
    contrast = np.eye(len(seen))
    contrast[:, given] -= free @ np.linalg.pinv(free[given])
    contrast = np.delete(contrast, given, axis=0)
    root = np.linalg.cholesky(contrast @ covariance[np.ix_(seen, seen)] @ contrast.T)
    white = linalg.solve_triangular(root, contrast @ np.column_stack((design[seen], values[seen])), lower=True)
    rest = white[:, -1] - white[:, :-1] @ np.linalg.lstsq(white[:, :-1], white[:, -1])[0]
    return -len(rest) / 2 * (np.log(2 * np.pi * np.mean(rest**2)) + 1) - np.log(root.diagonal()).sum()


def exact_best(case, fits, reached, always=False):
    """R's best log likelihood. Where R claims more than `reached`, or `always`, its own estimates are scored exactly.

    R leaves out of its likelihood any value whose variance is above 10,000 sigma^2, which flatters a near-unit root.
    """
    scores = [-np.inf]
    for one in fits:
        score = one["log_likelihood"]
        if (always or score > reached + 0.01) and len(case.values) <= LONGEST_DENSE:
            try:
                score = dense_log_likelihood(case, one["arma"])
            except (ValueError, np.linalg.LinAlgError):  # R's estimate is not stationary
                continue
        scores.append(score)
    return max(scores)


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(fits) for fits in ask_r(list(cases())))
    (HERE / "arima.json").write_text(f"[\n{lines}\n]\n")
