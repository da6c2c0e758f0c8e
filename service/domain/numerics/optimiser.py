"""Minimising by BFGS from several starts in step, and the Hessian at a minimum, both by finite differences."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, OUT_MATRIX, VECTOR, Floats, kernel
from service.domain.numerics.packs import uncounted

# The losses at the rows of a matrix of points.
Objective = Callable[[Floats], Floats]

DIFFERENCE = 2e-7
LONGEST_STEP = 0.6
GRADIENT, DIRECTION, CHANGE, IMAGE, VECTORS = range(5)  # rows of a descent's `vectors`, and their number
LOSS, STEP, SLOPE, TRIALS, STATE, SCALARS = range(6)  # entries of its `scalars`, and their number
RUNNING, CONVERGED, STOPPED = range(3)

DescentFields = tuple[Floats, Floats, Floats, Floats]
DESCENTS = numba.types.Tuple((OUT_MATRIX, FLOAT[:, :, ::1], FLOAT[:, :, ::1], OUT_MATRIX))


class Minimum(NamedTuple):
    """Where a descent ended, with what BFGS had learned of the curvature there."""

    loss: float
    point: Floats
    inverse_hessian: Floats
    converged: bool


class Descents(NamedTuple):
    """Where each minimisation stands. They take their steps together, so that their points fill the packs."""

    points: Floats
    inverse_hessians: Floats
    vectors: Floats
    scalars: Floats

    @classmethod
    def starting(cls, points: Floats, inverse_hessians: Floats) -> "Descents":
        count, size = points.shape
        return cls(points.copy(), inverse_hessians.copy(), np.zeros((count, VECTORS, size)), np.zeros((count, SCALARS)))

    @property
    def ends(self) -> list[Minimum]:
        return [
            Minimum(scalars[LOSS], self.points[i], self.inverse_hessians[i], scalars[STATE] == CONVERGED)
            for i, scalars in enumerate(self.scalars.tolist())
        ]

    def finish(self, objective: Objective, tolerance: float, most_trials: int) -> list[Minimum]:
        while len(points := stencils(self[:])):
            advance(self[:], objective(points), tolerance, most_trials)
        return self.ends


@kernel(DESCENTS)
def stencils(descents: DescentFields) -> Floats:
    """For each descent that is running, its next trial point, then that point moved along each axis."""
    points, _, vectors, scalars = descents
    count, size = points.shape
    found, row = np.empty((count * (size + 1), size)), 0
    for k in range(count):
        if scalars[k, STATE] == RUNNING:
            for moved in range(-1, size):
                for j in range(size):
                    trial = points[k, j] + scalars[k, STEP] * vectors[k, DIRECTION, j]
                    found[row, j] = trial + DIFFERENCE if j == moved else trial
                row += 1
    return found[:row]


@uncounted
def _learn(inverse: Floats, vectors: Floats, step: float, slope: float) -> None:
    """BFGS's update of the inverse Hessian, from a step and the change of the gradient over it."""
    size, curvature, weight = len(inverse), 0.0, 0.0
    for i in range(size):
        vectors[IMAGE, i] = 0.0
        for j in range(size):
            vectors[IMAGE, i] += inverse[i, j] * vectors[CHANGE, j]
        curvature += vectors[CHANGE, i] * step * vectors[DIRECTION, i]
        weight += vectors[IMAGE, i] * vectors[CHANGE, i]
    for i in range(size):
        for j in range(size):
            left, right = step * vectors[DIRECTION, i], step * vectors[DIRECTION, j]
            if curvature > 0:
                crossed = left * vectors[IMAGE, j] + right * vectors[IMAGE, i]
                inverse[i, j] += ((1 + weight / curvature) * left * right - crossed) / curvature
            else:  # the loss is concave along this step, so the next goes further
                inverse[i, j] -= 3 * left * right / (step * slope)


@uncounted
def _step(point: Floats, inverse: Floats, vectors: Floats, scalars: Floats, losses: Floats, tolerance: float) -> bool:
    """Take the losses at one descent's stencil, and aim the next. True once it has converged."""
    size, step, slope = len(point), scalars[STEP], scalars[SLOPE]
    gain, total = scalars[LOSS] - losses[0], 0.0
    for i in range(size + 1):
        total += losses[i]
    if not (total < np.inf and gain >= -1e-4 * step * slope):
        shrink = step * slope / (2 * (gain + step * slope)) if total < np.inf else 0.3
        scalars[STEP] = step * (shrink if shrink > 0.1 else 0.1)
        return bool(-step * slope < tolerance)

    for i in range(size):
        derivative = (losses[i + 1] - losses[0]) / DIFFERENCE
        vectors[CHANGE, i], vectors[GRADIENT, i] = derivative - vectors[GRADIENT, i], derivative
        point[i] += step * vectors[DIRECTION, i]
    if step:
        _learn(inverse, vectors, step, slope)
    slope = longest = 0.0
    for i in range(size):
        move = 0.0
        for j in range(size):
            move -= inverse[i, j] * vectors[GRADIENT, j]
        vectors[DIRECTION, i] = move
        slope += move * vectors[GRADIENT, i]
        longest = abs(move) if abs(move) > longest else longest
    scalars[LOSS], scalars[SLOPE] = losses[0], slope
    scalars[STEP] = LONGEST_STEP / longest if longest > LONGEST_STEP else 1.0
    return bool(not slope < 0 or (-slope < tolerance and gain < 100 * tolerance))


@kernel(DESCENTS, VECTOR, FLOAT, INT)
def advance(descents: DescentFields, losses: Floats, tolerance: float, most_trials: int) -> None:
    """Take the losses at the `stencils`. A descent has converged once gains made and expected are below `tolerance`."""
    points, inverses, vectors, scalars = descents
    first = 0
    for k in range(len(points)):
        if scalars[k, STATE] != RUNNING:
            continue
        if not scalars[k, TRIALS]:
            scalars[k, LOSS] = np.inf
        scalars[k, TRIALS] += 1
        if _step(points[k], inverses[k], vectors[k], scalars[k], losses[first:], tolerance):
            scalars[k, STATE] = CONVERGED
        elif scalars[k, TRIALS] >= most_trials:
            scalars[k, STATE] = STOPPED
        first += points.shape[1] + 1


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
