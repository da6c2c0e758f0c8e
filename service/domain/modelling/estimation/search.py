"""Finding the highest of the likelihood's many maxima.

Each structure starts from those just below it, so it never ends below a model nested in it. A thorough search also
tries the far starts.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from service.domain.modelling.estimation import starts
from service.domain.modelling.estimation.design import NO_POINT, Design
from service.domain.modelling.estimation.polynomials import first_inverses
from service.domain.numerics.kernels import Floats
from service.domain.numerics.optimiser import Descents, Minimum
from service.domain.processes.structure import Structure

SEARCH_VALUES = 20_000  # starts are compared on at most this many values
SEASONAL_SEARCH_VALUES = 2_500  # a seasonal filter costs more, by the square of the period
FULL_LATTICE = 5  # up to this p and q, every nested order is fitted
TOLERANCE = 1e-4  # in log likelihood, for each start
CARRIED_TOLERANCE = 1e-3  # from a part of the series to the whole
FINAL_TOLERANCE = 1e-14  # for the best, times n^2: the rounding in a finite difference grows with the series
MAX_TRIALS, TRIALS_A_PARAMETER = 300, 10
QUICK_TRIALS = 40  # for comparing orders on a long series, where more go only to ridges and exact formulas
# The likelihood always levels off on the unit circle, so a mixed model's far starts often end there. Such a point
# has no standard errors, and must gain more than this to displace a maximum that has them.
TIE = 0.05
PINNED = 0.999  # an MA partial autocorrelation that counts as on the circle


def descend(
    design: Design,
    structure: Structure,
    starts: Floats,
    inverse_hessians: Floats | None = None,
    tolerance: float = TOLERANCE,
    most_trials: int | None = None,
) -> list[Minimum]:
    """From each start, a row, to the nearest maximum of the likelihood."""
    if inverse_hessians is None:
        inverse_hessians = first_inverses(starts, structure.shape, design.n)
    trials = most_trials or MAX_TRIALS + TRIALS_A_PARAMETER * structure.size
    return design.minimise(Descents.starting(starts, inverse_hessians), structure, tolerance, trials)


@lru_cache(maxsize=1024)
def _just_below(structure: Structure) -> tuple[Structure, ...]:
    p, q = structure.p, structure.q
    if p and q and max(p, q) > FULL_LATTICE:
        within = structure._replace(p=min(p, FULL_LATTICE), q=min(q, FULL_LATTICE))
        return structure._replace(q=0), structure._replace(p=0), within
    return tuple(structure._replace(**{name: order - 1}) for name in "pqPQ" if (order := getattr(structure, name)))


def _is_pinned(structure: Structure, point: Floats) -> bool:
    """Whether a plain mixed model has an MA root on the unit circle."""
    if structure.is_seasonal or not structure.p:
        return False
    return any(abs(math.sin(value)) > PINNED for value in structure.split(point).ma.tolist())


def _least_gain(structure: Structure, other: Minimum, best: Minimum) -> float:
    """What the end of a far start must gain to displace the best so far."""
    return TIE if _is_pinned(structure, other.point) and not _is_pinned(structure, best.point) else 0.0


def _is_simple(structure: Structure) -> bool:
    """A seasonal structure with no more than one plain and one seasonal parameter has no roots that could cancel."""
    if structure.is_seasonal:
        return max(structure.p + structure.q, structure.P + structure.Q) <= 1
    return not structure.size


class Search:
    """The best maximum found for each structure of one design. Without `thorough`, only near starts are tried."""

    def __init__(self, design: Design, season: Structure, thorough: bool = True) -> None:
        self.design = design
        self.thorough = thorough
        self.found: dict[Structure, Minimum] = {}
        self._carried: dict[Structure, Minimum] = {}
        part = design.part(SEARCH_VALUES if season.period == 1 else max(SEASONAL_SEARCH_VALUES, 4 * season.period))
        self._pilot = None
        if part.n < design.n:
            self._pilot = Search(part.without_regressors() if part.k > 1 else part, season, thorough)

    @property
    def pilot(self) -> "Search":
        """The search on a stretch of a long series; this one if the series is short."""
        return self._pilot or self

    def best(self, structure: Structure) -> Minimum:
        if structure not in self.found:
            self.found[structure] = self._search(structure) if self.pilot is self else self._search_whole(structure)
        return self.found[structure]

    def carried(self, structure: Structure) -> Minimum:
        """The maximum over the whole series that is nearest to the pilot's."""
        if self.pilot is self:
            return self.best(structure)
        if structure not in self._carried:
            pilot, share = self.pilot.best(structure), self.pilot.design.n / self.design.n
            self._carried[structure] = self._resume(
                structure, pilot.point, pilot.inverse_hessian * share, CARRIED_TOLERANCE
            )
        return self._carried[structure]

    def _most_trials(self, structure: Structure) -> int | None:
        hurried = not self.thorough and (self.design.n > starts.LONG or structure.is_seasonal)
        return QUICK_TRIALS if hurried else None

    def _descend(self, structure: Structure, points: list[Floats]) -> list[Minimum]:
        return descend(self.design, structure, np.array(points), None, TOLERANCE, self._most_trials(structure))

    def _resume(self, structure: Structure, point: Floats, inverse: Floats, tolerance: float) -> Minimum:
        return descend(self.design, structure, point[None], inverse[None], tolerance, self._most_trials(structure))[0]

    def _nested(self, structure: Structure, smaller: Sequence[Structure]) -> list[Floats]:
        """The maxima of smaller structures, as points of this one, best first."""
        ranked = sorted(smaller, key=lambda one: self.best(one).loss)
        return [structure.resized(self.found[one].point, one) for one in ranked]

    def _search_whole(self, structure: Structure) -> Minimum:
        """On a long series: the pilot's maximum, unless a nested structure does better over the whole."""
        carried, smaller = self.carried(structure), _just_below(structure)
        if not smaller or structure.is_seasonal:  # a seasonal filter is too slow to run for each nested structure
            return carried
        if max(structure.p, structure.q) > FULL_LATTICE:
            smaller = (structure._replace(p=min(structure.p, 1), q=min(structure.q, 1)),)
        start = self._nested(structure, smaller)[0]
        if carried.loss <= self.design.evaluate(start[None], structure)[0][0]:
            return carried
        return self._descend(structure, [start])[0]

    def _search(self, structure: Structure) -> Minimum:
        near = self._near_starts(structure)
        if not (self.thorough and structure.size):
            return min(self._descend(structure, near), key=lambda end: end.loss)
        ends = self._descend(structure, near + self._far_starts(structure))
        best = min(ends[: len(near)], key=lambda end: end.loss)
        for other in ends[len(near) :]:
            if other.loss < best.loss and other.loss < best.loss - _least_gain(structure, other, best):
                best = other
        refined = self._resume(structure, best.point, best.inverse_hessian, FINAL_TOLERANCE * self.design.n**2)
        return refined._replace(converged=refined.converged or best.converged)

    def _near_starts(self, structure: Structure) -> list[Floats]:
        origin, smaller = np.zeros(structure.size), _just_below(structure)
        if structure.size <= 1 or _is_simple(structure):
            return [origin]
        if not self.thorough and structure.is_seasonal:  # a stepwise search has already been near
            return self._nested(structure, [one for one in smaller if one in self.found])[:1] or [origin]
        nested, mixed = self._nested(structure, smaller), structure.p and structure.q
        if not self.thorough or not (structure.q or structure.is_seasonal):
            return nested[: 2 if mixed else 1]
        return [*nested, origin] if len(nested) > 1 and self.design.n <= starts.LONG else nested

    def _far_starts(self, structure: Structure) -> list[Floats]:
        if max(structure.p, structure.q) > FULL_LATTICE:
            return []
        if _is_simple(structure):
            return starts.near_the_circle(structure)
        found: list[Floats] = []
        for family in starts.families(structure, self.design.n):
            smaller = family.smaller(structure)
            points = family.points(structure, self.best(smaller).point if smaller.size else NO_POINT)
            found += self._likeliest(structure, points, family.keep)
        if structure.q and self.design.n <= starts.TINY and structure.size <= 2 * FULL_LATTICE:
            found += self._likeliest(structure, starts.corners(structure), starts.CORNERS)
        return found

    def _likeliest(self, structure: Structure, points: Floats, keep: int) -> list[Floats]:
        if len(points) <= keep:
            return list(points)
        return list(points[self.design.evaluate(points, structure)[0].argsort()[:keep]])
