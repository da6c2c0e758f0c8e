"""Levinson's recursion, which links AR coefficients, partial autocorrelations and autocorrelations.

`step_up` and `step_down` are for use inside kernels. They take a vector and a float, or an array of packs and a pack.
"""

from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from service.domain.numerics.kernels import VECTOR, Floats, kernel
from service.domain.numerics.packs import load, store


def _get(array: Floats, row: int) -> Any:
    return array[row]


def _set(array: Floats, row: int, value: Any) -> None:
    array[row] = value


@overload(_get)  # type: ignore[untyped-decorator]
def _get_float_or_pack(array: Any, row: Any) -> Any:
    def get_float(array: Any, row: Any) -> Any:
        return array[row]

    def get_pack(array: Any, row: Any) -> Any:
        return load(array, row)

    return get_float if array.ndim == 1 else get_pack


@overload(_set)  # type: ignore[untyped-decorator]
def _set_float_or_pack(array: Any, row: Any, value: Any) -> Any:
    def set_float(array: Any, row: Any, value: Any) -> Any:
        array[row] = value

    def set_pack(array: Any, row: Any, value: Any) -> Any:
        store(array, row, value)

    return set_float if array.ndim == 1 else set_pack


@register_jitable  # type: ignore[untyped-decorator]
def step_up(coefficients: Floats, order: int, partial: Any) -> None:
    """In place, extend the best predictor from `order` past values by the next partial autocorrelation."""
    for j in range((order + 1) // 2):
        low, high = _get(coefficients, j), _get(coefficients, order - 1 - j)
        _set(coefficients, j, low - partial * high)
        _set(coefficients, order - 1 - j, high - partial * low)
    _set(coefficients, order, partial)


@register_jitable(error_model="numpy")  # type: ignore[untyped-decorator]
def step_down(coefficients: Floats, order: int, partial: Any) -> None:
    """Undo `step_up`, leaving the first `order` coefficients. `partial` is coefficients[order], clipped if need be."""
    shrink = (1.0 - partial) * (1.0 + partial)
    for j in range((order + 1) // 2):
        low, high = _get(coefficients, j), _get(coefficients, order - 1 - j)
        _set(coefficients, j, (low + partial * high) / shrink)
        _set(coefficients, order - 1 - j, (high + partial * low) / shrink)


@kernel(VECTOR)
def predictors(ar: Floats) -> Floats:
    """Row k holds an AR process's best linear predictor from k + 1 past values, and zeros after it.

    So the diagonal is the partial autocorrelations, all below 1 in size if and only if the process is stationary.
    """
    found, current = np.zeros((len(ar), len(ar))), ar.copy()
    for order in range(len(ar) - 1, -1, -1):
        for j in range(order + 1):
            found[order, j] = current[j]
        step_down(current, order, current[order])
    return found


@kernel(VECTOR, reorder=True)
def partial_autocorrelations(acf: Floats) -> Floats:
    """Durbin-Levinson on the autocorrelations at lags 1, 2, …; NaN from where they stop being those of any process."""
    pacf, ar = np.full(len(acf), np.nan), np.zeros(len(acf))
    variance = 1.0
    for order in range(len(acf)):
        predicted = 0.0
        for j in range(order):
            predicted += ar[j] * acf[order - 1 - j]
        partial = (acf[order] - predicted) / variance
        if not abs(partial) <= 1:
            break
        step_up(ar, order, partial)
        pacf[order] = partial
        variance *= 1 - partial * partial
    return pacf
