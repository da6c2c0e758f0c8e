"""Spikes, bursts and jumps: places where the series leaves its neighbourhood further than it does elsewhere.

The series is viewed as means of 1, 4, 16, ... values, each against their running median, so that a long faint burst
shows as well as a spike. Its single steps are a last view, in which a wandering or smooth series shows its events.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.event import Event, change, excursion
from service.domain.modelling.decomposition.robust import (
    Observed,
    block_means,
    clamped,
    local_size,
    running_quantile,
    usual_move,
)
from service.domain.modelling.decomposition.tails import HEAVIEST, Tail, fit_tail
from service.domain.numerics.kernels import FLOAT, VECTOR, Floats, kernel
from service.domain.series.series import extent

# The constants are calibrated by benchmarks/events.py.
WIDTH_RATIO, FEWEST_BLOCKS = 4, 25
REACH = 10  # blocks on each side of the running median
# The shares of `alpha` sum to more than 1, because the views mostly agree and their tails err on the heavy side.
SINGLES_SHARE, MEANS_SHARE, STEPS_SHARE = 1.0, 0.2, 0.25
SHORT, MOST_FOR_SHORT = 64, 3.0  # below this length they err more so, and the share grows by up to this factor
CLIP = 2.2  # standard deviations: means are to show what lasts, so no one value may carry them
HEAVIEST_OF_MEANS = 0.1  # and so their tail is nearly normal
WANDER = 0.7  # a quantile of the moves across half a window; a walk strays about that far from its median
END_LAG = 1.5
TURBULENT = 1.5  # noise more than this many times the usual is judged by its own size
CLEAR = 3.0  # standard deviations: a value this far out belongs to the burst beside it
UNDONE = 0.5  # a step back by this share of a step undoes it
SETTLING = 4  # values on each side of a jump that must agree with it
VALUES_PER_PAUSE, LONGEST_PAUSE = 200, 12


def longest_burst(count: int) -> int:
    """What lasts longer than this is a change of level."""
    return max(count // 10, min(count // 4, 6), 3)


class _View(NamedTuple):
    """A running median, what the deviations from it were divided by, the results, and their tail."""

    median: Floats
    scale: Floats
    deviations: Floats
    tail: Tail


@kernel(VECTOR, VECTOR, FLOAT)
def _about_median(values: Floats, noisiness: Floats, grain: float) -> tuple[Floats, Floats, Floats, float]:
    """The first fields of a `_View`, and the size that the deviations of a wandering series reach anyway."""
    count = len(values)
    reach = min(REACH, max(count // 3, 2))
    median = running_quantile(values, reach, 0.5)
    deviations = values - median
    scale = local_size(deviations / noisiness)
    for t in range(count):  # so that a spell of large noise is not taken for many events
        scale[t] = noisiness[t] * max(scale[t] / TURBULENT, 1.0)
    floor = max(grain, usual_move(values, min(reach, max(count // 5, 1)), WANDER))
    # Near an end the median is of values to one side, and lags by about as much as it moved just before.
    span = min(2 * reach, count - 1)
    for end, inwards in ((0, 1), (count - 1, -1)):
        lag = END_LAG * (median[end] - median[end + inwards * span]) / floor
        for distance in range(min(reach, count)):
            t = end + inwards * distance
            scale[t] = max(scale[t], math.sqrt(min(noisiness[t], 1.0) ** 2 + (reach - distance) / reach * lag**2))
    return median, scale, deviations / scale, floor


def _view(values: Floats, noisiness: Floats, grain: float, heaviest: float = HEAVIEST) -> _View:
    checkpoint()
    median, scale, deviations, floor = _about_median(values, noisiness, grain)
    return _View(median, scale, deviations, fit_tail(deviations, grain, floor, heaviest))


def _outstanding(view: _View, share: float, alpha: float) -> Iterator[tuple[int, float, float]]:
    """The place, score and p-value of each peak that passes, largest first. Zeroing a deviation withdraws it."""
    deviations, tries = view.deviations, len(view.deviations) / share
    _, low, high = extent(deviations)
    if tries * view.tail.chance(max(high, -low)) >= alpha:
        return
    sizes = np.abs(deviations)
    passing = np.flatnonzero(sizes > view.tail.limit(min(alpha / tries, 1.0)))
    for at in passing[np.argsort(-sizes[passing], kind="stable")].tolist():
        if deviations[at]:
            checkpoint()
            yield at, float(sizes[at]) / view.tail.spread, tries * view.tail.chance(sizes[at])


def _run_around(excess: Floats, start: int, stop: int, clear: float) -> tuple[int, int]:
    """The run around start:stop that is nearer to its own mean than to zero, with any `clear` values beside it."""
    middle = start + int(excess[start:stop].argmax())
    for _ in range(2):
        gains = excess - min(excess[start:stop].mean() / 2, clear)
        start = middle - int(gains[middle::-1].cumsum().argmax())
        stop = middle + 1 + int(gains[middle:].cumsum().argmax())
    return start, stop


class Excursions:
    """The spikes and bursts, the jumps, and the values with each spike and burst replaced by the level around it."""

    def __init__(self, observed: Observed, alpha: float) -> None:
        self._observed, self._alpha = observed, alpha
        self.calm = observed.values.copy()
        self.passing: list[Event] = []
        self.jumps: list[Event] = []
        singles = _view(self.calm, observed.noisiness, observed.grain)
        clipped = singles.median + singles.scale * clamped(singles.deviations, CLIP * singles.tail.spread)
        self._take(singles, 1, SINGLES_SHARE * min(max(SHORT / len(clipped), 1.0), MOST_FOR_SHORT))
        width, heaviest = WIDTH_RATIO, HEAVIEST_OF_MEANS if singles.tail.active == 1 else HEAVIEST
        while len(clipped) >= FEWEST_BLOCKS * width:
            for event in self.passing:
                clipped[event.start : event.stop] = self.calm[event.start : event.stop]
            means, noisiness = block_means(clipped, width), block_means(observed.noisiness, width)
            self._take(_view(means, noisiness, observed.grain / math.sqrt(width), heaviest), width, MEANS_SHARE)
            width *= WIDTH_RATIO
        self._take_steps()

    def _take(self, view: _View, width: int, share: float) -> None:
        """Follow each outstanding block to the values that make it so."""
        count, offset = len(self.calm), len(self.calm) % width
        for block, score, p_value in _outstanding(view, share, self._alpha):
            at, sign = offset + block * width, math.copysign(1, view.deviations[block])
            first, last = max(at - REACH * width, 0), min(at + (REACH + 1) * width, count)
            level = view.median[np.maximum(np.arange(first, last) - offset, 0) // width]
            excess = sign * (self._observed.values[first:last] - level)
            clear = CLEAR * view.tail.spread * view.scale[block] * math.sqrt(width)
            start, stop = _run_around(excess, at - first, at - first + width, clear)
            size = sign * float(excess[start:stop].mean())
            self.calm[first + start : first + stop] = level[start:stop]
            start, stop = first + start, first + stop
            view.deviations[max(start - offset, 0) // width : max(stop - 1 - offset, 0) // width + 1] = 0.0
            self.passing.append(excursion(start, stop, size=size, score=score, p_value=p_value))

    def _take_steps(self) -> None:
        """An outstanding step that is soon undone bounds a spike or burst. One that holds is a jump."""
        times, noisiness = self._observed.times, self._observed.noisiness
        steps = self.calm[1:] - self.calm[:-1]
        # A walk goes further while it is not observed.
        noisiness = np.maximum(noisiness[1:], noisiness[:-1]) * np.sqrt(np.maximum(times[1:] - times[:-1], 1.0))
        view = _view(steps, noisiness, self._observed.grain)
        steps -= view.median
        for event in self.passing:
            for part in (steps, view.deviations):
                part[max(event.start - 1, 0) : event.stop] = 0.0
        for at, score, p_value in _outstanding(view, STEPS_SHARE, self._alpha):
            size, other = float(steps[at]), _undoing(steps, at)
            if other == at:
                self.jumps.append(change("level_shift", at + 1, size=size, score=score, p_value=p_value))
                view.deviations[max(at - 1, 0) : at + 2] = 0.0
                continue
            start, stop = min(at, other) + 1, max(at, other) + 1
            size = size if other > at else -size
            self.calm[start:stop] -= size
            for part in (steps, view.deviations):
                part[max(start - 1, 0) : stop] = 0.0
            self.passing.append(excursion(start, stop, size=size, score=score, p_value=p_value))


def _undoing(steps: Floats, at: int) -> int:
    """The step that pairs with an outstanding one: an end of the series if that is too near, and itself if it holds."""
    reach = longest_burst(len(steps))
    first = max(at - reach, 0)
    shares = steps[first : at + reach + 1] / steps[at]
    here = at - first
    # How much of the step is taken back by the next few values, and by the last few.
    after, before = (shares[here::side][1 : SETTLING + 1].cumsum() for side in (1, -1))
    back, ahead = (float(part.mean()) if len(part) else 0.0 for part in (before, after))
    if back + ahead < -UNDONE:
        side, beyond = (1, after) if ahead < back else (-1, before)
        return at + side * (1 + int((beyond < beyond.min() * UNDONE).argmax()))
    if at + 1 < SETTLING:
        return -1
    if len(steps) - at < SETTLING:
        return len(steps)
    opposite = np.flatnonzero(np.abs(shares + 1) < UNDONE / 2)
    return first + int(opposite[np.abs(opposite - here).argmin()]) if len(opposite) else at


def merged(passing: list[Event], count: int) -> list[Event]:
    """A run of bad values is one event, though in a long series a few good ones interrupt it."""
    pause = min(count // VALUES_PER_PAUSE, LONGEST_PAUSE)
    runs: list[Event] = []
    for event in sorted(passing, key=lambda event: event.start):
        if not runs or event.start > runs[-1].stop + pause:
            runs.append(event)
            continue
        last = runs[-1]
        runs[-1] = excursion(
            last.start,
            max(last.stop, event.stop),
            size=max(last.size, event.size, key=abs),
            score=max(last.score, event.score),
            p_value=min(last.p_value, event.p_value),
        )
    return runs
