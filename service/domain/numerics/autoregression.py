"""Regressions of a series on its own lags, from cross-products alone: no matrix of lags is ever built."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from service.domain.analyses.acf import cross_products
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import MATRIX, VECTOR, Floats, kernel

SINGULAR = 1e-12  # the share of a column's sum of squares below which what is left of it is rounding


@kernel(VECTOR, VECTOR)
def _slide(x: Floats, first_row: Floats) -> Floats:
    """Cross-products of lags 0..L. Each is the one before it on its diagonal, with the window moved back a step."""
    lags, last = len(first_row) - 1, len(x) - 1
    gram = np.empty((lags + 1, lags + 1))
    for offset in range(lags + 1):
        total = first_row[offset]
        for i in range(lags + 1 - offset):
            j = i + offset
            if i:
                total += x[lags - i] * x[lags - j] - x[last + 1 - i] * x[last + 1 - j]
            gram[i, j] = gram[j, i] = total
    return gram


def lagged_gram(x: Floats, lags: int, others: Floats, gaps: NDArray[np.bool_] | None = None) -> Floats:
    """Cross-products of the rows of `others`, x at lags 1..L, and x itself, in that order.

    `x` starts L steps before `others`. Times marked in `gaps` are left out; x and `others` must be zero there.
    """
    k, padded = len(others), np.zeros(len(x))
    gram = np.empty((k + lags + 1, k + lags + 1))
    gram[:k, :k] = others @ others.T
    for row, column in enumerate((*others, x[lags:])):
        checkpoint()
        padded[lags:] = column
        gram[row, k:] = gram[k:, row] = cross_products(padded, x, lags)[0]
    gram[k:, k:] = _slide(x, gram[k, k:].copy())
    if gaps is not None:
        windows, times = sliding_window_view(x, lags + 1)[:, ::-1], np.flatnonzero(gaps)
        for start in range(0, len(times), 4096):
            checkpoint()
            skipped = windows[times[start : start + 4096]]
            gram[k:, k:] -= skipped.T @ skipped
    order = [*range(k), *range(k + 1, k + lags + 1), k]
    return np.ascontiguousarray(gram[np.ix_(order, order)])


@kernel(MATRIX, reorder=True)
def projections(gram: Floats) -> Floats:
    """How far the last column reaches along what each earlier one adds to those before it (Cholesky's last row).

    Their squares are the successive falls in the residual sum of squares. A column that adds nothing gets 0.
    """
    size = len(gram)
    factor = np.zeros((size, size))
    for j in range(size - 1):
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
    return factor[size - 1, : size - 1].copy()


def lagrange_multiplier(x: Floats, lags: int, others: Floats, gaps: NDArray[np.bool_] | None) -> float:
    """The number of rows times the share of what `others` leave of x that its lags explain."""
    gram = lagged_gram(x, lags, others, gaps)
    explained = projections(gram) ** 2
    left = gram[-1, -1] - explained[: len(others)].sum()
    rows = others.shape[1] - (0 if gaps is None else int(gaps.sum()))
    return rows * min(float(explained[len(others) :].sum() / left), 1.0) if left > SINGULAR * gram[-1, -1] else 0.0
