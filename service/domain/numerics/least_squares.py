"""Ordinary least squares on the rows that were observed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from service.domain.deadline import checkpoint
from service.domain.gate import Trend
from service.domain.numerics.kernels import BOOL, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, Floats, kernel
from service.domain.series.series import PRECISION, Series, exact_unit, extent
from service.errors import Unanswerable, listed, quoted

TERMS: dict[Trend, list[str]] = {"none": [], "constant": ["intercept"], "linear": ["intercept", "trend"]}


class LeastSquares(NamedTuple):
    """A fitted regression. Adding `basis.T @ a` to the fitted values adds `solver @ a / units` to the coefficients."""

    names: list[str]
    coefficients: Floats
    residuals: Series
    basis: Floats  # orthonormal rows that span the regressors, over the observed rows only
    solver: Floats
    units: Floats
    exact: bool  # nothing but rounding is left
    r_squared: float


@kernel(VECTOR, MATRIX, VECTOR)
def _exact_residuals(response: Floats, design: Floats, coefficients: Floats) -> Floats:
    """response - coefficients @ design, as if in twice the precision (Dekker's product and Knuth's sum)."""
    split = 2.0**27 + 1
    total, lost = response.copy(), np.zeros(len(response))
    for j in range(len(design)):
        b = -coefficients[j]
        b_high = split * b - (split * b - b)
        b_low = b - b_high
        for t in range(len(total)):
            x = design[j, t]
            x_high = split * x - (split * x - x)
            x_low = x - x_high
            product = b * x
            added = total[t] + product
            part = added - total[t]
            lost[t] += (total[t] - (added - part)) + (product - part)
            lost[t] += ((b_high * x_high - product) + b_high * x_low + b_low * x_high) + b_low * x_low
            total[t] = added
    total += lost
    return total


@kernel(OUT_VECTOR, MATRIX, MATRIX, OUT_VECTOR, reorder=True)
def _project_off(values: Floats, basis: Floats, solver: Floats, coefficients: Floats) -> None:
    """Take from `values` what the basis explains, and add that to the coefficients."""
    for j in range(len(basis)):
        reach = 0.0
        for t in range(len(values)):
            reach += basis[j, t] * values[t]
        for t in range(len(values)):
            values[t] -= reach * basis[j, t]
        for i in range(j + 1):
            coefficients[i] += solver[i, j] * reach


def _solve(response: Floats, design: Floats, basis: Floats, solver: Floats) -> tuple[Floats, Floats]:
    """The coefficients and the residuals, refined once."""
    coefficients = np.zeros(len(design))
    _project_off(response.copy(), basis, solver, coefficients)
    residuals = _exact_residuals(response, design, coefficients)
    _project_off(residuals, basis, solver, coefficients)
    return coefficients, residuals


@kernel(OUT_MATRIX, BOOL, reorder=True)
def _condition(design: Floats, intercept: bool) -> tuple[Floats, Floats, Floats]:
    """Bring each row near 1, in place and without rounding. Gives the factors, the rows' centres, and centred rows.

    Centring takes the level out of the conditioning. It needs an intercept, which is the first row and keeps its own.
    """
    count, n = design.shape
    units, centers, centered = np.empty(count), np.zeros(count), np.empty((count, n))
    for j in range(count):
        _, low, high = extent(design[j])
        units[j], total = exact_unit(max(high, -low)), 0.0
        for t in range(n):
            design[j, t] *= units[j]
            total += design[j, t]
        if intercept and j > 0:
            centers[j] = total / n
        for t in range(n):
            centered[j, t] = design[j, t] - centers[j]
    return units, centers, centered


@kernel(MATRIX, VECTOR)
def _invert(packed: Floats, levels: Floats) -> tuple[Floats, int]:
    """The inverse of the triangle in LAPACK's QR factors, with `levels` of the first column put back into the others.

    A column is collinear when the earlier ones leave no more of it than their rounding. The first such is given, or
    -1; its place in the inverse then holds each earlier column's part in it, as a multiple of that rounding.
    """
    count, n = packed.shape
    inverse = np.zeros((count, count))
    for j in range(count):
        weight = 1.0
        for i in range(j):
            for m in range(i, j):
                entry = packed[j, m] + packed[0, 0] * levels[j] if m == 0 else packed[j, m]
                inverse[i, j] -= inverse[i, m] * entry
            weight += abs(inverse[i, j])
        rounding = 4 * PRECISION * weight * math.sqrt(n)
        if abs(packed[j, j]) <= rounding:
            for i in range(j):
                inverse[i, j] = abs(inverse[i, j] * packed[i, i]) / rounding
            return inverse, j
        inverse[j, j] = 1.0
        for i in range(j + 1):
            inverse[i, j] /= packed[j, j]
    return inverse, -1


def _factorize(names: list[str], centered: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the design, and the inverse of the triangle that gives the design from them."""
    if not names:
        return centered, np.empty((0, 0))
    checkpoint()
    workspace = 64 * len(names)  # enough for LAPACK's blocked algorithm; for a short series SciPy's `qr` is dear
    packed, reflectors, _, _ = lapack.dgeqrf(centered.T, workspace, overwrite_a=True)
    inverse, collinear = _invert(packed.T, levels)
    if collinear >= 0:
        partners = [name for name, part in zip(names, inverse[:, collinear], strict=True) if part > 1]
        cause = f"is a linear combination of {listed(partners)}" if partners else "is always zero"
        raise Unanswerable("collinear_regressors", f"The regressor {quoted(names[collinear])} {cause}. Leave one out.")
    checkpoint()
    return lapack.dorgqr(packed, reflectors, workspace, overwrite_a=True)[0].T, inverse


def with_gaps(values: Floats, like: Series, fill: float = math.nan) -> Floats:
    """Values for the observed rows (on the last axis), put back in their places."""
    if not like.gaps:
        return values
    placed = np.full((*values.shape[:-1], len(like.values)), fill)
    placed[..., ~np.isnan(like.values)] = values
    return placed


def least_squares(series: Series, trend: Trend, spare: int) -> LeastSquares:
    """Regress a series on its regressors and a trend in t = 1, 2, …, with `spare` degrees of freedom left."""
    names = [*TERMS[trend], *series.regressors]
    if clash := series.regressors.keys() & TERMS[trend]:
        raise Unanswerable("reserved_name", f"{listed(clash)} names a term of the trend. Rename it, or change trend.")
    n, k, intercept = series.n, len(names), trend != "none"
    spread = series.standardized(k + spare, f"A regression with {k} coefficients").scale
    rows = ~np.isnan(series.values) if series.gaps else slice(None)
    design = np.ones((k, n))
    if trend == "linear":
        design[1] = np.arange(1, len(series.values) + 1)[rows]
    for j, column in enumerate(series.regressors.values(), len(TERMS[trend])):
        design[j] = column[rows]
    units, centers, centered = _condition(design, intercept)
    basis, solver = _factorize(names, centered, centers / units[:1])
    response_unit = exact_unit(series.largest)
    response = series.values[rows] * response_unit
    coefficients, residuals = _solve(response, design, basis, solver)

    size = math.sqrt(residuals @ residuals / n)
    drift = math.sqrt(n) * spread * response_unit
    rounding = series.resolution * response_unit + PRECISION * (sum(map(abs, coefficients.tolist())) + drift)
    total = spread * response_unit if intercept else math.sqrt(response @ response / n)
    left = replace(
        series, values=with_gaps(residuals / response_unit, series), regressors={}, rounding=rounding / response_unit
    )
    if math.isinf(left.largest):
        raise Unanswerable("out_of_range", "The residuals are too large for float64. Rescale the series.")
    r_squared = max(1 - (size / total) ** 2, 0.0)
    with np.errstate(over="ignore"):  # a coefficient too large for float64 is shown as null
        coefficients = coefficients * units / response_unit
    return LeastSquares(
        names=names,
        coefficients=coefficients,
        residuals=left,
        basis=basis,
        solver=solver,
        units=1 / units,
        exact=size <= rounding,
        r_squared=r_squared,
    )
