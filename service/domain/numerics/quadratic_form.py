"""The exact distribution of a quadratic form in normals, in time linear in its size.

The form is z' diag(weights) z, for standard normal z projected off the rows of an orthonormal `basis`. With
w = 1 - 2 s weights, its moment generating function is (prod(w) det(basis diag(1/w) basis'))^(-1/2). That is inverted
along a path through the saddle point, which keeps relative accuracy in the far tail.
"""

import cmath
import math

import numpy as np
from scipy import optimize

from service.domain.deadline import checkpoint
from service.domain.numerics.autoregression import STEP_SIZE
from service.domain.numerics.kernels import FLOAT, MATRIX, VECTOR, Floats, kernel

BLOCK = 512
NEGLIGIBLE = 1e-13  # of the integrand's peak
CLOSE = 0.05  # a slope this small is within a twentieth of the peak's width from the saddle point


@kernel(VECTOR, MATRIX, FLOAT, FLOAT, reorder=True)
def _log_determinant(weights: Floats, basis: Floats, real: float, imag: float) -> complex:
    """log det(basis diag(1/w) basis'), as the sum of the logs of its pivots, none of which crosses the cut."""
    k = len(basis)
    gram = np.zeros((k, k), np.complex128)
    inverse_real, inverse_imag = np.empty(BLOCK), np.empty(BLOCK)
    for start in range(0, len(weights) if k else 0, BLOCK):
        block = weights[start : start + BLOCK]
        for t in range(len(block)):
            x, y = 1 - 2 * real * block[t], 2 * imag * block[t]
            norm = 1 / (x * x + y * y)
            inverse_real[t], inverse_imag[t] = x * norm, y * norm
        for i in range(k):
            for j in range(i + 1):
                left, right = basis[i][start : start + BLOCK], basis[j][start : start + BLOCK]
                x = y = 0.0
                for t in range(len(left)):
                    x += left[t] * right[t] * inverse_real[t]
                    y += left[t] * right[t] * inverse_imag[t]
                gram[i, j] += complex(x, y)
    total = 0j
    for pivot in range(k):
        total += cmath.log(gram[pivot, pivot])
        for i in range(pivot + 1, k):
            for j in range(pivot + 1, i + 1):
                gram[i, j] -= gram[i, pivot] * gram[j, pivot] / gram[pivot, pivot]
    return total


@kernel(VECTOR, FLOAT, FLOAT)
def _log_product(weights: Floats, real: float, imag: float) -> complex:
    """The sum of log(w), from running products that count their turns around zero: far cheaper than a log each.

    Several products run side by side, so that the processor can vectorise them.
    """
    abreast = min(len(weights) // 100 + 1, 128)
    x, y = np.ones(abreast), np.zeros(abreast)
    log_size, turns = 0.0, 0
    for start in range(0, len(weights), abreast):
        block, extreme = weights[start : start + abreast], 0
        for i in range(len(block)):
            u, v = 1 - 2 * real * block[i], -2 * imag * block[i]
            new_x, new_y = x[i] * u - y[i] * v, x[i] * v + y[i] * u
            turns += int((v > 0) & (y[i] >= 0) & (new_y < 0)) - int((v < 0) & (y[i] < 0) & (new_y >= 0))
            size = abs(new_x) + abs(new_y)
            extreme += int((size < 1e-100) | (size > 1e100))
            x[i], y[i] = new_x, new_y
        for i in range(abreast if extreme else 0):
            size = abs(x[i]) + abs(y[i])
            x[i], y[i], log_size = x[i] / size, y[i] / size, log_size + math.log(size)
    total = complex(log_size, 2 * math.pi * turns)
    for i in range(abreast):
        total += cmath.log(complex(x[i], y[i] + 0.0))
    return total


@kernel(VECTOR, MATRIX, FLOAT, FLOAT)
def _log_integrand(weights: Floats, basis: Floats, real: float, imag: float) -> complex:
    """log(M(s) / -s), for s above the real axis."""
    log_mgf = -(_log_product(weights, real, imag) + _log_determinant(weights, basis, real, imag)) / 2
    return log_mgf - cmath.log(-complex(real, imag))


@kernel(VECTOR, MATRIX, FLOAT, FLOAT, FLOAT, FLOAT, VECTOR)
def _path_sum(
    weights: Floats, basis: Floats, saddle: float, width: float, lean: float, log_peak: float, nodes: Floats
) -> tuple[float, bool]:
    """The integrand over its peak, summed at nodes of a hyperbola from the saddle point, and whether it died away."""
    total = 0.0
    for node in nodes:
        cosh, sinh = math.cosh(node), math.sinh(node)
        log = _log_integrand(weights, basis, saddle + width * lean * (1 - cosh), width * sinh)
        term = cmath.exp(log - log_peak) * complex(cosh, lean * sinh)
        total += term.real
        if abs(term) < NEGLIGIBLE:
            return total, True
    return total, False


def _saddle(weights: Floats, basis: Floats, furthest: float) -> tuple[float, float]:
    """The least of the integrand on the negative axis, and the width of its peak there: 0 if past `furthest`."""
    n = len(weights)
    known: dict[float, float] = {}

    def slope(log_distance: float) -> float:
        """The derivative of the log integrand in log(-s), by a complex step; huge past the first singularity."""
        if log_distance not in known:
            checkpoint()
            distance, step = math.exp(log_distance), 1e-9 / n
            phase = _log_integrand(weights, basis, -distance, step * distance).imag
            known[log_distance] = -phase / step if abs(phase) < 0.5 else 1e3 * n
        return known[log_distance]

    def eased(log_distance: float) -> float:
        """The slope, flattened for the root finder, and zero wherever it is close enough."""
        value = slope(log_distance)
        return math.asinh(value) if abs(value) > CLOSE else 0.0

    mean, variance = moments(weights, basis)
    low = high = math.log((mean + math.sqrt(mean * mean + 4 * variance)) / (2 * variance))
    stride = 0.1
    if slope(low) > CLOSE:
        while slope(low := low - stride) > 0:
            high, stride = low, 2 * stride
    elif slope(low) < -CLOSE:
        while slope(high := high + stride) <= 0:
            if high > math.log(furthest):
                return -math.exp(high), 0.0
            low, stride = high, min(2 * stride, 2.0)
    # The saddle point can be as close as 1/n to the singularity, in relative terms.
    near = 0.02 / n
    if low < high:
        low = optimize.brentq(eased, low, high, xtol=near)
    saddle = low - near
    curvature = (slope(saddle) - slope(saddle - near)) / near
    return -math.exp(saddle), math.exp(saddle) / math.sqrt(max(curvature, 1.0))


def _log_lower_tail(weights: Floats, basis: Floats, rounding: float) -> tuple[float, bool]:
    saddle, width = _saddle(weights, basis, 0.01 / rounding)
    peak = _log_integrand(weights, basis, saddle, 1e-9 * (width or 1))
    if not width:  # Chernoff's bound
        return peak.real + math.log(-saddle), False
    # Leaning the path towards the steepest descent damps the oscillation that one dominant weight causes.
    skew = _log_integrand(weights, basis, saddle, width).imag - 1e9 * peak.imag
    lean = min(max(3 * skew, -0.4), 0.4)

    together = STEP_SIZE // (len(weights) * (len(basis) + 2) ** 2) + 1

    def trapezoid(first: float, step: float) -> float:
        nodes, total = np.arange(first, 80, step), 0.0
        for start in range(0, len(nodes), together):
            checkpoint()
            part, done = _path_sum(weights, basis, saddle, width, lean, peak.real, nodes[start : start + together])
            total += part
            if done:
                break
        return total * step

    step = 0.25 * (1 - abs(lean))
    area = step / 2 + trapezoid(step, step)
    for _ in range(5):  # each halving squares the error
        coarse, area, step = area, (area + trapezoid(step / 2, step)) / 2, step / 2
        if abs(area - coarse) < 1e-6 * area:
            break
    return peak.real + math.log(area * width / math.pi), True


def moments(weights: Floats, basis: Floats) -> tuple[float, float]:
    """The mean and the variance of the form."""
    weighted = basis * weights
    inner = weighted @ basis.T
    squares = weights @ weights - 2 * np.vdot(weighted, weighted) + np.vdot(inner, inner)
    return float(weights.sum() - inner.trace()), 2 * float(squares)


def log_tails(weights: Floats, basis: Floats, rounding: float) -> tuple[float, float, bool]:
    """log P(form < 0) and log P(form > 0), and whether the smaller is exact.

    It is a bound where the form can pass zero by no more than the `rounding` of its weights.
    """
    lower = moments(weights, basis)[0] >= 0
    small, exact = _log_lower_tail(weights if lower else -weights, basis, rounding)
    large = math.log1p(-math.exp(min(small, -1e-15)))
    return (small, large, exact) if lower else (large, small, exact)
