"""A regression with ARIMA errors, laid out for the filter."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.filter import (
    SAMPLE,
    GapMask,
    Sample,
    SampleFields,
    concentrate,
    profile,
    run_filter,
)
from service.domain.modelling.estimation.polynomials import SHAPE
from service.domain.modelling.estimation.start_up import UnknownStarts, unknown_starts
from service.domain.numerics.kernels import FLOAT, INT, Floats, kernel
from service.domain.numerics.normal_equations import solve
from service.domain.numerics.optimiser import DESCENTS, DescentFields, Descents, Minimum, advance, stencils
from service.domain.numerics.packs import PACK
from service.domain.processes.structure import ArmaShape, Structure, differenced, differencing
from service.domain.series.inverses import interpolated
from service.errors import Unanswerable

WORK_BETWEEN_CHECKPOINTS = 20_000_000  # operations on packs: some hundredths of a second
MAX_WORK, FEWEST_TRIALS = 10**9, 25  # operations in one descent, unless they allow fewer trials than these
# Past this many cross-products, a pack is better spent on eight columns than on eight points.
WIDE = 200_000
TREND_COLUMNS = 2  # a level and a slope, which trade off against a root near 1 and so are never set aside
VANISHED = 1e-20  # the mean square of a column of size 1 that differencing has left only rounding of
EACH_ALONE = np.eye(PACK)  # the mix that gives each row its own place in the pack
WHITE_NOISE, NO_POINT = Structure(), np.empty(0)


class Innovations(NamedTuple):
    """A row of one-step errors for each series, scaled to a common variance; at a gap, unscaled."""

    errors: Floats
    variances: Floats  # relative to the common one
    log_variances: Floats  # their sum where observed, as a pack


def innovations(sample: Sample, structure: Structure, point: Floats, rows: Floats) -> Innovations:
    """Filter each of `rows`, with the gaps of `sample`."""
    length = len(sample.gaps)
    errors, packs, variances = np.empty(rows.shape), np.empty((length, PACK)), np.empty(length)
    for first in range(0, len(rows), PACK):
        checkpoint()
        group = sample._replace(columns=np.ascontiguousarray(rows[first : first + PACK]))
        _, log_variances = run_filter(point[None], structure.shape, group.fields, EACH_ALONE, packs, variances)
        errors[first : first + PACK] = packs.T[: len(group.columns)]
    return Innovations(errors, variances, log_variances)


def sample_of(columns: Floats, gaps: GapMask, lags: tuple[int, ...]) -> tuple[Sample, UnknownStarts]:
    """`columns` are differenced at `lags`, and `gaps` are those of the values before that."""
    starts, later = unknown_starts(gaps, lags), gaps[sum(lags) :]
    n = len(later) - int(np.count_nonzero(later))
    polynomial = differencing(lags if n < len(later) else ())
    if starts.anchors:
        columns = np.concatenate((starts.columns, columns))
    return Sample(columns, later, polynomial, n - len(starts.anchors), len(starts.anchors)), starts


def _cross_products(sample: Sample, rows: Floats) -> Floats:
    """Of some rows, as if the differences were white noise: the placeholders at gaps have no part in them."""
    if len(sample.differencing):
        rows = innovations(sample, WHITE_NOISE, NO_POINT, rows).errors
    if sample.n + sample.unknown_starts < len(sample.gaps):
        rows = rows[:, ~sample.gaps]
    return rows @ rows.T


@kernel(DESCENTS, FLOAT, INT, INT, SHAPE, SAMPLE)
def _descend(
    descents: DescentFields, tolerance: float, most_trials: int, rounds: int, shape: ArmaShape, sample: SampleFields
) -> bool:
    """Whether all have ended within so many rounds."""
    for _ in range(rounds):
        points = stencils(descents)
        if not len(points):
            return True
        advance(descents, profile(points, shape, sample)[0], tolerance, most_trials)
    return False


@dataclass(frozen=True)
class Design:
    """The response is `baseline @ regressors + scale * last row` of the sample's columns.

    The regressors are the unknown start-up values, then those `kept` of the ones that were given.
    """

    sample: Sample
    starts: UnknownStarts
    kept: NDArray[np.intp]
    baseline: Floats
    scale: float

    @classmethod
    def of(cls, values: Floats, regressors: Floats, lags: tuple[int, ...]) -> "Design":
        """`values` has NaN at gaps. The rows of `regressors` explain its differences at `lags`."""
        columns = np.concatenate((regressors, differenced(interpolated(values), lags)[None]))
        sample, starts = sample_of(columns, np.isnan(values), lags)
        if sample.n < 1:
            raise Unanswerable("too_short", "The differences leave no values of this series. Send more.")
        gram = _cross_products(sample, sample.columns)
        # Least squares comes out first, so that the filter's cross-products do not cancel.
        baseline, kept = solve(gram, VANISHED * sample.n)
        if len(kept) + 1 < len(gram):
            sample, baseline = sample._replace(columns=sample.columns[[*kept, -1]]), baseline[kept]
        response = sample.columns[-1:]
        response -= baseline @ sample.columns[:-1]
        scale = float(np.sqrt(_cross_products(sample, response)[0, 0] / sample.n))
        response /= scale or 1.0
        return cls(sample, starts, kept[sample.unknown_starts :] - sample.unknown_starts, baseline, scale)

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def k(self) -> int:
        """How many coefficients are parameters of the model."""
        return len(self.baseline) - self.sample.unknown_starts

    @property
    def is_wide(self) -> bool:
        return self.k > TREND_COLUMNS and len(self.sample.gaps) * self.k**2 > WIDE

    def evaluate(self, points: Floats, structure: Structure) -> tuple[Floats, Floats]:
        """At each point, minus the profile log likelihood and the triangle of eliminated cross-products."""
        if self.is_wide:
            found = [self._profile_wide(point, structure) for point in points]
        else:
            found, step = [], PACK * max(WORK_BETWEEN_CHECKPOINTS // self.work(structure), 1)
            for first in range(0, len(points), step):
                checkpoint()
                found.append(profile(points[first : first + step], structure.shape, self.sample.fields))
        if len(found) == 1:
            return found[0]
        return np.concatenate([losses for losses, _ in found]), np.concatenate([triangles for _, triangles in found])

    def _profile_wide(self, point: Floats, structure: Structure) -> tuple[Floats, Floats]:
        errors, _, log_variances = innovations(self.sample, structure, point, self.sample.columns)
        errors[:, self.sample.gaps] = 0
        gram, loss = np.triu(errors @ errors.T).reshape(-1, 1).repeat(PACK, axis=1), np.empty(1)
        concentrate(gram, log_variances, self.sample.fields, loss)
        return loss, gram[:, 0].copy().reshape(1, len(errors), len(errors))

    def narrowed(self, adjustment: Floats) -> "Design":
        """With all but the first regressors fixed, at these coefficients of the last row."""
        free, columns = self.sample.unknown_starts + TREND_COLUMNS, self.sample.columns
        rest = columns[-1] - adjustment[free:] @ columns[free:-1]
        sample = self.sample._replace(columns=np.concatenate((columns[:free], rest[None])))
        return replace(self, sample=sample, kept=self.kept[:TREND_COLUMNS], baseline=self.baseline[:free])

    def between(self, start: int, stop: int) -> "Design":
        """A stretch, for comparing points: it takes the unknown start-up values at their baseline."""
        sample, first = self.sample, self.sample.unknown_starts
        gaps, columns = sample.gaps[start:stop], np.ascontiguousarray(sample.columns[first:, start:stop])
        part = Sample(columns, gaps, sample.differencing, len(gaps) - int(np.count_nonzero(gaps)), 0)
        return replace(self, sample=part, baseline=self.baseline[first:])

    def part(self, most: int) -> "Design":
        """The latest stretch of `most` values that is not much quieter than is usual for the series."""
        if self.n <= most:
            return self
        gaps, response = self.sample.gaps, self.sample.columns[-1]
        observed = np.flatnonzero(~gaps)
        edges = np.append(observed[len(observed) % most :: most], len(gaps))
        energies = np.array([np.diff(response[a : min(b, a + 2 * most)]).var() for a, b in pairwise(edges)])
        chosen = np.flatnonzero(energies >= max(float(np.median(energies)) / 4, energies.max() * 1e-9))[-1]
        start, stop = edges[chosen : chosen + 2]
        # A difference that reaches back into a gap holds its placeholder, so start where fewest do.
        span = len(self.sample.differencing)
        reach = np.convolve(gaps[max(start - span, 0) : stop], np.ones(span + 1), "valid")
        return self.between(stop - len(reach) + int(reach[: most // 2].argmin()), stop)

    def without_regressors(self) -> "Design":
        """With them taken out by least squares. Those that are distinct over a series need not be so over a part."""
        regressors, response = self.sample.columns[:-1], self.sample.columns[-1]
        gram = _cross_products(self.sample, self.sample.columns)
        rest = response - np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1])[0] @ regressors
        return replace(self, sample=self.sample._replace(columns=rest[None]), baseline=np.empty(0))

    def work(self, structure: Structure) -> int:
        """A bound on the operations in one trial of a descent."""
        size = structure.state_size(len(self.sample.differencing)) + len(self.sample.columns) + 2
        return len(self.sample.gaps) * size * size * (structure.size // PACK + 1)

    def minimise(self, descents: Descents, structure: Structure, tolerance: float, most_trials: int) -> list[Minimum]:
        """Run descents to their ends, in compiled stretches that are short enough to stop between."""
        work = self.work(structure)
        most_trials = min(most_trials, max(MAX_WORK // work, FEWEST_TRIALS))
        rounds = WORK_BETWEEN_CHECKPOINTS // (work * len(descents.points))
        if not rounds:
            return descents.finish(lambda points: self.evaluate(points, structure)[0], tolerance, most_trials)
        checkpoint()
        while not _descend(descents[:], tolerance, most_trials, rounds, structure.shape, self.sample.fields):
            checkpoint()
        return descents.ends

    def residuals(self, structure: Structure, point: Floats, adjustment: Floats) -> Floats:
        """The innovations of the last row less `adjustment` times the others; NaN where they do not count."""
        rest = self.sample.columns[-1:] - adjustment @ self.sample.columns[:-1]
        errors: Floats = innovations(self.sample, structure, point, rest).errors[0]
        errors[self.sample.gaps] = np.nan
        errors[self.starts.anchors[: self.sample.unknown_starts]] = np.nan
        return errors
