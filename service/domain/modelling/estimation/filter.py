"""The exact Gaussian likelihood of a regression with ARIMA errors, for a pack of points at a time.

The Kalman filter runs on the state x of w(t) = x[0] + e(t), x'[i] = x[i+1] + ar[i] w(t) + ma[i] e(t), whose error
covariance dies away between gaps; from then on a step is the plain ARMA recursion. `w` is the differenced series
with any placeholder at gaps. A gap adds the placeholder's unknown error to the state, through the AR polynomial
times the differencing polynomial, so the placeholder cancels and the change across the gap still counts.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from service.domain.modelling.estimation.polynomials import SHAPE, expand
from service.domain.numerics.kernels import BOOL, FLOAT, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, Floats, kernel
from service.domain.numerics.packs import (
    PACK,
    aligned_zeros,
    any_above,
    element,
    inlined,
    leave_loops_to_caller,
    load,
    local_zeros,
    log,
    spread,
    sqrt,
    store,
)
from service.domain.processes.structure import ArmaShape

GapMask = NDArray[np.bool_]
GAPS = numba.types.Array(BOOL, 1, "C", readonly=True)

# A state variance, in innovation variances, that counts as zero. Points in two packs may settle at different steps,
# and that must not show in a finite difference between them.
SETTLED = 1e-13
EXACT_FIT = 1e-26  # the least residual variance, for values of variance 1
# Added to every value. The state of a column of zeros would otherwise decay through the slow subnormal numbers.
NOT_QUITE_ZERO = 1e-100


SampleFields = tuple[Floats, GapMask, Floats, int, int]


class Sample(NamedTuple):
    """What the filter runs over."""

    columns: Floats  # a row for each regressor, then the response, all differenced
    gaps: GapMask
    differencing: Floats  # c in 1 - c[1] z - …; empty without gaps, when only the differences matter
    n: int  # the steps that count in the likelihood
    unknown_starts: int  # the first rows stand for missing start-up values, and are integrated out

    @property
    def fields(self) -> SampleFields:
        """As a kernel takes it: numba is slow to tell the type of a named tuple."""
        return self[:]


SAMPLE = numba.types.Tuple((MATRIX, GAPS, VECTOR, INT, INT))
_MODEL = numba.types.UniTuple(OUT_MATRIX, 4)
_RECORD = numba.types.Tuple((MATRIX, OUT_MATRIX, OUT_VECTOR))
_Model = tuple[Floats, Floats, Floats, Floats]
_Record = tuple[Floats, Floats, Floats]
# The largest state and number of columns that have a compiled copy of their own. They take 56 of the `LOCAL_ROWS`.
UNROLLED_SIZE, UNROLLED_COUNT = 4, 3


@inlined(INT, INT, BOOL, OUT_MATRIX, _MODEL, SAMPLE, _RECORD, OUT_MATRIX)
def _sweep(
    size: int,
    count: int,
    recording: bool,
    work: Floats,
    model: _Model,
    sample: SampleFields,
    record: _Record,
    sums: Floats,
) -> None:
    """The filter's steps. `work` starts as zeros. `sums` receives the cross-products, then the log variances."""
    leave_loops_to_caller()
    ar, ma, integrated, stationary = model
    mix, errors, variances = record
    (columns, gaps, _, _, _), width = sample, size + 1
    gram = width * width  # where each part of `work` starts, after the state's covariance
    gain = gram + count * count
    innovation = gain + size
    state = innovation + count
    for i in range(size):
        for j in range(i, size):
            store(work, i * width + j, load(stationary, i * width + j))
    settled = False
    variance = precision = product = spread(1.0)
    for t in range(len(gaps)):
        is_gap = gaps[t]
        if not settled or is_gap:
            trace = variance = load(work, 0) + 1.0
            precision = 1.0 / variance
            for i in range(size):
                store(work, gain + i, load(work, i + 1) + load(ma, i))
            for i in range(size):
                own, scaled = load(ma, i), load(work, gain + i) * precision
                for j in range(i, size):
                    rest = load(work, (i + 1) * width + j + 1) + own * load(ma, j)
                    store(work, i * width + j, rest - scaled * load(work, gain + j))
                store(work, gain + i, scaled)
                trace = trace + load(work, i * width + i)
            settled = not is_gap and not any_above(trace, 1 + SETTLED)
            if is_gap:
                for i in range(size):
                    shared = (load(integrated, i) + load(work, gain + i)) * variance
                    for j in range(i, size):
                        unknown = shared * (load(integrated, j) + load(work, gain + j))
                        store(work, i * width + j, load(work, i * width + j) + unknown)
                for i in range(size):
                    store(work, gain + i, 0.0 - load(integrated, i))
            else:
                product = product * variance
                if any_above(product, 1e200):
                    store(sums, count * count, load(sums, count * count) + log(product))
                    product = spread(1.0)
        for c in range(count):
            value, at = spread(columns[c, t] + NOT_QUITE_ZERO), state + c * width
            if recording:
                value = spread(NOT_QUITE_ZERO)
                for row in range(len(columns)):
                    value = value + load(mix, row) * columns[row, t]
            error = value - load(work, at)
            store(work, innovation + c, error)
            for i in range(size):
                store(work, at + i, load(work, at + i + 1) + load(ar, i) * value + load(work, gain + i) * error)
            if recording:
                store(errors, t, error if settled or is_gap else error * sqrt(precision))
                variances[t] = element(variance, 0)
            elif not is_gap:
                error = error * precision
                for j in range(c + 1):
                    at = gram + j * count + c
                    store(work, at, load(work, at) + error * load(work, innovation + j))
    for i in range(count * count):
        store(sums, i, load(work, gram + i))
    store(sums, count * count, load(sums, count * count) + log(product))


@inlined(INT, INT, _MODEL, SAMPLE, _RECORD, OUT_MATRIX)
def _sweep_unrolled(size: int, count: int, model: _Model, sample: SampleFields, record: _Record, sums: Floats) -> None:
    """With both sizes constants, the compiler unrolls the short loops and keeps the whole state in registers."""
    leave_loops_to_caller()
    if count == 1:
        _sweep(size, 1, False, local_zeros(), model, sample, record, sums)
    elif count == 2:
        _sweep(size, 2, False, local_zeros(), model, sample, record, sums)
    else:
        _sweep(size, 3, False, local_zeros(), model, sample, record, sums)


@kernel(MATRIX, SHAPE, SAMPLE, MATRIX, OUT_MATRIX, OUT_VECTOR)
def run_filter(
    points: Floats, shape: ArmaShape, sample: SampleFields, mix: Floats, errors: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """In packs: the upper cross-products of the columns' scaled innovations, and the sum of their log variances.

    If `errors` has rows, one series is filtered instead: the columns, weighted by the packs of `mix`. `errors` receives
    its innovations: scaled where observed, and the placeholder less its prediction at a gap. `variances` receives
    their variances at the first point.
    """
    p, q, seasonal_p, seasonal_q, period = shape
    (columns, _, differencing, _, _), recording = sample, len(errors) > 0
    size = max(p + seasonal_p * period + len(differencing), q + seasonal_q * period, 1)
    count = 1 if recording else len(columns)
    ar, ma, covariance = expand(points, shape, size)
    integrated = ar.copy()
    for j in range(len(differencing)):
        store(integrated, j, load(integrated, j) + differencing[j])
        for i in range(size - j - 1):
            store(integrated, i + j + 1, load(integrated, i + j + 1) - differencing[j] * load(ar, i))

    sums = np.zeros((count * count + 1, PACK))
    shared = (ar, ma, integrated, covariance), sample, (mix, errors, variances), sums
    rows = len(covariance) + size + count * (count + size + 2)
    if recording:
        _sweep(size, 1, True, aligned_zeros(rows), *shared)
    elif size > UNROLLED_SIZE or count > UNROLLED_COUNT:
        _sweep(size, count, False, aligned_zeros(rows), *shared)
    elif size == 1:
        _sweep_unrolled(1, count, *shared)
    elif size == 2:
        _sweep_unrolled(2, count, *shared)
    elif size == 3:
        _sweep_unrolled(3, count, *shared)
    else:
        _sweep_unrolled(4, count, *shared)
    return sums[:-1], sums[-1]


@kernel(OUT_MATRIX, VECTOR, SAMPLE, OUT_VECTOR)
def concentrate(gram: Floats, log_variances: Floats, sample: SampleFields, losses: Floats) -> None:
    """Set `losses` to minus the log likelihood of the last column, at the best sigma and coefficients of the others.

    `gram` is left as Gaussian elimination leaves it. A loss that cannot be computed is infinite.
    """
    columns, _, _, n, unknown_starts = sample
    count = len(columns)
    for k in range(count - 1):
        for i in range(k + 1, count):
            ratio = load(gram, k * count + i) / load(gram, k * count + k)
            for j in range(i, count):
                store(gram, i * count + j, load(gram, i * count + j) - ratio * load(gram, k * count + j))
    for i in range(min(len(losses), PACK)):
        variance = gram[len(gram) - 1, i] / n + EXACT_FIT
        twice = n * (np.log(2 * np.pi * variance) + 1) + log_variances[i]
        for k in range(unknown_starts):
            twice += np.log(gram[k * count + k, i])
        # No innovation has a variance below 1, so a negative sum is rounding that has taken over.
        losses[i] = twice / 2 if abs(twice) < np.inf and log_variances[i] > -1e-6 else np.inf


@kernel(MATRIX, SHAPE, SAMPLE)
def profile(points: Floats, shape: ArmaShape, sample: SampleFields) -> tuple[Floats, Floats]:
    """Filter and `concentrate`. For each point, the loss and the triangle of eliminated cross-products."""
    count, nothing = len(sample[0]), np.empty((0, PACK))
    losses, triangles = np.empty(len(points)), np.empty((len(points), count, count))
    for first in range(0, len(points), PACK):
        gram, log_variances = run_filter(points[first : first + PACK], shape, sample, nothing, nothing, losses)
        concentrate(gram, log_variances, sample, losses[first:])
        for k in range(min(len(points) - first, PACK)):
            for i in range(count):
                for j in range(count):
                    triangles[first + k, i, j] = gram[i * count + j, k]
    return losses, triangles


@kernel(FLOAT[:, :, ::1])
def back_substitute(triangles: Floats) -> Floats:
    """The coefficients of the last column on the others, from each triangle of `profile`."""
    last = triangles.shape[1] - 1
    solved = np.empty((len(triangles), last))
    for k in range(len(triangles)):
        for i in range(last - 1, -1, -1):
            rest = triangles[k, i, last]
            for j in range(i + 1, last):
                rest -= triangles[k, i, j] * solved[k, j]
            solved[k, i] = rest / triangles[k, i, i]
    return solved
