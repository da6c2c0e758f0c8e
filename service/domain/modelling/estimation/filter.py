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
from service.domain.modelling.structure import Shape
from service.domain.numerics.kernels import BOOL, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, Floats, kernel
from service.domain.numerics.packs import PACK, any_above, element, load, spread, store

Gaps = NDArray[np.bool_]
GAPS = numba.types.Array(BOOL, 1, "C", readonly=True)

SETTLED = 1e-9  # a state variance, in innovation variances, that counts as zero
EXACT_FIT = 1e-26  # the least residual variance, for values of variance 1
# Added to every value. The state of a column of zeros would otherwise decay through the slow subnormal numbers.
NOT_QUITE_ZERO = 1e-100


SampleFields = tuple[Floats, Gaps, Floats, int, int]


class Sample(NamedTuple):
    """What the filter runs over."""

    columns: Floats  # a row for each regressor, then the response, all differenced
    gaps: Gaps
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


@kernel(OUT_MATRIX, OUT_VECTOR)
def _add_logs(product: Floats, totals: Floats) -> None:
    for i in range(PACK):
        totals[i] += np.log(product[0, i])


@numba.njit(  # type: ignore[untyped-decorator]
    [(INT, INT, BOOL, _MODEL, SAMPLE, _RECORD, OUT_MATRIX, OUT_VECTOR)],
    cache=True,
    forceinline=True,
    error_model="numpy",
)
def _sweep(
    size: int,
    count: int,
    recording: bool,
    model: tuple[Floats, Floats, Floats, Floats],
    sample: SampleFields,
    record: tuple[Floats, Floats, Floats],
    work: Floats,
    log_variances: Floats,
) -> None:
    """The filter's steps. It is inlined, so that where the sizes are constants its short loops are unrolled."""
    ar, ma, integrated, covariance = model
    mix, errors, variances = record
    (columns, gaps, _, _, _), width = sample, size + 1
    gram = 1  # where each part of `work` starts; its first row passes the product of the variances to `_add_logs`
    gain = gram + count * count
    innovation = gain + size
    state = innovation + count
    settled = False
    variance = precision = product = spread(1.0)
    for t in range(len(gaps)):
        is_gap = gaps[t]
        if not settled or is_gap:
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
            settled = not is_gap and not any_above(trace, 1 + SETTLED)
            if is_gap:
                for i in range(size):
                    shared = (load(integrated, i) + load(work, gain + i)) * variance
                    for j in range(i, size):
                        unknown = shared * (load(integrated, j) + load(work, gain + j))
                        store(covariance, i * width + j, load(covariance, i * width + j) + unknown)
                for i in range(size):
                    store(work, gain + i, 0.0 - load(integrated, i))
            else:
                product = product * variance
                if any_above(product, 1e200):
                    store(work, 0, product)
                    _add_logs(work, log_variances)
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
                store(errors, t, error)
                variances[t] = element(variance, 0)
                for i in range(0 if settled or is_gap else PACK):
                    errors[t, i] *= np.sqrt(element(precision, i))
            elif not is_gap:
                error = error * precision
                for j in range(c + 1):
                    at = gram + j * count + c
                    store(work, at, load(work, at) + error * load(work, innovation + j))
    store(work, 0, product)
    _add_logs(work, log_variances)


@kernel(MATRIX, SHAPE, SAMPLE, MATRIX, OUT_MATRIX, OUT_VECTOR)
def run_filter(
    points: Floats, shape: Shape, sample: SampleFields, mix: Floats, errors: Floats, variances: Floats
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

    work, log_variances = np.zeros((size + 1 + count * (count + size + 2), PACK)), np.zeros(PACK)
    shared = (ar, ma, integrated, covariance), sample, (mix, errors, variances), work, log_variances
    if recording:
        _sweep(size, 1, True, *shared)
    elif size > 3 or count > 2:
        _sweep(size, count, False, *shared)
    elif size == 1:
        _sweep(1, 2, False, *shared) if count == 2 else _sweep(1, 1, False, *shared)
    elif size == 2:
        _sweep(2, 2, False, *shared) if count == 2 else _sweep(2, 1, False, *shared)
    else:
        _sweep(3, 2, False, *shared) if count == 2 else _sweep(3, 1, False, *shared)
    return work[1 : 1 + count * count], log_variances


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


@kernel(MATRIX, SHAPE, SAMPLE, OUT_VECTOR)
def profile(points: Floats, shape: Shape, sample: SampleFields, losses: Floats) -> Floats:
    """Filter and `concentrate`, for one pack of points. Gives the eliminated cross-products."""
    nothing = np.empty((0, PACK))
    gram, log_variances = run_filter(points, shape, sample, nothing, nothing, losses)
    concentrate(gram, log_variances, sample, losses)
    return gram
