"""One-off events, which an ARMA model would mistake for structure: lone spikes and level shifts."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.correlation import correlogram, partial_autocorrelations
from service.domain.deadline import checkpoint
from service.domain.diagnosis.yardstick import autoregression_bic
from service.domain.kernels import VECTOR, Floats, kernel
from service.domain.series import Series

MOST_EVENTS = 4
SPIKE_SIZE = 6.0  # times the mean size nearby
STANDS_ALONE = 1.6  # times the size of the next largest; twice that under heavy tails
HEAVY_TAIL = 7.5  # times the median size: five standard deviations of normal noise
REACH, NEARBY = 2, 20
SHORTEST_LEVEL = 5
LEAST_SHIFT = 0.5  # in standard deviations of what the levels leave


class Event(NamedTuple):
    """Where it happened, and by how many standard deviations of the series."""

    position: int
    size: float


def _closed(values: Floats) -> tuple[Floats, NDArray[np.intp] | range]:
    """The values without gaps, and the position of each."""
    gaps = np.isnan(values)
    return (values[~gaps], np.flatnonzero(~gaps)) if gaps.any() else (values, range(len(values)))


def _outstanding(sizes: Floats) -> list[int]:
    """The few positions whose size dwarfs those around them and every other. Each hides its own side lobes."""
    magnitude = np.abs(sizes)
    typical = float(np.median(magnitude[:: len(sizes) // 5000 + 1]))
    tops, heights = [], []
    for _ in range(MOST_EVENTS + 1):
        tops.append(at := int(magnitude.argmax()))
        heights.append(magnitude[at])
        magnitude[max(at - REACH, 0) : at + REACH + 1] = 0
    lone = []
    for count, at in enumerate(tops[:-1], 1):
        around = np.concatenate((sizes[max(at - NEARBY, 0) : max(at - REACH, 0)], sizes[at + REACH + 1 : at + NEARBY]))
        if not heights[count - 1] > SPIKE_SIZE * max(np.abs(around).mean(), typical):
            break
        heavy_tails = heights[count] > HEAVY_TAIL * typical
        if heights[count - 1] > STANDS_ALONE * (2 if heavy_tails else 1) * heights[count]:
            lone = sorted(tops[:count])
    return lone


def _interpolation_errors(x: Floats, polynomial: Floats) -> Floats:
    """The innovations that each value enters, weighted as it enters them. Wrong for the first `REACH` values."""
    return np.convolve(np.convolve(x, polynomial, "valid"), polynomial[::-1])


def find_spikes(values: Floats) -> list[Event]:
    """Values far from what an AR(2) interpolates (Fox, 1972). Heavy tails and turbulent spells do not count."""
    x, places = _closed(values)
    first, second = partial_autocorrelations(correlogram(Series(x).centered(), REACH).acf)
    polynomial = np.nan_to_num([1, -first * (1 - second), -second])
    errors, weights = _interpolation_errors(x, polynomial), np.cumsum(polynomial**2)
    errors[:REACH] = _interpolation_errors(x[2 * REACH :: -1], polynomial)[: -REACH - 1 : -1]
    for end in (errors[:REACH], errors[: -REACH - 1 : -1]):  # these enter fewer innovations
        end *= np.sqrt(weights[-1] / weights[:REACH])
    spikes = []
    for at in _outstanding(errors):
        size = errors[at] / math.sqrt(weights[-1] * weights[min(at, len(x) - 1 - at, REACH)])
        steps = np.abs(np.diff(x[max(at - NEARBY, 0) : at + NEARBY]))
        if steps.max() < 2 * steps.mean() and min(at, len(x) - 1 - at) < REACH:
            continue  # a smooth curve is far easier to interpolate than to extrapolate
        # The edge of a step is badly interpolated too, but it stays level with the value on one side.
        if all((x[at] - x[beside]) / size > 0.4 for beside in (at - 1, at + 1) if 0 <= beside < len(x)):
            spikes.append(Event(int(places[at]), float(size)))
    return spikes


def find_jumps(residuals: Floats) -> list[Event]:
    """Lone large innovations. In an integrated process each moves the level for good."""
    x, places = _closed(residuals)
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
    """The changes of level, and the values with each level taken out."""

    events: list[Event]
    rest: Floats


def find_shifts(values: Floats, sloped: bool) -> Shifts | None:
    """By binary segmentation, where steps explain the series better than a trend and a short autoregression do."""
    x, places = _closed(values)
    if sloped:  # the median change over a short span is not moved by a few steps
        span = max(len(x) // 10, 1)
        x = x - np.median((x[span:] - x[:-span])[:: len(x) // 5000 + 1]) / span * np.flatnonzero(~np.isnan(values)) * (
            len(x) / len(values)
        )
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
