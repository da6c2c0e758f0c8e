"""Regressions of series on their own lags, from cross-products alone: no matrix of lags is ever built."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import INT, MATRIX, OUT_MATRIX, VECTOR, Floats, kernel

BLOCK = 1024  # values that stay in the first-level cache while every lag passes over them
FFT_FROM_LAGS = 600  # measured: from here the transform is quicker than a pass for each lag
SINGULAR = 1e-12  # the share of a column's sum of squares below which what is left of it is rounding
STEP_SIZE = 10**8  # multiplications between two checkpoints


@kernel(VECTOR, VECTOR, INT, reorder=True)
def _direct_products(now: Floats, past: Floats, lags: int) -> Floats:
    sums = np.zeros((2, lags + 1))
    for start in range(0, len(now), BLOCK):
        stop = min(start + BLOCK, len(now))
        for k in range(min(lags + 1, stop)):
            first = max(start, k)
            left, right = now[first:stop], past[first - k : stop - k]
            total = squares = 0.0
            for t in range(len(left)):
                product = left[t] * right[t]
                total += product
                squares += product * product
            sums[0, k] += total
            sums[1, k] += squares
    return sums


def _fft_products(now: Floats, past: Floats, lags: int) -> Floats:
    checkpoint()
    size = fft.next_fast_len(len(now) + lags, real=True)
    spectrum = fft.rfft(now, size)
    spectrum *= np.conj(spectrum if past is now else fft.rfft(past, size))
    sums: Floats = fft.irfft(spectrum, size)[: lags + 1]
    rounding = 1e-14 * math.sqrt((now @ now) * (past @ past))
    return np.where(np.abs(sums) > rounding, sums, 0.0)


def cross_products(now: Floats, past: Floats, lags: int) -> Floats:
    """For k = 0..lags, the sum of now[t] * past[t - k] in row 0, and the sum of its squares in row 1."""
    if lags < FFT_FROM_LAGS:
        return _direct_products(now, past, lags)
    squares = now * now
    past_squares = squares if past is now else past * past
    return np.array([_fft_products(now, past, lags), _fft_products(squares, past_squares, lags)])


@kernel(MATRIX, MATRIX, INT, INT, OUT_MATRIX, reorder=True)
def _add_first_rows(series: Floats, others: Floats, first: int, last: int, first_rows: Floats) -> None:
    """Over some times, the products of `others` and of the series with those and with the series at each lag."""
    count, k, lags = len(series), len(others), series.shape[1] - others.shape[1]
    for start in range(first, last, BLOCK):
        stop = min(start + BLOCK, last)
        for a in range(k + count):
            left = others[a, start:stop] if a < k else series[a - k, lags + start : lags + stop]
            for b in range(a, first_rows.shape[1]):
                lag, j = divmod(b - k, count)
                right = others[b, start:stop] if b < k else series[j, lags - lag + start : lags - lag + stop]
                total = 0.0
                for t in range(len(left)):
                    total += left[t] * right[t]
                first_rows[a, b] += total


@kernel(MATRIX, MATRIX)
def _slide(series: Floats, first_rows: Floats) -> Floats:
    """The whole of a symmetric matrix of cross-products, from its rows up to those of the series at lag 0.

    Each later entry is the one for a lag less on both sides, with the window moved back a step.
    """
    (count, length), (known, size) = series.shape, first_rows.shape
    others = known - count
    lags = (size - known) // count
    gram = np.empty((size, size))
    for a in range(size):
        for b in range(a, size):
            if a < known:
                total = first_rows[a, b]
            else:
                (lag_a, i), (lag_b, j) = divmod(a - others, count), divmod(b - others, count)
                gained = series[i, lags - lag_a] * series[j, lags - lag_b]
                lost = series[i, length - lag_a] * series[j, length - lag_b]
                total = gram[a - count, b - count] + (gained - lost)
            gram[a, b] = gram[b, a] = total
    return gram


def _gram_at(series: Floats, lags: int, others: Floats, rows: NDArray[np.intp]) -> Floats:
    """What some rows add to the cross-products, in the order of `_slide`."""
    windows = sliding_window_view(series, lags + 1, axis=1)[:, rows, ::-1]
    columns = np.vstack((others[:, rows], windows.transpose(2, 0, 1).reshape(-1, len(rows))))
    return columns @ columns.T


def lagged_gram(x: Floats, lags: int, others: Floats, skipped: NDArray[np.bool_] | None = None) -> Floats:
    """Cross-products of the rows of `others`, x at lags 1..L, and x itself, in that order.

    `x` is one series, or several as rows, which then come side by side at each lag. It starts L steps before
    `others`. Times marked in `skipped` are left out.
    """
    series, others = x[None] if x.ndim == 1 else x, np.ascontiguousarray(others)
    count, k = len(series), len(others)
    size = k + count * (lags + 1)
    first_rows, times = np.zeros((k + count, size)), others.shape[1]
    chunk = max(STEP_SIZE // first_rows.size, BLOCK)
    for start in range(0, times, chunk):
        checkpoint()
        _add_first_rows(series, others, start, min(start + chunk, times), first_rows)
    gram = _slide(series, first_rows)
    if skipped is not None:
        rows, chunk = np.flatnonzero(skipped), min(4096, STEP_SIZE // size**2 + 1)
        for start in range(0, len(rows), chunk):
            checkpoint()
            gram -= _gram_at(series, lags, others, rows[start : start + chunk])
    return reordered(gram, [*range(k), *range(k + count, size), *range(k, k + count)])


def reordered(gram: Floats, columns: list[int]) -> Floats:
    """The cross-products of some of the columns, in the order given."""
    order = np.array(columns)
    return gram.take(order, axis=0).take(order, axis=1)


@kernel(MATRIX, reorder=True)
def cholesky(gram: Floats) -> Floats:
    """Entry (i, j) is how far column i reaches along what column j adds to those before it; 0 if that is nothing.

    So along a row the squares are the successive falls in that column's residual sum of squares.
    """
    size = len(gram)
    factor = np.zeros((size, size))
    for j in range(size):
        pivot = 0.0
        for i in range(j, size):
            rest = gram[i, j]
            for m in range(j):
                rest -= factor[i, m] * factor[j, m]
            if i == j:
                if not rest > SINGULAR * abs(gram[j, j]):
                    break
                pivot = math.sqrt(rest)
            factor[i, j] = rest / pivot
    return factor


def projections(gram: Floats) -> Floats:
    """How far the last column reaches along what each earlier one adds to those before it."""
    return cholesky(gram)[-1, :-1]


def explained_share(factor: Floats, held: int) -> float:
    """Of what the first `held` columns leave of the last, the share that the rest explain. `factor` is Cholesky's."""
    reach = factor[-1, held:]
    left = float(reach @ reach)
    if left <= SINGULAR * float(factor[-1] @ factor[-1]):
        return 0.0
    return float(reach[:-1] @ reach[:-1]) / left


@kernel(VECTOR, MATRIX, MATRIX, INT, INT, reorder=True)
def _weighted_squares(x: Floats, others: Floats, factor: Floats, first: int, last: int) -> Floats:
    k, size, block = len(others), len(factor) - 1, BLOCK // 4
    lags = size - k
    sums, added = np.zeros(size), np.zeros((size, block))
    for start in range(first, last, block):
        stop = min(start + block, last)
        now = x[lags + start : lags + stop]
        for j in range(size):
            if factor[j, j] == 0:
                continue
            own = added[j]
            column = others[j, start:stop] if j < k else x[size - 1 - j + start : size - 1 - j + stop]
            for t in range(len(now)):
                own[t] = column[t] * now[t]
            for m in range(j):
                earlier, reach = added[m], factor[j, m]
                for t in range(len(now)):
                    own[t] -= reach * earlier[t]
            total, inverse = 0.0, 1 / factor[j, j]
            for t in range(len(now)):
                own[t] *= inverse
                total += own[t] * own[t]
            sums[j] += total
    return sums[k:]


def projection_variances(x: Floats, others: Floats, factor: Floats) -> Floats:
    """White's (1980) variance of the projection of x on what each lag adds, which holds if x's variance changes.

    `x` and `others` are as for `lagged_gram`, and x is zero at any time that was skipped.
    """
    rows, chunk = others.shape[1], max(STEP_SIZE // len(factor) ** 2, BLOCK)
    variances = np.zeros(len(x) - rows)
    for start in range(0, rows, chunk):
        checkpoint()
        variances += _weighted_squares(x, others, factor, start, min(start + chunk, rows))
    return variances
