"""Ordinary least squares on the rows that were observed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from service.domain.deadline import checkpoint
from service.domain.gate import Trend
from service.domain.numerics.kernels import MATRIX, VECTOR, Floats, kernel
from service.domain.series.series import PRECISION, Series, exact_unit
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


def _orthonormal(rows: Floats) -> tuple[Floats, Floats]:
    """The QR factors of the transpose, with Q as rows. For a short series SciPy's wrapper costs more than the work."""
    if not len(rows):
        return rows, np.empty((0, 0))
    checkpoint()
    workspace = 64 * len(rows)  # enough for LAPACK's blocked algorithm
    packed, reflectors, _, _ = lapack.dgeqrf(rows.T, workspace, overwrite_a=True)
    triangle = np.triu(packed[: len(rows)])
    checkpoint()
    return lapack.dorgqr(packed, reflectors, workspace, overwrite_a=True)[0].T, triangle


def _invert(names: list[str], triangle: Floats, n: int) -> Floats:
    """The triangle's inverse. A column is collinear when the earlier ones leave no more of it than their rounding."""
    inverse = np.zeros(triangle.shape)
    for j in range(len(names)):
        combination = inverse[:j, :j] @ triangle[:j, j]
        weights = np.abs(combination)
        noise = 4 * PRECISION * (1 + float(weights.sum()))
        if abs(triangle[j, j]) <= noise * math.sqrt(n):
            shares = weights * np.abs(triangle.diagonal()[:j]) / math.sqrt(n)
            partners = [name for name, share in zip(names, shares, strict=False) if share > noise]
            cause = f"is a linear combination of {listed(partners)}" if partners else "is always zero"
            raise Unanswerable("collinear_regressors", f"The regressor {quoted(names[j])} {cause}. Leave one out.")
        inverse[:j, j], inverse[j, j] = -combination / triangle[j, j], 1 / triangle[j, j]
    return inverse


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
    units = np.array([exact_unit(max(row.max(), -row.min())) for row in design])
    design *= units[:, None]
    response_unit = exact_unit(series.largest)
    response = series.values[rows] * response_unit

    # Centring takes the level out of the conditioning; it is put back into the triangle.
    centers = design.mean(axis=1) if intercept else np.zeros(k)
    centers[:1] = 0
    basis, triangle = _orthonormal(design - centers[:, None])
    if intercept:
        triangle[0] += triangle[0, 0] * centers / units[0]
    solver = _invert(names, triangle, n)

    coefficients = solver @ (basis @ response)
    residuals = _exact_residuals(response, design, coefficients)
    correction = basis @ residuals
    coefficients += solver @ correction
    residuals -= correction @ basis

    size = math.sqrt(residuals @ residuals / n)
    drift = math.sqrt(n) * spread * response_unit
    rounding = series.resolution * response_unit + PRECISION * (float(np.abs(coefficients).sum()) + drift)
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
