"""A regression with ARIMA errors, laid out for the filter."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.likelihood import (
    GAP,
    OBSERVED,
    PATTERN,
    STARTUP,
    Pattern,
    expand,
    profile,
    run_filter,
)
from service.domain.numerics.kernels import FLOAT, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, Floats, kernel
from service.domain.numerics.lanes import LANES
from service.domain.numerics.optimiser import Descent, advance

WORK_BETWEEN_CHECKPOINTS = 20_000_000  # operations on lanes: some hundredths of a second


class Innovations(NamedTuple):
    """One-step errors scaled to a common variance (unscaled at gaps), and their variances relative to it."""

    errors: Floats
    variances: Floats


@kernel(OUT_MATRIX, OUT_VECTOR, OUT_MATRIX, FLOAT, INT, INT, INT, MATRIX, PATTERN, INT)
def _descend(
    vectors: Floats,
    scalars: Floats,
    stencil: Floats,
    tolerance: float,
    trials: int,
    p: int,
    d: int,
    columns: Floats,
    pattern: Pattern,
    n: int,
) -> bool:
    losses = np.empty(len(stencil))
    for _ in range(trials):
        for first in range(0, len(stencil), LANES):
            profile(stencil[first : first + LANES], p, d, columns, pattern, n, losses[first:])
        if advance(vectors, scalars, stencil, losses, tolerance):
            return True
    return False


def polynomials(points: Floats, p: int) -> Floats:
    """The AR then the MA coefficients at each point."""
    q, found = points.shape[1] - p, np.empty(points.shape)
    for first in range(0, len(points), LANES):
        rows = found[first : first + LANES]
        ar, ma, _ = expand(points[first : first + LANES], p, max(p, q))
        rows[:, :p], rows[:, p:] = ar[:p, : len(rows)].T, ma[:q, : len(rows)].T
    return found


@dataclass(frozen=True)
class Problem:
    """The rows of `columns` are the regressors, then the response as `baseline @ regressors + scale * last row`.

    All are differenced `d` times. `n` counts the steps of `pattern` that enter the likelihood, and `tail` holds the
    last `d` values before differencing.
    """

    columns: Floats
    pattern: Pattern
    n: int
    d: int
    baseline: Floats
    scale: float
    tail: Floats

    @classmethod
    def of(cls, values: Floats, design: Floats, d: int = 0) -> "Problem":
        """`values` has NaN at gaps, but not first if d > 0. `design` explains the d-th differences."""
        gaps = np.isnan(values)
        pattern = gaps[d:].astype(np.uint8)
        any_gaps = bool(gaps.any())
        if any_gaps:
            seen = np.flatnonzero(~gaps)
            values = np.interp(np.arange(len(values)), seen, values[seen]) if d else np.where(gaps, 0.0, values)
            if d == 2 and gaps[1]:
                pattern[seen[1] - d] = STARTUP
        columns = np.concatenate((design, np.diff(values, d)[None]))
        regressors, response = columns[:-1], columns[-1]
        if any_gaps and not d:
            np.copyto(columns, 0.0, where=gaps)
        # Least squares comes out first, so that the filter's cross-products do not cancel.
        baseline = np.linalg.lstsq(regressors @ regressors.T, regressors @ response)[0]
        response -= np.dot(baseline, regressors)
        n = len(pattern) - int(np.count_nonzero(pattern))
        scale = float(np.sqrt(response @ response / n))
        response /= scale or 1.0
        return cls(columns, pattern, n, d, baseline, scale, values[len(values) - d :].copy())

    @property
    def k(self) -> int:
        """How many regressors there are."""
        return len(self.baseline)

    @property
    def arguments(self) -> tuple[int, Floats, Pattern, int]:
        """As `profile` takes them. Without gaps the differences are all that matters, and the state is smaller."""
        return self.d if self.n < len(self.pattern) else 0, self.columns, self.pattern, self.n

    def part_between(self, start: int, stop: int) -> "Problem":
        pattern, columns = self.pattern[start:stop], np.ascontiguousarray(self.columns[:, start:stop])
        return replace(self, columns=columns, pattern=pattern, n=len(pattern) - int(np.count_nonzero(pattern)))

    def part(self, most: int, regressors: bool = False) -> "Problem":
        """The latest stretch of `most` values that is not much quieter than is usual for the series.

        Regressors that are distinct over the whole series need not be so here. Unless `regressors` keeps them, several
        are taken out by least squares.
        """
        if self.n <= most:
            return self
        counted = self.pattern == OBSERVED
        edges = np.append(np.flatnonzero(counted)[self.n % most :: most], len(counted))
        energies = np.array([np.diff(self.columns[-1, a : min(b, a + 2 * most)]).var() for a, b in pairwise(edges)])
        chosen = np.flatnonzero(energies >= max(float(np.median(energies)) / 4, energies.max() * 1e-9))[-1]
        start, stop = edges[chosen : chosen + 2]
        # A difference that reaches back into a gap holds its placeholder, so start where none does.
        reach = np.convolve(~counted[max(start - self.d, 0) : stop], np.ones(self.d + 1), "valid")
        part = self.part_between(stop - len(reach) + int(reach[: most // 2].argmin()), stop)
        if self.k < 2 or regressors:
            return part
        design, response = part.columns[:-1], part.columns[-1]
        rest = response - np.linalg.lstsq(design @ design.T, design @ response)[0] @ design
        return replace(part, columns=rest[None], baseline=np.empty(0))

    def evaluate(self, points: Floats, p: int) -> tuple[Floats, Floats]:
        """At each point, minus the profile log likelihood and the triangle of eliminated cross-products."""
        losses, triangles = np.empty(len(points)), []
        for first in range(0, len(points), LANES):
            checkpoint()
            group = points[first : first + LANES]
            triangles.append(profile(group, p, *self.arguments, losses[first:]).T)
        return losses, np.concatenate(triangles)[: len(points)].reshape(-1, self.k + 1, self.k + 1)

    def work(self, p: int, q: int) -> int:
        """A bound on the operations in one trial of a descent."""
        size = max(p + self.d, q) + self.k + 3
        return len(self.pattern) * size * size * ((p + q) // LANES + 1)

    def minimise(self, descent: Descent, p: int, tolerance: float) -> Descent:
        """Run a descent to its end, in compiled stretches that are short enough to stop between."""
        trials = WORK_BETWEEN_CHECKPOINTS // self.work(p, len(descent.point) - p)
        if not trials:
            return descent.finish(lambda points: self.evaluate(points, p)[0], tolerance)
        d, columns, pattern, n = self.arguments
        checkpoint()
        while not _descend(*descent, tolerance, trials, p, d, columns, pattern, n):
            checkpoint()
        return descent

    def innovations(self, point: Floats, p: int, coefficients: Floats, ahead: int = 0) -> Innovations:
        """Those of the last row less `coefficients` times the others, and of `ahead` further gaps holding zero."""
        d, columns, pattern, _ = self.arguments
        rest = columns[-1:] - np.dot(coefficients, columns[:-1])
        if ahead:
            d = self.d
            rest = np.concatenate((rest, np.zeros((1, ahead))), axis=1)
            pattern = np.concatenate((pattern, np.full(ahead, GAP, np.uint8)))
        errors, variances = np.empty((len(pattern), 1)), np.empty(len(pattern))
        run_filter(point[None], p, d, rest, pattern, np.ones((1, LANES)), errors, variances)
        return Innovations(errors[:, 0], variances)
