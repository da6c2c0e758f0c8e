"""Lasting changes of level and slope, where they explain the series better than any wandering noise does.

Candidates come from stepwise regression under white noise and under a random walk. They are kept by a penalised
likelihood in which the noise is chosen afresh for every set, so that a walk is never cut into steps.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.noises import noises
from service.domain.modelling.decomposition.robust import block_means, quantile, running_median
from service.domain.modelling.decomposition.stepwise import RAMP, STEP, propose, prune
from service.domain.modelling.decomposition.tails import fit_tail
from service.domain.numerics.kernels import Floats

GROWTH = 2  # the shape exp(position t / count): with the line, it lets a curve be no event
MOST_BLOCKS = 360  # a longer series is searched as this many means
FEWEST_VALUES = 12
SHORTEST_LEVEL = 4
PROPOSING_GAIN = 7.0
# (AR(1) coefficient, shapes, most) for each round of proposals.
PROPOSALS = ((0.0, 1, 12), (0.0, 2, 5), (0.7, 2, 4), (1.0, 2, 4))
TRIES = 0.5  # independent tries for each block; calibrated on random walks by benchmarks/events.py
ROUNDING = 1e-10  # of the variance: exact series are given this much noise
NEARBY = 64  # blocks on each side within which a change's place is settled


class Term(NamedTuple):
    shape: int
    position: int

    def at(self, places: Floats, times: Floats) -> Floats:
        """Its column at some of the `times`."""
        if self.shape == GROWTH:
            return np.asarray(np.exp(self.position * (places - times[-1]) / (times[-1] - times[0])))
        origin = times[self.position]
        return np.asarray(
            (places >= origin).astype(np.float64) if self.shape == STEP else np.maximum(places - origin, 0.0)
        )

    @property
    def is_change(self) -> bool:
        return self.shape != GROWTH and self.position > 0


LINE = Term(RAMP, 0)
CURVES = (LINE, Term(GROWTH, 1), Term(GROWTH, 4))


class Change(NamedTuple):
    """A term that was kept, with its coefficient, that over its standard error, and its p-value."""

    term: Term
    size: float
    score: float
    p_value: float


def _winsorised(values: Floats) -> Floats:
    """With lone values pulled in towards their neighbours, since heavy tails would pass for short levels."""
    median = running_median(values, 2)
    median[:2], median[-2:] = values[:2], values[-2:]
    deviations = values - median
    limit = max(quantile(np.abs(deviations), 0.98), quantile(np.abs(values[1:] - values[:-1]), 0.8))
    return median + np.minimum(np.maximum(deviations, -limit), limit)


class Segmentation:
    """The changes in values without gaps, observed at `times`. `known` steps are kept whatever they gain."""

    def __init__(
        self, values: Floats, times: Floats, floor: float, alpha: float, shapes: int = 2, known: tuple[int, ...] = ()
    ):
        self.values, self.times = _winsorised(values), times
        self.width = -(-len(values) // MOST_BLOCKS)
        self.means = block_means(self.values, self.width)
        self.count = len(self.means)
        self.least_variance = floor**2 / (12 * self.width)
        self.centers = block_means(times, self.width)
        self.known = [Term(STEP, position) for position in known]
        self.bar = 2 * math.log(TRIES * self.count / alpha)
        self.changes: list[Change] = []
        if self.count >= FEWEST_VALUES and np.ptp(self.means) > 0:
            self._search(shapes)

    def _search(self, shapes: int) -> None:
        offset, margin = len(self.values) % self.width, -(-SHORTEST_LEVEL // self.width)
        pool = dict.fromkeys([*self.known, *CURVES])
        for memory, kinds, most in PROPOSALS:
            most = min(most, self.count // 8)
            for shape, block in propose(self.means, memory, min(kinds, shapes), margin, most, PROPOSING_GAIN).tolist():
                pool[Term(int(shape), offset + int(block) * self.width)] = None
        if len(pool) == len(CURVES):
            return
        kept = self._kept(list(pool)[: self.count // 2])
        if not any(term.is_change for term in kept):
            return
        for _ in range(2):
            checkpoint()
            moved = self._moved(list(kept))
            if moved == list(kept):
                break
            kept = self._kept(list(dict.fromkeys([*self.known, *CURVES, *moved])))
        while kept:
            self.changes = self._judged(kept)
            doubtful = [one for one in self.changes if one.term.is_change and one.term not in self.known]
            weakest = max(doubtful, key=lambda change: change.p_value, default=None)
            if weakest is None or weakest.p_value < TRIES * self.count * math.exp(-self.bar / 2):
                return
            self.changes = []
            kept = self._kept([term for term in dict.fromkeys([*CURVES, *kept]) if term != weakest.term])

    def _cosines(self, terms: list[Term]) -> Floats:
        """The cosine coefficients of each term's block means, and lastly of the values'."""
        rows = np.empty((len(terms) + 1, self.count))
        # A few times stand for a wide block, and the one that a change falls in is taken whole.
        offset = len(self.values) % self.width
        for row, term in zip(rows, terms, strict=False):
            row[:] = term.at(self.centers, self.times)
            if self.width > 1 and term.is_change and term.position >= offset:
                block = (term.position - offset) // self.width
                first = offset + block * self.width
                row[block] = term.at(self.times[first : first + self.width], self.times).sum() / self.width
        rows[-1] = self.means
        return np.asarray(fft.dct(rows, norm="ortho")[:, 1:])

    def _grams(self, cosines: Floats) -> Floats:
        weights = noises(self.count).weights
        grams = weights @ (cosines[:, None] * cosines).reshape(-1, self.count - 1).T
        grams[:, -1] += ROUNDING * np.maximum(grams[:, -1], grams[0, -1]) + self.least_variance * weights.sum(axis=1)
        return grams

    def _kept(self, terms: list[Term]) -> dict[Term, float]:
        """The best set of these terms, and what each gains."""
        parameter = math.log(self.count)
        costs = np.array([0.0 if term in self.known else self.bar if term.is_change else parameter for term in terms])
        charges = NOISE_CHARGE * noises(self.count).parameters
        gains = prune(self._grams(self._cosines(terms)), charges, costs, self.count - 1.0)
        return {term: gain for term, gain in zip(terms, gains.tolist(), strict=True) if gain > 0}

    def _fitted(self, terms: list[Term]) -> tuple[Floats, Floats, Floats, float]:
        """Under the best noise: the coefficients, the whitened weights that give each, and the whitened residuals."""
        cosines, family = self._cosines(terms), noises(self.count)
        grams = self._grams(cosines).reshape(-1, len(terms) + 1, len(terms) + 1)
        sizes = np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])[..., 0]
        left = np.maximum(grams[:, -1, -1] - (sizes * grams[:, :-1, -1]).sum(axis=1), 1e-300)
        best = int((self.count * np.log(left) + NOISE_CHARGE * family.parameters).argmin())
        white = np.zeros((len(terms) + 1, self.count))
        white[:, 1:] = cosines * np.sqrt(family.weights[best])
        white = fft.idct(white, norm="ortho")
        return (
            sizes[best],
            np.linalg.solve(grams[best, :-1, :-1], white[:-1]),
            white[-1] - sizes[best] @ white[:-1],
            float(family.weights[best].mean()),
        )

    def _moved(self, terms: list[Term]) -> list[Term]:
        """Each change at its best position between its neighbours, now that those are known."""
        sizes = self._fitted(terms)[0]
        rest = self.values.copy()
        for term, size in zip(terms, sizes, strict=True):
            rest -= size * term.at(self.times, self.times)
        centered = rest - rest.mean()
        memory = max(float(centered[1:] @ centered[:-1] / (centered @ centered + 1e-300)), 0.0)
        moved = list(terms)
        for index, (term, size) in enumerate(zip(terms, sizes, strict=True)):
            if not term.is_change or term in self.known:
                continue
            others = [other.position for other in moved if other.is_change and other.shape == term.shape]
            reach = NEARBY * self.width
            first = max([term.position - reach, 0, *(one for one in others if one < term.position - self.width)])
            last = min([term.position + reach, len(rest), *(one for one in others if one > term.position + self.width)])
            own = rest[first:last] + size * term.at(self.times[first:last], self.times)
            # A ramp in the values is a step in their differences, but is placed better by the values themselves.
            for shape, position in propose(own, memory, term.shape + 1, min(SHORTEST_LEVEL, len(own) // 3 + 1), 1, 0.0):
                moved[index] = Term(int(shape), first + int(position))
                if shape == term.shape:
                    rest += size * (term.at(self.times, self.times) - moved[index].at(self.times, self.times))
        return list(dict.fromkeys(moved))

    def _judged(self, gains: dict[Term, float]) -> list[Change]:
        """Discount each gain where the noise around the change is larger than elsewhere, or has heavy tails."""
        sizes, influence, residuals, precision = self._fitted(list(gains))
        squares = residuals**2 + self.least_variance + ROUNDING * self.means.var()
        reach = min(10, self.count // 6)
        window = np.ones(2 * reach + 1)
        nearby = np.convolve(squares, window, "same") / np.convolve(np.ones(self.count), window, "same")
        steps = self.values[1:] - self.values[:-1]
        df = fit_tail(steps - quantile(steps, 0.5), 1e-150).df
        changes = []
        for (term, gain), size, weights in zip(gains.items(), sizes.tolist(), influence**2, strict=True):
            variance = float(weights @ nearby)
            usual = float(weights.sum() * squares.mean())
            variance = max(variance, usual)
            if term.shape == STEP:
                variance += self._unseen_drift(term, size)
            gain *= usual / variance
            if term.shape == STEP:
                # A step in a wandering series rests on one or two values, and is only as sure as they are unusual.
                weight = min(HEAVY * precision * float(weights.sum()), 1.0) / df
                gain = math.log1p(weight * gain) / weight
            p_value = min(TRIES * self.count * math.exp(-gain / 2), 1.0)
            changes.append(Change(term, size, abs(size) / math.sqrt(variance), p_value))
        return changes

    def _unseen_drift(self, step: Term, size: float) -> float:
        """For a step at a gap: the variance of the series' moves over a time as long, beyond that of its noise."""
        near = self.times[max(step.position - self.width - 1, 0) : step.position + self.width + 1]
        lag = min(int((near[1:] - near[:-1]).max()), len(self.values) // 2)
        if lag == 1:
            return 0.0
        rest = self.values - size * step.at(self.times, self.times)
        return max(float((rest[lag:] - rest[:-lag]).var() - (rest[1:] - rest[:-1]).var()), 0.0)


NOISE_CHARGE = 2.0
HEAVY = 1.5
