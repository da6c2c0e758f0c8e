"""Steps and ramps that explain a series better than any wandering noise does.

Candidates come from stepwise regression under a few simple noises. They are kept by a penalised likelihood in which
the noise is chosen afresh for every set of them, so that a random walk is not cut into levels.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.lasting.noises import noises
from service.domain.modelling.decomposition.lasting.stepwise import RAMP, STEP, propose, select
from service.domain.modelling.decomposition.robust import block_means, quantile, running_quantile, usual_move
from service.domain.modelling.decomposition.tails import fit_tail
from service.domain.numerics.kernels import VECTOR, Floats, kernel
from service.domain.processes.shapes import ramp, step

GROWTH, PARABOLA = 2, 3  # further forms, which with the line let a smooth curve be no event
SLOWEST_GROWTH, FASTEST_GROWTH = 0.5, 25.0  # logarithms; the parabola serves below, and a ramp above
MOST_BLOCKS = 360  # a longer series is searched as this many means
FEWEST_BLOCKS = 12
SHORTEST_LEVEL = 4
PROPOSING_GAIN = 7.0  # twice the log likelihood
WORTH_WEIGHING = 0.6  # of the gain that a change needs
UNSUITABLE = 2.0  # times the sum of squares that an AR(1) leaves
# For each round of proposals: the noise's AR(1) coefficient, the last form allowed, and how many at most.
ROUNDS = ((1.0, RAMP, 4), (0.0, RAMP, 4), (None, RAMP, 3), (0.0, STEP, 12))
OWN_SHARE = 0.85  # None is this share of the series' own coefficient, which its changes have raised
CURVE_COST = 0.85  # of the cost of a change: a bend is a break unless a curve fits it about as well
# A gain g has the p-value tries exp(-g / 2). Both are calibrated on wandering series by benchmarks/events.py.
TRIES = 14.0  # times the values in a block, for a real series departs from these noises more the longer it is
JUMP_TRIES = 0.3  # more for each value, where a step rests on one difference alone
ROUNDING = 1e-10  # of the variance: an exact series is given this much noise
NEARLY = 5.0  # times alpha: such a change is no event, but stays in so as not to be taken for noise
UNPULLED, USUAL_STEP = 0.98, 0.8  # quantiles of the deviations and of the steps: a value within either stays
NEARBY = 64  # blocks on each side within which a change's place is settled


class Shape(NamedTuple):
    """A step or ramp from a position, a parabola, or growth by a factor of exp(position / 100) in all."""

    form: int
    position: int

    def at(self, when: Floats, times: Floats) -> Floats:
        """Its height at any times, where the series was observed at `times`."""
        if self.form in (GROWTH, PARABOLA):
            share = (when - float(times[-1])) / float(times[-1] - times[0])
            return (
                np.exp(self.position / 100 * (share + (self.position < 0)))
                if self.form == GROWTH
                else (share + 0.5) ** 2
            )
        since = when - float(times[self.position])
        return step(since) if self.form == STEP else ramp(since)

    @property
    def is_change(self) -> bool:
        return self.form in (STEP, RAMP) and self.position > 0


LINE = Shape(RAMP, 0)


def _curves(values: Floats) -> list[Shape]:
    """The line, a parabola, and the exponential that passes through the means of the three thirds, if one does."""
    first, middle, last = block_means(values, len(values) // 3)[-3:].tolist()
    curves = [LINE, Shape(PARABOLA, 0)]
    if (last - middle) * (middle - first) > 0:
        rate = 3 * math.log((last - middle) / (middle - first))
        if SLOWEST_GROWTH < abs(rate) < FASTEST_GROWTH:
            curves.append(Shape(GROWTH, round(100 * rate)))
    return curves


class KeptShape(NamedTuple):
    """A shape that was kept, with its coefficient, that over its standard error, and its p-value."""

    shape: Shape
    size: float
    score: float
    p_value: float


class _Regression(NamedTuple):
    """A regression under the noise that suits it best, with everything whitened."""

    sizes: Floats
    influence: Floats  # a row for each shape: the weights on the values that give its size
    residuals: Floats
    precision: float  # 1 / the variance of one value given all the others


@kernel(VECTOR)
def _winsorised(values: Floats) -> Floats:
    """With lone values pulled in towards their neighbours, since heavy tails would pass for short levels."""
    median, pulled = running_quantile(values, 2, 0.5), values.copy()
    sizes = np.zeros(len(values))
    for t in range(2, len(values) - 2):
        sizes[t] = abs(values[t] - median[t])
    limit = max(quantile(sizes, UNPULLED), usual_move(values, 1, USUAL_STEP))
    for t in range(2, len(values) - 2):
        pulled[t] = min(max(values[t], median[t] - limit), median[t] + limit)
    return pulled


@kernel(VECTOR, reorder=True)
def _memory(values: Floats) -> tuple[float, float]:
    """The coefficient of an AR(1) about the mean, held between 0 and 1, and the sum of squares that it leaves."""
    mean, shared, squares, left = values.mean(), 0.0, 1e-300, 0.0
    for t in range(len(values) - 1):
        shared += (values[t] - mean) * (values[t + 1] - mean)
        squares += (values[t] - mean) ** 2
    memory = min(max(shared / squares, 0.0), 1.0)
    for t in range(len(values) - 1):
        left += (values[t + 1] - mean - memory * (values[t] - mean)) ** 2
    return memory, left


def segment(
    values: Floats, times: Floats, grain: float, alpha: float, last_form: int = RAMP, jumps: Sequence[int] = ()
) -> list[KeptShape]:
    """The changes and the curves beside them, or nothing if there is no change. Steps at `jumps` need no evidence.

    Changes that nearly pass, and steps at gaps, are returned too.
    """
    search = _Search(_winsorised(values), times, grain, alpha, [Shape(STEP, position) for position in jumps])
    if search.count < FEWEST_BLOCKS and not jumps:
        return []
    candidates = search.candidates(last_form)
    gains = search.best_of(candidates) if candidates else {}
    for _ in range(2):
        if not any(shape.is_change for shape in gains):
            return []
        moved = search.moved(list(gains))
        if moved == list(gains):
            break
        gains = search.best_of(moved)
    while any(shape.is_change for shape in gains):
        pieces = search.judged(gains)
        # A step across a gap stays in even if it is no event, or ramps would stand in for it.
        tested = [piece for piece in pieces if piece.shape.is_change and piece.shape not in search.jumps]
        doubtful = [piece for piece in tested if search.longest_wait(piece.shape) <= search.width]
        weakest = max(doubtful, key=lambda piece: piece.p_value, default=None)
        if weakest is None or weakest.p_value < NEARLY * alpha:
            return pieces
        gains = search.best_of([shape for shape in gains if shape != weakest.shape])
    return []


class _Search:
    """The regressions of one series' block means on sets of shapes."""

    def __init__(self, values: Floats, times: Floats, grain: float, alpha: float, jumps: list[Shape]) -> None:
        self.values, self.times, self.jumps = values, times, jumps
        self.width = math.ceil(len(values) / MOST_BLOCKS)
        self.offset = len(values) % self.width
        self.means, self.centers = block_means(values, self.width), block_means(times, self.width)
        self.count, self.tries = len(self.means), TRIES * self.width
        self.curves = _curves(self.means)
        self.bar = 2 * math.log(self.tries / alpha)
        self.least_variance = grain**2 / (12 * self.width)

    def candidates(self, last_form: int) -> list[Shape]:
        """The jumps, and what each round proposes, unless it is plain that nothing would be kept."""
        own, plain = _memory(self.means)
        worth = math.exp(WORTH_WEIGHING * self.bar / self.count)
        margin, found, is_promising = math.ceil(SHORTEST_LEVEL / self.width), list(self.jumps), bool(self.jumps)
        for memory, form, most in ROUNDS:
            memory, most = OWN_SHARE * own if memory is None else memory, min(most, self.count // 6)
            rows = propose(self.means, memory, min(form, last_form), margin, most, PROPOSING_GAIN).tolist()
            if not rows or rows[0][2] < worth * rows[-1][3]:
                continue
            if rows[-1][3] > UNSUITABLE * plain:
                rows = rows[:2]  # under a noise that is plainly wrong, a walk yields steps without end
            is_promising |= any(row[3] * worth ** (index + 1) < plain for index, row in enumerate(rows))
            found += [Shape(int(row[0]), self.offset + int(row[1]) * self.width) for row in rows]
        return found if is_promising else []

    def best_of(self, candidates: list[Shape]) -> dict[Shape, float]:
        """The best set of these shapes and the curves, with twice the log likelihood that each gains."""
        checkpoint()
        shapes = list(dict.fromkeys([*self.jumps, *self.curves, *candidates]))[: max(self.count // 2, 1)]
        costs = np.array([self.bar if shape.is_change else CURVE_COST * self.bar for shape in shapes])
        if LINE in shapes:
            costs[shapes.index(LINE)] = math.log(self.count)
        costs[: len(self.jumps)] = 0.0
        products, charges = self._products(self._cosines(shapes)), noises(self.count).charges
        score, gains = select(products.copy(), charges, costs, self.count - 1.0)
        kept = {shape: gain for shape, gain in zip(shapes, gains.tolist(), strict=True) if gain > 0}
        if self.jumps or not any(shape.is_change for shape in kept):
            return kept
        # A stepwise path can miss the best set without changes, which is the one to beat. A ramp that happens to need
        # no line gets no credit for that, or any slope that wanders away from zero would pass for one.
        if LINE not in kept and any(shape.form == RAMP for shape in kept):
            costs[0] = 0.0
        rows = np.array([*range(len(self.curves)), len(shapes)])
        pairs = (rows[:, None] * (len(shapes) + 1) + rows).reshape(-1)
        return kept if score < select(products[pairs], charges, costs[: len(self.curves)], self.count - 1.0)[0] else {}

    def moved(self, shapes: list[Shape]) -> list[Shape]:
        """Each change at its best position among the single values, now that its neighbours are known."""
        times, sizes = self.times, self._regression(shapes).sizes
        rest = self.values.copy()
        for shape, size in zip(shapes, sizes, strict=True):
            rest -= size * shape.at(times, times)
        rest -= rest.mean()
        memory = min(max(float(rest[1:] @ rest[:-1] / (rest @ rest + 1e-300)), 0.0), 1.0)
        moved = list(shapes)
        for index, (shape, size) in enumerate(zip(shapes, sizes, strict=True)):
            if not shape.is_change or shape in self.jumps:
                continue
            checkpoint()
            others = [other.position for other in moved if other.is_change and other.form == shape.form]
            at, reach = shape.position, NEARBY * self.width
            first = max([at - reach, 0, *(other for other in others if other < at - self.width)])
            last = min([at + reach, len(rest), *(other for other in others if other > at + self.width)])
            own = rest[first:last] + size * shape.at(times[first:last], times)
            for form, position, _, _ in propose(
                own, memory, shape.form, min(SHORTEST_LEVEL, len(own) // 3 + 1), 1, 0.0
            ):
                if form == shape.form:
                    moved[index] = Shape(shape.form, first + int(position))
                    rest[first:last] = own - size * moved[index].at(times[first:last], times)
        return moved

    def judged(self, gains: dict[Shape, float]) -> list[KeptShape]:
        """Discount each gain for what the noises leave out: spells of larger noise, gaps and heavy tails."""
        fit = self._regression(list(gains))
        squares = fit.residuals**2 + self.least_variance + ROUNDING * self.means.var()
        window = np.ones(2 * min(10, self.count // 6) + 1)
        nearby = np.convolve(squares, window, "same") / np.convolve(np.ones(self.count), window, "same")
        steps = self.values[1:] - self.values[:-1]
        df = fit_tail(steps - quantile(steps, 0.5), math.sqrt(self.least_variance)).df
        pieces = []
        for (shape, gain), size, weights in zip(gains.items(), fit.sizes.tolist(), fit.influence**2, strict=True):
            usual = float(weights.sum() * squares.mean())
            variance = max(float(weights @ nearby), usual) + self._unseen_drift(shape, size)
            gain, tries = gain * usual / variance, self.tries
            if shape.form == STEP:
                # A step in a random walk is one difference, with twice the variance of one value given the others.
                sharpness = min(fit.precision * float(weights.sum()) / 1.5, 1.0) ** 2
                # In white noise, whose precision is 1 where a walk's is 2, each block is that many values.
                sharpness /= self.width ** min(max(2 - fit.precision, 0.0), 1.0)
                squared_ratio = self.count * math.expm1(gain / self.count)
                gain = min(gain, df / sharpness * math.log1p(squared_ratio * sharpness / df))
                tries += JUMP_TRIES * sharpness * len(self.values)
            pieces.append(
                KeptShape(shape, size, abs(size) / math.sqrt(variance), min(tries * math.exp(-gain / 2), 1.0))
            )
        return pieces

    def longest_wait(self, shape: Shape) -> int:
        """For a step, the most time that passes between two values near it."""
        near = self.times[max(shape.position - self.width - 1, 0) : shape.position + self.width + 1]
        return int((near[1:] - near[:-1]).max()) if shape.form == STEP else 0

    def _unseen_drift(self, shape: Shape, size: float) -> float:
        """For a step at a gap: the variance of the series' moves over a time as long, beyond that of its noise."""
        lag = min(self.longest_wait(shape), len(self.values) // 2)
        if lag <= 1:
            return 0.0
        rest = self.values - size * shape.at(self.times, self.times)
        return max(float((rest[lag:] - rest[:-lag]).var() - (rest[1:] - rest[:-1]).var()), 0.0)

    def _cosines(self, shapes: list[Shape]) -> Floats:
        """The cosine coefficients, but for the mean, of each shape's block means and lastly of the values'."""
        rows = np.empty((len(shapes) + 1, self.count))
        for row, shape in zip(rows, shapes, strict=False):
            row[:] = shape.at(self.centers, self.times)
            block, within = divmod(shape.position - self.offset, self.width)
            if shape.is_change and within and block >= 0:
                first = shape.position - within
                row[block] = shape.at(self.times[first : first + self.width], self.times).mean()
        rows[-1] = self.means
        return np.asarray(fft.dct(rows, norm="ortho", overwrite_x=True)[:, 1:])

    def _products(self, cosines: Floats) -> Floats:
        """The rows' cross-products under each noise, with the values given the noise of their rounding."""
        family = noises(self.count)
        products = family.products(cosines)
        products[-1] += ROUNDING * np.maximum(products[-1], products[-1, 0])
        products[-1] += self.least_variance * family.weights.sum(axis=0)
        return products

    def _regression(self, shapes: list[Shape]) -> _Regression:
        cosines, family = self._cosines(shapes), noises(self.count)
        grams = self._products(cosines).T.reshape(-1, len(cosines), len(cosines))
        sizes = np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])[..., 0]
        left = np.maximum(grams[:, -1, -1] - (sizes * grams[:, :-1, -1]).sum(axis=1), 1e-300)
        best = int((self.count * np.log(left) + family.charges).argmin())
        white = np.zeros((len(cosines), self.count))
        white[:, 1:] = family.whitened(cosines, best)
        white = fft.idct(white, norm="ortho")
        return _Regression(
            sizes=sizes[best],
            influence=np.linalg.inv(grams[best, :-1, :-1]) @ white[:-1],
            residuals=white[-1] - sizes[best] @ white[:-1],
            precision=float(family.weights[:, best].mean()),
        )
