"""Seeded series that are hard to fit, R's `arima` on them, and a dense likelihood to settle disagreements.

Run as a module to rewrite arima.json.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
from scipy import linalg, signal
from statsmodels.tsa.arima_process import arma_acovf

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
        yield values, (p, d, q), str(trend)


def ask_r(chosen):
    """For each case, the fits by CSS-ML and by ML that did not fail."""
    body = [{"values": [None if v != v else v for v in y.tolist()], "order": o, "trend": t} for y, o, t in chosen]
    command = ["Rscript", str(HERE / "arima.R")]
    return json.loads(
        subprocess.run(command, input=json.dumps(body), text=True, capture_output=True, check=True).stdout
    )


def dense_log_likelihood(values, ar, d, ma, trend):
    """From the full covariance matrix of the values observed, given the first d of them, with the best trend."""
    n, seen = len(values), np.flatnonzero(~np.isnan(values))
    covariance = linalg.toeplitz(arma_acovf([1, *-np.array(ar)], [1, *ma], n))
    design = np.vander(np.arange(n), {"none": 0, "constant": 1, "linear": 2}[trend], increasing=True).astype(float)
    for _ in range(d):
        covariance, design = covariance.cumsum(0).cumsum(1), design.cumsum(0)
    free = np.vander(seen, d).astype(float)
    contrast = np.hstack((-free[d:] @ np.linalg.inv(free[:d]), np.eye(len(seen) - d)))
    root = np.linalg.cholesky(contrast @ covariance[np.ix_(seen, seen)] @ contrast.T)
    white = linalg.solve_triangular(root, contrast @ np.column_stack((design[seen], values[seen])), lower=True)
    rest = white[:, -1] - white[:, :-1] @ np.linalg.lstsq(white[:, :-1], white[:, -1])[0]
    return -len(rest) / 2 * (np.log(2 * np.pi * np.mean(rest**2)) + 1) - np.log(root.diagonal()).sum()


def exact_best(case, fits, reached):
    """R's best log likelihood. Where R claims more than `reached`, its own estimates are scored exactly.

    R leaves out of its likelihood any value whose variance is above 10,000 sigma^2, which flatters a near-unit root.
    """
    (values, (p, d, _), trend), scores = case, [-np.inf]
    for fit in fits:
        score = fit["log_likelihood"]
        if score > reached + 0.01 and len(values) <= LONGEST_DENSE:
            try:
                score = dense_log_likelihood(values, fit["arma"][:p], d, fit["arma"][p:], trend)
            except (ValueError, np.linalg.LinAlgError):  # R's estimate is not stationary
                continue
        scores.append(score)
    return max(scores)


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(fits) for fits in ask_r(list(cases())))
    (HERE / "arima.json").write_text(f"[\n{lines}\n]\n")
