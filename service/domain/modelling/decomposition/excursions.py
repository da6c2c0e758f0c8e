"""Spikes, bursts and jumps: places where the series leaves its neighbourhood further than it does elsewhere.

The series is viewed as means of 1, 4, 16, ... values, each against their running median, so that a long faint burst
shows as well as a spike. Its single steps are a last view, in which a wandering or smooth series shows its events.
"""

import math
from dataclasses import replace

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.decomposition.robust import block_means, quantile, running_median, running_quantile
from service.domain.modelling.decomposition.tails import Tail, fit_tail
from service.domain.numerics.kernels import Floats

WIDTHS = (1, 4, 16, 64, 256)
REACH = 15  # blocks on each side of the running median
FEWEST_BLOCKS = 30
# The shares of `alpha`. They sum to more than is left by the other kinds because the views mostly agree.
SINGLES_SHARE, BLOCKS_SHARE, STEPS_SHARE = 0.5, 0.15, 0.15
TURBULENT = 1.3  # noise this many times the usual is judged by its own size
MOST_PER_VIEW = 100
SETTLING = 4  # values on each side of a jump that must agree with it


def longest_burst(count: int) -> int:
    """What lasts longer than this is a change of level."""
    return max(count // 10, 3)


def turbulence(deviations: Floats) -> Floats:
    """At each position, how many times the usual size the noise around it has, where that is clearly more than 1."""
    sizes = np.abs(deviations)
    width = max(len(sizes) // 400, 1)
    means = block_means(sizes, width)
    nearby = running_quantile(means, min(max(len(means) // 6, 5), 25), 0.6)
    usual = quantile(means, 0.6)
    if not usual > 0:
        return np.ones(len(sizes))
    ratios = np.maximum(nearby / (TURBULENT * usual), 1.0)
    return ratios if width == 1 else np.concatenate((np.full(len(sizes) % width, ratios[0]), ratios.repeat(width)))


def _about_median(values: Floats, floor: float, noisiness: Floats) -> tuple[Floats, Floats, Tail]:
    """The running median, the deviations from it in comparable units, and their tail."""
    reach = min(REACH, max(len(values) // 4, 2))
    median = running_median(values, reach)
    deviations = values - median
    deviations /= noisiness
    scale = turbulence(deviations)
    # A wandering or climbing series strays from its median by about as much as it moves within the window.
    moves = np.abs(values[reach:] - values[:-reach])
    floor = max(floor, quantile(moves, WANDER))
    # Near an end the median is of values to one side, and lags by as much as it moved just before.
    lead, span = np.arange(1, reach + 1) / reach, min(2 * reach, len(values) - 1)
    for order in (slice(None), slice(None, None, -1)):
        lag = abs(median[order][-1] - median[order][-1 - span])
        ends = scale[order][-reach:]
        np.maximum(ends, 1 + lead * END_LAG * lag / floor, out=ends)
    deviations /= scale
    return median, deviations, fit_tail(deviations, floor)


def _outstanding(deviations: Floats, tail: Tail, share: float, alpha: float) -> tuple[list[tuple[int, float]], float]:
    """The peaks that pass, largest first, each with its p-value; and the least p-value, whether it passes or not.

    The k-th passes at k alpha (Benjamini and Hochberg), for a series with one event is no longer a clean one.
    """
    sizes, tries = np.abs(deviations), len(deviations) / share
    peaks: list[tuple[int, float]] = []
    least = 1.0
    while len(peaks) < MOST_PER_VIEW:
        at = int(sizes.argmax())
        p_value = tries * tail.chance(sizes[at])
        least = min(least, p_value)
        if p_value >= min(alpha * (len(peaks) + 1), max(alpha, LAXEST)):
            break
        peaks.append((at, p_value))
        start, stop = _run_above(deviations * math.copysign(1, deviations[at]), at, tail.spread)
        sizes[start:stop] = 0.0
    return peaks, least


LAXEST = 0.5


def _run_above(values: Floats, at: int, bar: float) -> tuple[int, int]:
    start, stop = at, at + 1
    while start > 0 and values[start - 1] > bar:
        start -= 1
    while stop < len(values) and values[stop] > bar:
        stop += 1
    return start, stop


def _extent(excess: Floats, start: int, stop: int, clear: float) -> tuple[int, int]:
    """The run around start:stop that is nearer to its own mean than to zero, with any `clear` values beside it."""
    middle = start + int(excess[start:stop].argmax())
    for _ in range(2):
        gains = excess - min(excess[start:stop].mean() / 2, clear)
        start = middle - int(gains[middle::-1].cumsum().argmax())
        stop = middle + 1 + int(gains[middle:].cumsum().argmax())
    return start, stop


def _passing(start: int, peak: int, stop: int, size: float, score: float, p_value: float) -> Event:
    return Event(
        kind="spike" if stop - start == 1 else "burst",
        start=start,
        peak=peak,
        stop=stop,
        size=size,
        score=score,
        p_value=p_value,
    )


class Search:
    """The excursions of values without gaps. `calm` is the values with each replaced by the level around it."""

    def __init__(self, values: Floats, times: Floats, floor: float, alpha: float, noisiness: Floats) -> None:
        self.times = times
        self.noisiness = noisiness
        self.values, self.calm = values, values.copy()
        self.floor, self.alpha = floor, alpha
        self.passing: list[Event] = []
        self.jumps: list[Event] = []
        self.p_value = 1.0
        self._clear = math.inf
        widths = [width for width in WIDTHS[1:] if len(values) >= FEWEST_BLOCKS * width]
        self._view(1, SINGLES_SHARE)
        for width in widths:
            self._view(width, BLOCKS_SHARE / len(widths))
        self._steps()
        self.passing = self._merged()

    def _view(self, width: int, share: float) -> None:
        checkpoint()
        count, offset = len(self.calm), len(self.calm) % width
        median, deviations, tail = _about_median(
            block_means(self.calm, width), self.floor / math.sqrt(width), block_means(self.noisiness, width)
        )
        if width == 1:
            self._clear = CLEAR * tail.spread
        peaks, least = _outstanding(deviations, tail, share, self.alpha)
        self.p_value = min(self.p_value, least)
        for block, p_value in peaks:
            at, sign = offset + block * width, math.copysign(1, deviations[block])
            first, last = max(at - REACH * width, 0), min(at + (REACH + 1) * width, count)
            level = median[np.maximum(np.arange(first, last) - offset, 0) // width]
            excess = sign * (self.values[first:last] - level)
            start, stop = _extent(excess, at - first, at - first + width, self._clear)
            peak, size = start + int(excess[start:stop].argmax()), sign * float(excess[start:stop].mean())
            self.calm[first + start : first + stop] = level[start:stop]
            score = abs(float(deviations[block])) / tail.spread
            self.passing.append(_passing(first + start, first + peak, first + stop, size, score, p_value))

    def _steps(self) -> None:
        """An outstanding step that is soon undone bounds a spike or burst. One that holds is a jump."""
        calm, count = self.calm, len(self.calm)
        steps = calm[1:] - calm[:-1]
        slope, deviations, tail = _about_median(
            steps,
            self.floor,
            np.maximum(self.noisiness[1:], self.noisiness[:-1]) * np.sqrt(self.times[1:] - self.times[:-1]),
        )
        steps -= slope
        for event in self.passing:
            deviations[max(event.start - 1, 0) : event.stop] = 0.0
        peaks, least = _outstanding(deviations, tail, STEPS_SHARE, self.alpha)
        self.p_value = min(self.p_value, least)
        longest = longest_burst(count)
        for at, p_value in peaks:
            if not deviations[at]:
                continue
            size, score = float(steps[at]), abs(float(deviations[at])) / tail.spread
            first = max(at - longest, 0)
            undoing = np.flatnonzero(steps[first : at + longest + 1] / size < -UNDONE) + first
            if len(undoing):
                other = int(undoing[np.abs(undoing - at).argmin()])
            elif min(at + 1, count - at - 1) < SETTLING:
                other = -1 if at + 1 < SETTLING else count - 1
            else:
                other = at
            if abs(other - at) != 1 and not self._holds(at, other, size, float(slope[at])):
                other = at + 1 if steps[min(at + 1, count - 2)] / size < steps[max(at - 1, 0)] / size else at - 1
                if not -1 <= other < count:
                    continue
            if other == at:
                self.jumps.append(replace(_passing(at + 1, at + 1, count, size, score, p_value), kind="level_shift"))
                continue
            start, stop = min(at, other) + 1, max(at, other) + 1
            size = size if other > at else -size
            peak = start + int((calm[start:stop] * size).argmax())
            calm[start:stop] -= size
            deviations[max(start - 1, 0) : stop] = 0.0
            self.passing.append(_passing(start, peak, stop, size, score, p_value))

    def _holds(self, at: int, other: int, size: float, slope: float) -> bool:
        """Whether the values after a step stay apart from those before it."""
        reach = SETTLING if other == at else min(SETTLING, abs(other - at))
        before, after = self.calm[max(at + 1 - reach, 0) : at + 1], self.calm[at + 1 : at + 1 + reach]
        return bool((after.mean() - before.mean() - slope * (len(before) + len(after)) / 2) / size > UNDONE)

    def _merged(self) -> list[Event]:
        """A run of bad values is one event, though a few good ones interrupt it."""
        pause = min(len(self.values) // PAUSE_SHARE, LONGEST_PAUSE)
        merged: list[Event] = []
        for event in sorted(self.passing, key=lambda event: event.start):
            if not merged or event.start > merged[-1].stop + pause:
                merged.append(event)
                continue
            last = merged.pop()
            worse = max(last, event, key=lambda one: abs(self.values[one.peak] - self.calm[one.peak]))
            score, p_value = max(last.score, event.score), min(last.p_value, event.p_value)
            merged.append(_passing(last.start, worse.peak, max(last.stop, event.stop), worse.size, score, p_value))
        return merged


CLEAR = 3.0
WANDER, END_LAG = 0.7, 0.7
UNDONE = 0.5
PAUSE_SHARE, LONGEST_PAUSE = 200, 12
