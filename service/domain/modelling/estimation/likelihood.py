"""The exact Gaussian likelihood of a regression with ARIMA errors, at `LANES` points at a time.

A point holds the partial autocorrelations of the AR polynomial through tanh, then those of the MA polynomial through
sin. So every point is stationary and invertible, and an MA root can reach the unit circle, where maxima often lie.

The Kalman filter runs on the state x of w(t) = x[0] + e(t), x'[i] = x[i+1] + ar[i] w(t) + ma[i] e(t), whose error
covariance dies away between gaps; from then on a step is the plain ARMA recursion. `w` is the differenced series
with any placeholder at gaps. A gap adds the placeholder's unknown error to the state, through the AR polynomial
times (1 - B)^d, so the placeholder cancels and the change across the gap still counts.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import BOOL, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, Floats, kernel
from service.domain.numerics.lanes import LANES, any_above, lane, load, spread, store

# What a step is. STARTUP is observed, but only fixes the initial slope of a twice-integrated series.
OBSERVED, GAP, STARTUP = 0, 1, 2
Pattern = NDArray[np.uint8]
PATTERN = numba.types.Array(numba.uint8, 1, "C", readonly=True)

SETTLED = 1e-9  # a state variance, in innovation variances, that counts as zero
DIFFUSE = 1e7  # the variance of a start-up value about which nothing is known
MAX_VARIANCE = 1e12  # of the AR part; beyond it the initial covariance is lost to rounding
EXACT_FIT = 1e-26  # the least residual variance, for values of variance 1


@kernel(MATRIX, INT, INT, OUT_MATRIX, OUT_MATRIX)
def _levinson(partials: Floats, first: int, order: int, coefficients: Floats, covariances: Floats) -> None:
    """From partial autocorrelations to an AR polynomial, and its autocovariances for unit innovations."""
    variance = spread(1.0)
    for k in range(order):
        partial = load(partials, first + k)
        variance = variance / ((1.0 - partial) * (1.0 + partial))
    store(covariances, 0, variance)
    for k in range(len(covariances) - 1):
        if k < order:
            partial = load(partials, first + k)
            for j in range((k + 1) // 2):
                low, high = load(coefficients, j), load(coefficients, k - 1 - j)
                store(coefficients, j, low - partial * high)
                store(coefficients, k - 1 - j, high - partial * low)
            store(coefficients, k, partial)
        total = spread(0.0)
        for j in range(min(k + 1, order)):
            total = total + load(coefficients, j) * load(covariances, k - j)
        store(covariances, k + 1, total)


@kernel(MATRIX, INT, INT)
def expand(points: Floats, p: int, size: int) -> tuple[Floats, Floats, Floats]:
    """In lanes: the AR and MA coefficients padded to `size`, and the stationary covariance of the state.

    Spare lanes repeat the last point. The covariance is NaN where the AR part is too near a unit root.
    """
    q, width = points.shape[1] - p, size + 1
    work = np.zeros((8 * width + width * width, LANES))
    ar, ma, weights, moments = work[:width], work[width : 2 * width], work[2 * width :], work[3 * width :]
    partials, pure, covariance = work[4 * width :], work[6 * width : 6 * width + p + q + 1], work[8 * width :]
    for i in range(LANES):
        for j in range(p + q):
            value = points[min(i, len(points) - 1), j]
            partials[j, i] = math.tanh(value) if j < p else math.sin(value)
    _levinson(partials, p, q, ma, pure)
    _levinson(partials, 0, p, ar, pure)
    for i in range(LANES):
        if not pure[0, i] < MAX_VARIANCE:
            pure[0, i] = np.nan
    store(weights, 0, 1.0)
    for j in range(q):
        store(ma, j, 0.0 - load(ma, j))
        store(weights, j + 1, load(ma, j))
    for lag in range(max(p, 1)):
        total = spread(0.0)
        for i in range(q + 1):
            for j in range(q + 1):
                total = total + load(weights, i) * load(weights, j) * load(pure, abs(lag + i - j))
        store(moments, lag, total)
    for i in range(1, q):  # the MA weights become the impulse response
        for j in range(i):
            store(weights, i, load(weights, i) + load(ar, j) * load(weights, i - 1 - j))
    shared = partials  # the covariance of w(t) with x[i+1] + ma[i] e(t)
    for i in range(size - 1, -1, -1):
        total = spread(0.0)
        for j in range(i, size):
            total = total + load(ar, j + 1) * load(moments, j + 1 - i) + load(ma, j) * load(weights, j - i)
        store(shared, i, total)
        for j in range(i, size):
            rest = load(covariance, (i + 1) * width + j + 1) + load(ma, i) * load(ma, j) + total * load(ar, j)
            store(covariance, i * width + j, rest + load(ar, i) * (load(ar, j) * load(moments, 0) + load(shared, j)))
    return ar, ma, covariance


@kernel(OUT_MATRIX, OUT_VECTOR)
def _add_logs(product: Floats, totals: Floats) -> None:
    for i in range(LANES):
        totals[i] += np.log(product[0, i])


_MODEL = numba.types.UniTuple(OUT_MATRIX, 4)
_RECORD = numba.types.Tuple((MATRIX, OUT_MATRIX, OUT_VECTOR))


@numba.njit(  # type: ignore[untyped-decorator]
    [(INT, INT, BOOL, _MODEL, MATRIX, PATTERN, _RECORD, OUT_MATRIX, OUT_VECTOR)],
    cache=True,
    forceinline=True,
    error_model="numpy",
)
def _sweep(
    size: int,
    count: int,
    recording: bool,
    model: tuple[Floats, Floats, Floats, Floats],
    columns: Floats,
    pattern: Pattern,
    record: tuple[Floats, Floats, Floats],
    work: Floats,
    log_variances: Floats,
) -> None:
    """The filter's steps. It is inlined, so that where the sizes are constants its short loops are unrolled."""
    (ar, ma, integrated, covariance), (mix, errors, variances), width = model, record, size + 1
    gram = 1  # where each part of `work` starts; its first row passes the product of the variances to `_add_logs`
    gain = gram + count * count
    innovation = gain + size
    state = innovation + count
    settled = False
    variance = precision = product = spread(1.0)
    for t in range(len(pattern)):
        kind = pattern[t]
        if not settled or kind == GAP:
            trace = variance = load(covariance, 0) + 1.0
            precision = 1.0 / variance
            for i in range(size):
                store(work, gain + i, (load(covariance, i + 1) + load(ma, i)) * precision)
            for i in range(size):
                own, shared = load(ma, i), load(work, gain + i) * variance
                for j in range(i, size):
                    rest = load(covariance, (i + 1) * width + j + 1) + own * load(ma, j)
                    store(covariance, i * width + j, rest - shared * load(work, gain + j))
                trace = trace + load(covariance, i * width + i)
            settled = kind != GAP and not any_above(trace, 1 + SETTLED)
            if kind == OBSERVED:
                product = product * variance
                if any_above(product, 1e200):
                    store(work, 0, product)
                    _add_logs(work, log_variances)
                    product = spread(1.0)
            elif kind == GAP:
                for i in range(size):
                    shared = (load(integrated, i) + load(work, gain + i)) * variance
                    for j in range(i, size):
                        unknown = shared * (load(integrated, j) + load(work, gain + j))
                        store(covariance, i * width + j, load(covariance, i * width + j) + unknown)
                for i in range(size):
                    store(work, gain + i, 0.0 - load(integrated, i))
        for c in range(count):
            value, at = columns[c, t], state + c * width
            error = value - load(work, at)
            store(work, innovation + c, error)
            for i in range(size):
                store(work, at + i, load(work, at + i + 1) + load(ar, i) * value + load(work, gain + i) * error)
            if kind == OBSERVED:
                error = error * precision
                for j in range(c + 1):
                    at = gram + j * count + c
                    store(work, at, load(work, at) + error * load(work, innovation + j))
        if recording:
            error = spread(0.0)
            for c in range(count):
                error = error + load(mix, c) * load(work, innovation + c)
            for i in range(errors.shape[1]):
                errors[t, i] = lane(error, i) * (1.0 if settled or kind == GAP else np.sqrt(lane(precision, i)))
            variances[t] = lane(variance, 0)
    store(work, 0, product)
    _add_logs(work, log_variances)


@kernel(MATRIX, INT, INT, MATRIX, PATTERN, MATRIX, OUT_MATRIX, OUT_VECTOR)
def run_filter(
    points: Floats, p: int, d: int, columns: Floats, pattern: Pattern, mix: Floats, errors: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """In lanes: the upper cross-products of the columns' scaled innovations, and the sum of their log variances.

    If `errors` has rows, they receive the innovations of the columns combined by the lanes of `mix`: scaled where
    observed, and the placeholder less its prediction at a gap. `variances` then receives those of the first lane.
    """
    size, count = max(p + d, points.shape[1] - p, 1), len(columns)
    width = size + 1
    ar, ma, covariance = expand(points, p, size)
    integrated, work = np.zeros((size, LANES)), np.zeros((width + count * (count + 1 + width), LANES))
    for i in range(size):
        store(integrated, i, load(ar, i))
    for _ in range(d):
        for i in range(size - 1, -1, -1):
            store(integrated, i, load(integrated, i) - (load(integrated, i - 1) if i else spread(-1.0)))
    first = 0
    while first < len(pattern) - 1 and pattern[first] == GAP:
        first += 1
    if pattern[first] == STARTUP:
        for i in range(size):
            for j in range(i, size):
                unknown = DIFFUSE * (load(integrated, i) - load(ar, i)) * (load(integrated, j) - load(ar, j))
                store(covariance, i * width + j, load(covariance, i * width + j) + unknown)

    log_variances, recording = np.zeros(LANES), len(errors) > 0
    shared = (ar, ma, integrated, covariance), columns, pattern, (mix, errors, variances), work, log_variances
    if recording or size > 3 or count > 2:
        _sweep(size, count, recording, *shared)
    elif size == 1:
        _sweep(1, 2, False, *shared) if count == 2 else _sweep(1, 1, False, *shared)
    elif size == 2:
        _sweep(2, 2, False, *shared) if count == 2 else _sweep(2, 1, False, *shared)
    else:
        _sweep(3, 2, False, *shared) if count == 2 else _sweep(3, 1, False, *shared)
    return work[1 : 1 + count * count], log_variances


@kernel(MATRIX, INT, INT, MATRIX, PATTERN, INT, OUT_VECTOR)
def profile(points: Floats, p: int, d: int, columns: Floats, pattern: Pattern, n: int, losses: Floats) -> Floats:
    """Set `losses` to minus the log likelihood of the last column, at the best sigma and coefficients of the others.

    Returns their cross-products after Gaussian elimination, in lanes. A loss that cannot be computed is infinite.
    """
    nothing = np.empty((0, LANES))
    gram, log_variances = run_filter(points, p, d, columns, pattern, nothing, nothing, losses)
    count = len(columns)
    for k in range(count - 1):
        for i in range(k + 1, count):
            ratio = load(gram, k * count + i) / load(gram, k * count + k)
            for j in range(i, count):
                store(gram, i * count + j, load(gram, i * count + j) - ratio * load(gram, k * count + j))
    for i in range(len(points)):
        variance = gram[len(gram) - 1, i] / n + EXACT_FIT
        loss = (n * (np.log(2 * np.pi * variance) + 1) + log_variances[i]) / 2
        # No innovation has a variance below 1, so a negative sum is rounding that has taken over.
        losses[i] = loss if abs(loss) < np.inf and log_variances[i] > -1e-6 else np.inf
    return gram
