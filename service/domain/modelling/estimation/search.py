"""Finding the highest of the likelihood's many maxima.

Each order starts from the orders just below it, so it never ends below a model nested in it. Further starts add a
factor to both polynomials: the other maxima of a mixed model lie near such almost cancelling pairs of roots.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from service.domain.modelling.estimation.problem import Problem, polynomials
from service.domain.numerics.kernels import INT, MATRIX, VECTOR, Floats, kernel
from service.domain.numerics.optimiser import Descent

SEARCH_VALUES = 20_000  # starts are compared on at most this many values
FULL_LATTICE = 5  # up to this p and q, every nested order is fitted
TOLERANCE = 1e-4  # in log likelihood, for each start
FINAL_TOLERANCE = 1e-14  # for the best, times n^2: the rounding in a finite difference grows with the series
MAX_TRIALS = 300
QUICK_TRIALS = 40  # for comparing orders on a long series, where more go only to ridges and exact formulas
MAX_WORK = 1e9  # operations in one descent
EDGE = 0.9999
# The likelihood always levels off on the unit circle, so a mixed model's far starts often end there. Such a point
# has no standard errors, and must gain more than this to displace the maximum in hand.
TIE = 0.05
LONG = 10_000
TINY = 50  # up to this length the corners of the space are starts too
# Up to each length: how many starts have a real factor, a conjugate pair, and a factor on the MA side alone; and at
# how many frequencies pairs are screened. A short series has more maxima, and each is cheaper to reach.
STARTS = [(300, (10, 8, 3, 16)), (5_000, (5, 3, 1, 16)), (LONG, (4, 1, 1, 8)), (math.inf, (2, 1, 0, 8))]


class Maximum(NamedTuple):
    """A point of the likelihood's space, with what BFGS had learned of the curvature there."""

    loss: float
    point: Floats
    inverse_hessian: Floats
    converged: bool = True


@kernel(VECTOR, INT, MATRIX, INT)
def _with_factors(coefficients: Floats, p: int, factors: Floats, ar_degree: int) -> Floats:
    """The points of an ARMA model times each row of `factors`: c[1..] of 1 + c[1] z + … for AR, then for MA."""
    points = np.zeros((len(factors), len(coefficients) + factors.shape[1]))
    for row in range(len(factors)):
        for side in range(2):
            first, order, sign = (p, len(coefficients) - p, 1.0) if side else (0, p, -1.0)
            degree = factors.shape[1] - ar_degree if side else ar_degree
            terms = points[row, first + side * ar_degree :]
            for i in range(order + 1):
                for j in range(0 if i else 1, degree + 1):
                    own = sign * coefficients[first + i - 1] if i else 1.0
                    terms[i + j - 1] -= own * (factors[row, side * ar_degree + j - 1] if j else 1.0)
            for k in range(order + degree - 1, -1, -1):  # Levinson's recursion backwards
                partial = terms[k] if abs(terms[k]) < EDGE else math.copysign(EDGE, terms[k])
                for j in range((k + 1) // 2):
                    low, high = terms[j], terms[k - 1 - j]
                    terms[j] = (low + partial * high) / (1 - partial * partial)
                    terms[k - 1 - j] = (high + partial * low) / (1 - partial * partial)
                terms[k] = math.asin(partial) if side else math.atanh(partial)
    return points


_REAL = ((0.9, 0.97), (0.97, 0.9), (0.6, 0.6), (0.7, 0.97), (0.995, 0.97))
REAL_FACTORS = np.array([(sign * ar, sign * ma) for ar, ma in _REAL for sign in (-1, 1)])


@cache
def _conjugate_factors(count: int) -> Floats:
    """Pairs of conjugate roots that put a dip or a peak in the spectrum at each of `count` frequencies."""
    cosines = np.cos(np.pi * (np.arange(count) + 0.5) / count)
    wide, narrow = 1 - 2.4 / count, 1 - 0.8 / count
    broad, sharp = (np.column_stack((-2 * radius * cosines, np.full(count, radius**2))) for radius in (wide, narrow))
    return np.block([[broad, sharp], [sharp, broad]])


class Search:
    """The best maximum found for each order of one problem. Without `thorough`, only the nearest starts are tried."""

    def __init__(self, problem: Problem, thorough: bool = True) -> None:
        self.problem = problem
        self.thorough = thorough
        self.found: dict[tuple[int, int], Maximum] = {}
        self._carried: dict[tuple[int, int], Maximum] = {}
        part = problem.part(SEARCH_VALUES)
        self._pilot = None if part is problem else Search(part, thorough)

    @property
    def pilot(self) -> "Search":
        """The search on a stretch of a long series; this one if the series is short."""
        return self._pilot or self

    def best(self, p: int, q: int) -> Maximum:
        if (p, q) not in self.found:
            self.found[p, q] = self._search(p, q)
        return self.found[p, q]

    def descend(self, start: Floats, p: int, inverse: Floats | None = None, tolerance: float = TOLERANCE) -> Maximum:
        n = self.problem.n
        if inverse is None:  # each value brings information 1 - tanh^2 about an AR axis, and 1 about an MA axis
            inverse = np.diag([1 / (n / math.cosh(x) ** 2 + 1 if i < p else n) for i, x in enumerate(start.tolist())])
        trials = min(MAX_TRIALS + 10 * len(start), max(int(MAX_WORK / self.problem.work(p, len(start) - p)), 25))
        if not self.thorough and len(self.problem.pattern) > LONG:
            trials = min(trials, QUICK_TRIALS)
        descent = self.problem.minimise(Descent.starting(start, inverse, trials), p, tolerance)
        return Maximum(descent.loss, descent.point, descent.inverse_hessian, descent.converged)

    def _nested(self, p: int, q: int) -> list[Floats]:
        """The maxima of smaller orders, as points of this one, best first."""
        if max(p, q) <= FULL_LATTICE or not (p and q):
            orders = {(p - 1, q), (p, q - 1)}
        else:
            orders = {(p, 0), (0, q), (min(p, FULL_LATTICE), min(q, FULL_LATTICE))}
        if self.pilot is not self and max(p, q) > FULL_LATTICE:
            orders = {(min(p, 1), min(q, 1))}
        points = []
        for _, i, j in sorted((self.best(i, j).loss, i, j) for i, j in orders if min(i, j) >= 0):
            point, smaller = np.zeros(p + q), self.best(i, j).point
            point[:i], point[p : p + j] = smaller[:i], smaller[i:]
            points.append(point)
        return points

    def _factored(self, p: int, q: int, factors: Floats, ar_degree: int, keep: int) -> list[Floats]:
        """The most likely `keep` products of a smaller order's maximum with `factors`."""
        i, j = p - ar_degree, q - (factors.shape[1] - ar_degree)
        if min(i, j) < 0 or keep < 1:
            return []
        smaller = polynomials(self.best(i, j).point[None], i)[0]
        points = _with_factors(smaller, i, np.ascontiguousarray(factors), ar_degree)
        return list(points[self.problem.evaluate(points, p)[0].argsort()[:keep]])

    def _search(self, p: int, q: int) -> Maximum:
        if not p + q:
            return Maximum(self.problem.evaluate(np.empty((1, 0)), 0)[0][0], np.empty(0), np.empty((0, 0)))
        starts = self._nested(p, q)
        if self.pilot is not self:
            carried = self.carried(p, q)
            if carried.loss <= self.problem.evaluate(starts[0][None], p)[0][0]:
                return carried
            return self.descend(starts[0], p)
        if not self.thorough or not q:
            starts = starts[: 2 if p and q else 1]
        elif p and self.problem.n <= LONG:
            starts.append(np.zeros(p + q))
        best = min((self.descend(start, p) for start in starts), key=lambda maximum: maximum.loss)
        for start in self._far_starts(p, q):
            found = self.descend(start, p)
            pinned = p and np.abs(np.sin(found.point[p:])).max() > 0.999
            if found.loss < best.loss - (TIE if pinned else 0):
                best = found
        if not self.thorough:
            return best
        refined = self.descend(best.point, p, best.inverse_hessian, FINAL_TOLERANCE * self.problem.n**2)
        return refined._replace(converged=refined.converged or best.converged)

    def _far_starts(self, p: int, q: int) -> list[Floats]:
        if not (self.thorough and q) or max(p, q) > FULL_LATTICE:
            return []
        real, conjugate, one_sided, frequencies = next(counts for most, counts in STARTS if self.problem.n <= most)
        pairs = _conjugate_factors(frequencies)
        starts = self._factored(p, q, REAL_FACTORS, 1, real) + self._factored(p, q, pairs, 2, conjugate)
        starts += self._factored(p, q, REAL_FACTORS[:2, 1:], 0, one_sided if p else 2)
        starts += self._factored(p, q, pairs[:frequencies, 2:], 0, one_sided - bool(p))
        if self.problem.n <= TINY:
            corners = np.array(list(product((-1.0, 1.0), repeat=p + q)))
            starts += list(corners[self.problem.evaluate(corners, p)[0].argsort()[:8]])
        return starts

    def carried(self, p: int, q: int) -> Maximum:
        """The maximum over the whole series that is nearest to the pilot's."""
        if self.pilot is self or not p + q:
            return self.best(p, q)
        if (p, q) not in self._carried:
            pilot, share = self.pilot.best(p, q), self.pilot.problem.n / self.problem.n
            self._carried[p, q] = self.descend(pilot.point, p, pilot.inverse_hessian * share, 1e-3)
        return self._carried[p, q]
