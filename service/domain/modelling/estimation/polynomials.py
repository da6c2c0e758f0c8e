"""From the points at which the likelihood is evaluated to ARMA coefficients, and back.

A point holds the partial autocorrelations of each AR polynomial through tanh, and those of each MA polynomial through
sin. So every point is stationary and invertible, and an MA root can reach the unit circle, where maxima often lie.
"""

import math

import numba
import numpy as np

from service.domain.numerics.kernels import INT, MATRIX, OUT_MATRIX, Floats, kernel
from service.domain.numerics.levinson import step_down, step_up
from service.domain.numerics.packs import PACK, aligned_zeros, load, spread, store
from service.domain.processes.structure import ArmaShape

SHAPE = numba.types.UniTuple(INT, 5)
MAX_VARIANCE = 1e12  # of the AR part; beyond it the initial covariance is lost to rounding
EDGE = 0.9999  # the largest partial autocorrelation of a starting point


@kernel(MATRIX, SHAPE)
def _factors(points: Floats, shape: ArmaShape) -> tuple[Floats, Floats]:
    """In packs: the partial autocorrelations, and each polynomial's c in 1 - c[1] z - …. Spares repeat a point."""
    partials, factors = np.empty((points.shape[1], PACK)), np.empty((points.shape[1], PACK))
    first = 0
    for part in range(4):
        for k in range(shape[part]):
            last = partial = math.nan
            for i in range(PACK):
                value = points[min(i, len(points) - 1), first + k]
                if value != last:  # the points of a gradient share most of their values
                    last, partial = value, math.sin(value) if part % 2 else math.tanh(value)
                partials[first + k, i] = partial
            step_up(factors[first:], k, load(partials, first + k))
        first += shape[part]
    return partials, factors


@kernel(MATRIX, SHAPE)
def coefficients_at(points: Floats, shape: ArmaShape) -> Floats:
    """The coefficients of the four polynomials, with the model object's signs, at each row of `points`."""
    found = np.empty(points.shape)
    for row in range(len(points)):
        factors, first = _factors(points[row : row + 1], shape)[1], 0
        for part in range(4):
            for j in range(first, first + shape[part]):
                found[row, j] = 0.0 - factors[j, 0] if part % 2 else factors[j, 0]
            first += shape[part]
    return found


@kernel(MATRIX, SHAPE)
def points_at(coefficients: Floats, shape: ArmaShape) -> Floats:
    """The inverse of `coefficients_at`. A root on or inside the unit circle is moved to just outside it."""
    points = coefficients.copy()
    for point in points:
        first = 0
        for part in range(4):
            own, is_ma = point[first : first + shape[part]], part % 2 == 1
            for k in range(len(own)):
                own[k] = -own[k] if is_ma else own[k]
            for k in range(len(own) - 1, -1, -1):
                partial = own[k] if abs(own[k]) < EDGE else math.copysign(EDGE, own[k])
                step_down(own, k, partial)
                own[k] = math.asin(partial) if is_ma else math.atanh(partial)
            first += shape[part]
    return points


@kernel(MATRIX, SHAPE, INT)
def first_inverses(points: Floats, shape: ArmaShape, n: int) -> Floats:
    """Guesses at the inverse Hessian: a value has information 1 - tanh^2 about an AR axis, and 1 about an MA one."""
    inverses = np.zeros((len(points), points.shape[1], points.shape[1]))
    first = 0
    for part in range(4):
        for j in range(first, first + shape[part]):
            for k in range(len(points)):
                inverses[k, j, j] = 1 / n if part % 2 else 1 / (n / math.cosh(points[k, j]) ** 2 + 1)
        first += shape[part]
    return inverses


@kernel(MATRIX, MATRIX, INT, OUT_MATRIX)
def _multiply(plain: Floats, seasonal: Floats, period: int, product: Floats) -> None:
    """In packs, add to `product` the c in 1 - c[1] z - … of two such polynomials, the second in z^period."""
    for i in range(len(plain)):
        store(product, i, load(plain, i))
    for j in range(len(seasonal)):
        at = (j + 1) * period - 1
        store(product, at, load(product, at) + load(seasonal, j))
        for i in range(len(plain)):
            store(product, at + i + 1, load(product, at + i + 1) - load(plain, i) * load(seasonal, j))


@kernel(MATRIX, INT)
def _pure_autocovariances(partials: Floats, lags: int) -> Floats:
    """In packs, at lags 0..lags, for an AR process with unit innovations; NaN where it is too near a unit root."""
    order, variance = len(partials), spread(1.0)
    covariances, predictor = np.empty((lags + 1, PACK)), np.empty((order, PACK))
    for k in range(order):
        variance = variance / ((1.0 - load(partials, k)) * (1.0 + load(partials, k)))
    store(covariances, 0, variance)
    for i in range(PACK):
        if not 0 < covariances[0, i] < MAX_VARIANCE:
            covariances[0, i] = np.nan
    for k in range(lags):
        if k < order:
            step_up(predictor, k, load(partials, k))
        total = spread(0.0)
        for j in range(min(k + 1, order)):
            total = total + load(predictor, j) * load(covariances, k - j)
        store(covariances, k + 1, total)
    return covariances


@kernel(MATRIX, MATRIX, INT)
def _autocovariances(pure: Floats, weights: Floats, lags: int) -> Floats:
    """In packs, at lags 0..lags, for the moving average with these `weights` of a process with `pure` ones."""
    covariances = np.zeros((lags + 1, PACK))
    for distance in range(len(weights)):
        product = spread(0.0)
        for i in range(len(weights) - distance):
            product = product + load(weights, i) * load(weights, i + distance)
        for lag in range(lags + 1):
            both = load(pure, lag + distance) + load(pure, abs(lag - distance)) if distance else load(pure, lag)
            store(covariances, lag, load(covariances, lag) + product * both)
    return covariances


@kernel(MATRIX, SHAPE, INT)
def expand(points: Floats, shape: ArmaShape, size: int) -> tuple[Floats, Floats, Floats]:
    """In packs: the multiplied AR and MA coefficients padded past `size`, and the filter's stationary state covariance.

    The covariance is an upper triangle, in rows of `size` + 1.
    """
    (p, q, seasonal_p, seasonal_q, period), width = shape, size + 1
    ar_order, ma_order = p + seasonal_p * period, q + seasonal_q * period
    partials, factors = _factors(points, shape)
    ar, ma = aligned_zeros(width), aligned_zeros(width)
    _multiply(factors[:p], factors[p + q : p + q + seasonal_p], period, ar)
    _multiply(factors[p : p + q], factors[p + q + seasonal_p :], period, ma)
    weights = np.ones((ma_order + 1, PACK))
    for j in range(ma_order):
        store(ma, j, 0.0 - load(ma, j))
        store(weights, j + 1, load(ma, j))
    if seasonal_p:  # the product has partial autocorrelations of its own
        partials = ar.copy()
        for k in range(ar_order - 1, 0, -1):
            step_down(partials, k, load(partials, k))
    pure = _pure_autocovariances(partials[:ar_order], ar_order + ma_order)
    moments = _autocovariances(pure, weights, ar_order)

    for i in range(1, ma_order):  # the MA weights become the impulse response
        for j in range(min(i, ar_order)):
            store(weights, i, load(weights, i) + load(ar, j) * load(weights, i - 1 - j))
    covariance = np.zeros((width * width, PACK))
    shared = np.empty((size, PACK))  # the covariance of w(t) with x[i+1] + ma[i] e(t)
    for i in range(size - 1, -1, -1):
        total = spread(0.0)
        for j in range(i + 1, ar_order):
            total = total + load(ar, j) * load(moments, j - i)
        for j in range(i, ma_order):
            total = total + load(ma, j) * load(weights, j - i)
        store(shared, i, total)
        for j in range(i, size):
            rest = load(covariance, (i + 1) * width + j + 1) + load(ma, i) * load(ma, j) + total * load(ar, j)
            store(covariance, i * width + j, rest + load(ar, i) * (load(ar, j) * load(moments, 0) + load(shared, j)))
    return ar, ma, covariance
