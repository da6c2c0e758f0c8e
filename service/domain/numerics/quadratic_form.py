"""The exact distribution of a quadratic form in normals, in time linear in its size.

The form is z' diag(weights) z, for standard normal z projected off the rows of an orthonormal `basis`. With
w = 1 - 2 s weights, its moment generating function is (prod(w) det(basis diag(1/w) basis'))^(-1/2). That is inverted
along a path through the saddle point, which keeps relative accuracy in the far tail.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics.autoregression import STEP_SIZE
from service.domain.numerics.kernels import FLOAT, INT, MATRIX, VECTOR, Floats, kernel

BLOCK = 512
NEGLIGIBLE = 1e-11  # of the integrand's peak
CLOSE = 0.25  # widths of the peak; any path gives the same integral, and one this near the saddle is as smooth
LONGEST_MOVE, MOST_MOVES = 2.0, 200  # of Newton's method, in log(-s)
# In widths of the peak. At twice this, trapezoids already give a normal curve's area to 1e-8, so one pass often does.
FIRST_STEP = 0.5
SETTLED = 1e-5  # the relative change at a halving of the step, which leaves about its square
LAST_ANGLE = 80  # with the fewest weights the integrand falls by only e^-1/2 for each unit of the hyperbola's angle
STRAIGHT = 3.0  # widths of the peak over which the nodes are evenly spaced; further out they spread exponentially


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
    abreast = min(8 * (len(weights) // 400 + 1), 128)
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


@kernel(VECTOR, MATRIX, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, INT)
def _path_sums(
    weights: Floats,
    basis: Floats,
    saddle: float,
    width: float,
    lean: float,
    log_peak: float,
    first: float,
    step: float,
    nodes: int,
) -> tuple[float, float, bool]:
    """The integrand over its peak on a hyperbola from the saddle point, summed at all the nodes and at every second
    one, and whether it died away."""
    total = seconds = 0.0
    for i in range(nodes):
        angle = (first + i * step) / STRAIGHT
        cosh, sinh = math.cosh(angle), math.sinh(angle)
        log = _log_integrand(weights, basis, saddle + STRAIGHT * width * lean * (1 - cosh), STRAIGHT * width * sinh)
        term = cmath.exp(log - log_peak) * complex(cosh, lean * sinh)
        total += term.real
        if i % 2:
            seconds += term.real
        if abs(term) < NEGLIGIBLE or angle > LAST_ANGLE:
            return total, seconds, True
    return total, seconds, False


@kernel(VECTOR, reorder=True)
def _distance_without_basis(weights: Floats) -> float:
    """Where the saddle point would be if nothing were projected off, by Newton's method inside a bracket."""
    least = squares = 0.0
    for t in range(len(weights)):
        least = min(least, weights[t])
        squares += weights[t] * weights[t]
    if least == 0:  # there is none
        return 1 / math.sqrt(squares)
    low, high = 0.0, -0.5 / least
    distance = min(1 / math.sqrt(squares), high / 2)
    for _ in range(60):
        slope, curvature = -1 / distance, 1 / distance**2
        for t in range(len(weights)):
            share = weights[t] / (1 + 2 * distance * weights[t])
            slope -= share
            curvature += 2 * share * share
        if abs(slope) < 0.1 * CLOSE * math.sqrt(curvature):
            break
        low, high = (low, distance) if slope > 0 else (distance, high)
        distance -= slope / curvature
        if not low < distance < high:
            distance = (low + high) / 2
    return distance


class _Point(NamedTuple):
    """The log integrand at s = -exp(place), and its derivative in `place`: infinite past the first singularity."""

    log: float
    slope: float


def _point(weights: Floats, basis: Floats, place: float) -> _Point:
    checkpoint()
    distance, step = math.exp(place), 1e-9 / len(weights)
    log = _log_integrand(weights, basis, -distance, step * distance)  # a complex step
    return _Point(log.real, -log.imag / step if abs(log.imag) < 0.5 else math.inf)


def _saddle(weights: Floats, basis: Floats, furthest: float) -> tuple[float, _Point, float]:
    """log(-s) where the integrand is least on the negative axis, the integrand there, and its peak's width in log(-s).

    The width is 0 where the integrand still falls at `furthest`.
    """
    near = 0.02 / len(weights)  # the saddle point can be as close as 1/n to the singularity
    place, low, high = math.log(_distance_without_basis(weights)), -math.inf, math.inf
    for _ in range(MOST_MOVES):
        here, move = _point(weights, basis, place), -LONGEST_MOVE
        if here.slope <= 0 and place > math.log(furthest):
            return place, here, 0.0
        if here.slope < math.inf:
            curvature = (here.slope - _point(weights, basis, place - near).slope) / near
            width = 1 / math.sqrt(max(curvature, 1.0))
            if abs(here.slope) * width < CLOSE or high - low < near:
                return place, here, width
            move = min(max(-here.slope / max(curvature, 1e-3), -LONGEST_MOVE), LONGEST_MOVE)
        low, high = (low, place) if here.slope > 0 else (place, high)
        if high - low < near:
            place = low
        elif low < place + move < high:
            place += move
        else:
            place = (low + high) / 2
    return low, _point(weights, basis, low), 0.0


def _log_lower_tail(weights: Floats, basis: Floats, rounding: float) -> tuple[float, bool]:
    place, peak, relative_width = _saddle(weights, basis, 0.01 / rounding)
    if not relative_width:  # Chernoff's bound
        return peak.log + place, False
    saddle, width = -math.exp(place), math.exp(place) * relative_width
    # Leaning the path towards the steepest descent damps the oscillation that one dominant weight causes.
    skew = _log_integrand(weights, basis, saddle, width).imag + peak.slope * relative_width
    lean = min(max(3 * skew, -0.4), 0.4)

    nodes = 2 * (STEP_SIZE // (2 * len(weights) * (len(basis) + 2) ** 2) + 1)  # even, and between two checkpoints

    def sums(first: float, step: float) -> tuple[float, float]:
        total, seconds, done = 0.0, 0.0, False
        while not done:
            checkpoint()
            more, more_seconds, done = _path_sums(weights, basis, saddle, width, lean, peak.log, first, step, nodes)
            total, seconds, first = total + more, seconds + more_seconds, first + nodes * step
        return total, seconds

    step = FIRST_STEP * (1 - abs(lean))
    total, seconds = sums(step, step)
    area, coarse = step * (0.5 + total), 2 * step * (0.5 + seconds)
    for _ in range(6):
        if abs(area - coarse) < SETTLED * area:
            break
        coarse, area, step = area, (area + step * sums(step / 2, step)[0]) / 2, step / 2
    return peak.log + math.log(area * width / math.pi), True


@kernel(VECTOR, MATRIX, reorder=True)
def moments(weights: Floats, basis: Floats) -> tuple[float, float]:
    """The mean and the variance of the form."""
    mean = squares = 0.0
    for t in range(len(weights)):
        mean += weights[t]
        squares += weights[t] * weights[t]
    for i in range(len(basis)):
        for j in range(i + 1):
            inner = outer = 0.0
            for t in range(len(weights)):
                weighted = basis[i, t] * basis[j, t] * weights[t]
                inner += weighted
                outer += weighted * weights[t]
            if i == j:
                mean -= inner
                squares += inner * inner - 2 * outer
            else:
                squares += 2 * inner * inner
    return mean, 2 * squares


def log_tails(weights: Floats, basis: Floats, rounding: float) -> tuple[float, float, bool]:
    """log P(form < 0) and log P(form > 0), and whether the smaller is exact.

    It is a bound where the form can pass zero by no more than the `rounding` of its weights.
    """
    lower = moments(weights, basis)[0] >= 0
    small, exact = _log_lower_tail(weights if lower else -weights, basis, rounding)
    large = math.log1p(-math.exp(min(small, -1e-15)))
    return (small, large, exact) if lower else (large, small, exact)
