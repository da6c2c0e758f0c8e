"""One-off events, which an ARMA model would mistake for structure: spikes, bursts and level shifts."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.analyses.acf import correlogram, partial_autocorrelations
from service.domain.deadline import checkpoint
from service.domain.modelling.diagnosis.yardstick import autoregression_bic
from service.domain.numerics.kernels import VECTOR, Floats, kernel
from service.domain.series.series import Series

MOST_EVENTS = 4
SPIKE_SIZE = 6.0  # times the mean size nearby
STANDS_ALONE = 1.6  # times the size of the next largest; twice that under heavy tails
HEAVY_TAIL = 7.5  # times the median size: five standard deviations of normal noise
REACH, NEARBY = 2, 20
LONGEST_BURST = 20
ROUNDING = 1e-9  # in standard deviations
SHORTEST_LEVEL = 5
LEAST_SHIFT = 0.5  # in standard deviations of what the levels leave


class Event(NamedTuple):
    """Where it happened, and its size, and for a burst the steps that it lasted."""

    position: int
    size: float
    length: int = 1


def closed(values: Floats) -> tuple[Floats, NDArray[np.intp] | range]:
    """The values without gaps, and the position of each."""
    gaps = np.isnan(values)
    return (values[~gaps], np.flatnonzero(~gaps)) if gaps.any() else (values, range(len(values)))


def _around(at: int, reach: int, length: int) -> NDArray[np.intp]:
    """The positions near `at` on both sides, but beyond `reach` of it."""
    near = np.arange(max(at - reach - NEARBY, 0), min(at + reach + NEARBY + 1, length))
    return near[np.abs(near - at) > reach]


def _slope(x: Floats) -> float:
    """The median change over a short span, which a few steps or bursts do not move."""
    span, stride = max(len(x) // 10, 1), len(x) // 5000 + 1
    return float(np.median(x[span::stride] - x[:-span:stride])) / span


def _outstanding(sizes: Floats, reach: int = REACH) -> list[int]:
    """The few positions whose size dwarfs those around them and every other. Each hides those within `reach`."""
    magnitude = np.abs(sizes)
    typical = float(np.median(magnitude[:: len(sizes) // 5000 + 1]))
    tops, heights = [], []
    for _ in range(MOST_EVENTS + 1):
        tops.append(at := int(magnitude.argmax()))
        heights.append(magnitude[at])
        magnitude[max(at - reach, 0) : at + reach + 1] = 0
    lone = []
    for count, at in enumerate(tops[:-1], 1):
        nearby = np.abs(sizes[_around(at, reach, len(sizes))]).mean()
        if not heights[count - 1] > SPIKE_SIZE * max(nearby, typical, ROUNDING):
            break
        heavy_tails = heights[count] > HEAVY_TAIL * typical
        if heights[count - 1] > STANDS_ALONE * (2 if heavy_tails else 1) * heights[count]:
            lone = sorted(tops[:count])
    return lone


def _interpolation_errors(x: Floats, polynomial: Floats) -> Floats:
    """The innovations that each value enters, weighted as it enters them. Wrong for the first `REACH` values."""
    return np.convolve(np.convolve(x, polynomial, "valid"), polynomial[::-1])


def _find_spikes(values: Floats) -> list[Event]:
    """Values far from what an AR(2) interpolates (Fox, 1972). Heavy tails and turbulent spells do not count."""
    x, places = closed(values)
    x = x - x.mean()
    first, second = partial_autocorrelations(correlogram(Series(x).centered(), REACH).acf)
    polynomial = np.nan_to_num([1, -first * (1 - second), -second])
    errors, weights = _interpolation_errors(x, polynomial), np.cumsum(polynomial**2)
    errors[:REACH] = _interpolation_errors(x[2 * REACH :: -1], polynomial)[: -REACH - 1 : -1]
    for end in (errors[:REACH], errors[: -REACH - 1 : -1]):  # these enter fewer innovations
        end *= np.sqrt(weights[-1] / weights[:REACH])
    spikes = []
    for at in _outstanding(errors):
        size = errors[at] / math.sqrt(weights[-1] * weights[min(at, len(x) - 1 - at, REACH)])
        turn = np.abs(np.diff(x[max(at - REACH, 0) : at + REACH + 1], 2)).max()
        if turn < 0.6 * abs(size) and min(at, len(x) - 1 - at) < REACH:
            continue  # a smooth curve is far easier to interpolate than to extrapolate
        # The edge of a step is badly interpolated too, but it stays level with the value on one side.
        if all((x[at] - x[beside]) / size > 0.4 for beside in (at - 1, at + 1) if 0 <= beside < len(x)):
            spikes.append(Event(int(places[at]), float(size)))
    return spikes


def _find_bursts(values: Floats) -> list[Event]:
    """Short runs, entered or left by an outstanding step, that lie far outside the values around them."""
    x, places = closed(values)
    reach, slope, bursts = min(LONGEST_BURST, len(x) // 8), _slope(x), {}
    steps = np.diff(x) - slope
    for at in _outstanding(steps, reach):
        around, first = _around(at, reach, len(x)), max(at - reach, 0)
        inside = np.arange(first, min(at + reach + 1, len(x)))
        calm = x[around] - slope * around
        away = x[inside] - slope * inside - np.median(calm)
        usual = max(np.abs(calm - np.median(calm)).max(), ROUNDING)
        for start, stop in np.flatnonzero(np.diff(np.pad(np.abs(away) > 1.3 * usual, 1))).reshape(-1, 2):
            run = away[start:stop]
            peak = float(run[np.abs(run).argmax()])
            # Growth and wandering also lead far away, but they do not begin or end with the outstanding step.
            edge = np.abs(steps[[t for t in (first + start - 1, first + stop - 1) if 0 <= t < len(steps)]]).max()
            if len(run) > 1 and 2 * usual < abs(peak) < 3 * edge and edge > 0.4 * abs(steps[at]):
                begin, end = int(places[first + start]), int(places[first + stop - 1])
                bursts[begin] = Event(begin, peak, end - begin + 1)
    return list(bursts.values())


def without(values: Floats, incidents: list[Event]) -> Floats:
    """With gaps in their place."""
    masked = values.copy() if incidents else values
    for at, _, length in incidents:
        masked[at : at + length] = np.nan
    return masked


def find_incidents(values: Floats) -> list[Event]:
    """Bursts, and the lone spikes in what they leave."""
    bursts = _find_bursts(values)
    rest = Series(without(values, bursts), rounding=ROUNDING)
    return bursts if rest.is_constant or rest.n <= 4 * REACH else sorted(bursts + _find_spikes(rest.values))


def find_jumps(residuals: Floats) -> list[Event]:
    """Lone large innovations. In an integrated process each moves the level for good."""
    x, places = closed(residuals)
    return [Event(int(places[at]), float(x[at])) for at in _outstanding(x)]


@kernel(VECTOR)
def _best_cut(sums: Floats) -> tuple[float, int]:
    """From running sums over a stretch: the most that two means explain beyond one, and where the second starts."""
    n, best, where = len(sums) - 1, 0.0, 0
    mean = (sums[n] - sums[0]) / n
    for t in range(SHORTEST_LEVEL, n - SHORTEST_LEVEL + 1):
        gain = (sums[t] - sums[0] - t * mean) ** 2 * n / (t * (n - t))
        if gain > best:
            best, where = gain, t
    return best, where


def shift_penalty(n: int) -> float:
    """What a shift must gain in BIC: the cost of its size, and of the search for its place."""
    return 2 * math.log(n) + 6


class Shifts(NamedTuple):
    """Changes of level or of slope, and the values with them taken out."""

    events: list[Event]
    rest: Floats


def find_shifts(values: Floats, sloped: bool) -> Shifts | None:
    """By binary segmentation, where steps explain the series better than a trend and a short autoregression do."""
    x, places = closed(values)
    if sloped:
        x = x - _slope(x) * len(x) / len(values) * np.flatnonzero(~np.isnan(values))
    sums, cuts, penalty = np.append(0, x.cumsum()), [0, len(x)], shift_penalty(len(x))
    best, bar = None, None
    for count in range(1, MOST_EVENTS + 1):
        checkpoint()
        gain, cut = max((g, a + t) for a, b in pairwise(cuts) for g, t in [_best_cut(sums[a : b + 1])])
        if gain < (1 if count == 1 else 0.01) * min(penalty / 2, len(x) / 4) or cut in cuts:
            break
        cuts = sorted([*cuts, cut])
        for i in range(1, len(cuts) - 1):  # an early cut was placed without knowing of the later ones
            cuts[i] = cuts[i - 1] + (_best_cut(sums[cuts[i - 1] : cuts[i + 1] + 1])[1] or cuts[i] - cuts[i - 1])
        lengths = np.diff(cuts)
        levels = np.diff(sums[cuts]) / lengths
        rest = x - levels.repeat(lengths)
        if np.abs(np.diff(levels)).min() < LEAST_SHIFT * math.sqrt(rest @ rest / len(x)):
            if count > 1:
                break
            continue
        bar = autoregression_bic(x) + math.log(len(x)) * (not sloped) if bar is None else bar
        if (score := autoregression_bic(rest, sloped) + count * penalty) < bar:
            events = [Event(int(places[at]), float(size)) for at, size in zip(cuts[1:-1], np.diff(levels), strict=True)]
            best, bar = (events, rest), score
        elif count > 1 and score > bar + 10 * penalty and gain < len(x) / 10:
            break
    if best is None:
        return None
    placed = values.copy()
    placed[~np.isnan(values)] = best[1]
    return Shifts(best[0], placed)
