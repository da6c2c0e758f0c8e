"""Minimising by BFGS, and the Hessian at the minimum, both by finite differences."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from service.domain.numerics.kernels import FLOAT, OUT_MATRIX, OUT_VECTOR, VECTOR, Floats, kernel

# The losses at the rows of a matrix of points.
Objective = Callable[[Floats], Floats]

DIFFERENCE = 2e-7
LONGEST_STEP = 0.6
BEST, GRADIENT, DIRECTION, CHANGE, IMAGE, INVERSE = range(6)  # rows of a descent's `vectors`
LOSS, STEP, SLOPE, TRIALS_LEFT = range(4)  # entries of its `scalars`


class Descent(NamedTuple):
    """Where a minimisation stands. `stencil` is the next trial point, then that point moved along each axis."""

    vectors: Floats
    scalars: Floats
    stencil: Floats

    @classmethod
    def starting(cls, point: Floats, inverse_hessian: Floats, trials: int) -> "Descent":
        size = len(point)
        vectors, stencil = np.zeros((INVERSE + size, size)), np.empty((size + 1, size))
        vectors[BEST] = point
        vectors[INVERSE:] = inverse_hessian
        _aim(vectors, 0.0, stencil)
        return cls(vectors, np.array([np.inf, 0.0, 0.0, trials]), stencil)

    @property
    def point(self) -> Floats:
        point: Floats = self.vectors[BEST]
        return point

    @property
    def loss(self) -> float:
        return float(self.scalars[LOSS])

    @property
    def inverse_hessian(self) -> Floats:
        return self.vectors[INVERSE:]

    @property
    def converged(self) -> bool:
        return bool(self.scalars[TRIALS_LEFT] > 0)

    def finish(self, objective: Objective, tolerance: float) -> "Descent":
        while not advance(*self, objective(self.stencil), tolerance):
            pass
        return self


@kernel(OUT_MATRIX, FLOAT, OUT_MATRIX)
def _aim(vectors: Floats, step: float, stencil: Floats) -> None:
    for i in range(len(stencil)):
        for j in range(stencil.shape[1]):
            stencil[i, j] = vectors[BEST, j] + step * vectors[DIRECTION, j] + DIFFERENCE * (i == j + 1)


@kernel(OUT_MATRIX, OUT_VECTOR, OUT_MATRIX, VECTOR, FLOAT)
def advance(vectors: Floats, scalars: Floats, stencil: Floats, losses: Floats, tolerance: float) -> bool:
    """Take the losses at the stencil and aim the next. True once gains made and expected are below `tolerance`."""
    size, step, slope = stencil.shape[1], scalars[STEP], scalars[SLOPE]
    gain, total = scalars[LOSS] - losses[0], 0.0
    scalars[TRIALS_LEFT] -= 1
    for i in range(size + 1):
        total += losses[i]
    if not (total < np.inf and gain >= -1e-4 * step * slope):
        shrink = step * slope / (2 * (gain + step * slope)) if total < np.inf else 0.3
        scalars[STEP] = step * (shrink if shrink > 0.1 else 0.1)
        _aim(vectors, scalars[STEP], stencil)
        return bool(-step * slope < tolerance or scalars[TRIALS_LEFT] <= 0)

    curvature = weight = 0.0
    for i in range(size):
        derivative = (losses[i + 1] - losses[0]) / DIFFERENCE
        vectors[CHANGE, i] = derivative - vectors[GRADIENT, i]
        vectors[GRADIENT, i], vectors[BEST, i] = derivative, stencil[0, i]
        curvature += vectors[CHANGE, i] * step * vectors[DIRECTION, i]
    for i in range(size):
        vectors[IMAGE, i] = 0.0
        for j in range(size):
            vectors[IMAGE, i] += vectors[INVERSE + i, j] * vectors[CHANGE, j]
        weight += vectors[IMAGE, i] * vectors[CHANGE, i]
    for i in range(size if step else 0):
        for j in range(size):
            left, right = step * vectors[DIRECTION, i], step * vectors[DIRECTION, j]
            if curvature > 0:
                crossed = left * vectors[IMAGE, j] + right * vectors[IMAGE, i]
                vectors[INVERSE + i, j] += ((1 + weight / curvature) * left * right - crossed) / curvature
            else:  # the loss is concave along this step, so the next goes further
                vectors[INVERSE + i, j] -= 3 * left * right / (step * slope)
    slope = longest = 0.0
    for i in range(size):
        move = 0.0
        for j in range(size):
            move -= vectors[INVERSE + i, j] * vectors[GRADIENT, j]
        vectors[DIRECTION, i] = move
        slope += move * vectors[GRADIENT, i]
        longest = abs(move) if abs(move) > longest else longest
    scalars[LOSS], scalars[SLOPE] = losses[0], slope
    scalars[STEP] = LONGEST_STEP / longest if longest > LONGEST_STEP else 1.0
    _aim(vectors, scalars[STEP], stencil)
    return bool(not slope < 0 or (-slope < tolerance and gain < 100 * tolerance) or scalars[TRIALS_LEFT] <= 0)


def hessian_stencil(point: Floats, steps: Floats) -> Floats:
    """The point; a step up each axis, then up each pair of axes; then the same steps down."""
    axes = np.diag(steps)
    first, second = np.nonzero(np.tri(len(point), k=-1))
    moves = np.concatenate((axes, axes[first] + axes[second]))
    return np.concatenate((point[None], point + moves, point - moves))


def derivatives(values: Floats, steps: Floats) -> Floats:
    """Central first differences of a vector function, from its rows at `hessian_stencil`. A column for each axis."""
    size, half = len(steps), len(values) // 2
    return np.asarray((values[1 : size + 1] - values[half + 1 : half + size + 1]).T / (2 * steps))


def inverse_hessian(losses: Floats, steps: Floats) -> Floats | None:
    """From the losses at `hessian_stencil`; None unless they rise in every direction by more than their rounding."""
    if not np.isfinite(losses).all():
        return None
    size, half = len(steps), len(losses) // 2
    rises = losses[1 : half + 1] + losses[half + 1 :] - 2 * losses[0]
    first, second = np.nonzero(np.tri(size, k=-1))
    hessian = np.diag(rises[:size])
    hessian[first, second] = (rises[size:] - rises[first] - rises[second]) / 2
    eigenvalues, axes = np.linalg.eigh(hessian)
    if size and eigenvalues[0] <= max(1e-14 * abs(losses[0]), 1e-9 * eigenvalues[-1]):
        return None
    axes = axes * steps[:, None]
    return np.asarray(axes / eigenvalues @ axes.T)
