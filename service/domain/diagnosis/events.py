"""One-off events, which an ARMA model would mistake for structure: lone spikes and level shifts."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.diagnosis.yardstick import autoregression_bic
from service.domain.kernels import VECTOR, Floats, kernel

MOST_EVENTS = 4
SPIKE_SIZE = 5.0  # in mean absolute steps nearby
STANDS_ALONE = 1.7  # times the size of the next largest
NEARBY = 12
SHORTEST_LEVEL = 5
LEAST_SHIFT = 0.5  # in standard deviations of what the levels leave


class Event(NamedTuple):
    """Where it happened, and by how many standard deviations of the series."""

    position: int
    size: float


@kernel(VECTOR)
def _excess(x: Floats) -> Floats:
    """How far each value lies beyond both its neighbours."""
    beyond = np.empty(len(x))
    for t in range(len(x)):
        before, after = x[t - 1 if t else 1], x[t + 1 if t < len(x) - 1 else t - 1]
        low, high = (before, after) if before < after else (after, before)
        beyond[t] = x[t] - high if x[t] > high else x[t] - low if x[t] < low else 0.0
    return beyond


def _closed(values: Floats) -> tuple[Floats, Floats | range]:
    """The values without gaps, and the position of each."""
    gaps = np.isnan(values)
    return (values[~gaps], np.flatnonzero(~gaps)) if gaps.any() else (values, range(len(values)))


def _outstanding(sizes: Floats, background: Floats) -> list[int]:
    """The few positions whose size dwarfs every other, and also the `background` around them."""
    magnitude = np.abs(sizes)
    top = np.flatnonzero(magnitude >= magnitude.max() / 3)
    if len(top) <= MOST_EVENTS:
        top = np.argpartition(magnitude, -MOST_EVENTS - 1)[-MOST_EVENTS - 1 :]
    top = top[np.argsort(-magnitude[top])[: MOST_EVENTS + 1]]
    lone = []
    for count in range(1, MOST_EVENTS + 1):
        at = int(top[count - 1])
        around = np.concatenate((background[max(at - NEARBY, 0) : max(at - 1, 0)], background[at + 1 : at + NEARBY]))
        if not magnitude[at] > SPIKE_SIZE * np.abs(around).mean():
            break
        if magnitude[at] > STANDS_ALONE * magnitude[top[count]]:
            lone = sorted(top[:count].tolist())
    return lone


def find_spikes(values: Floats) -> list[Event]:
    """Single values far from both neighbours. Heavy tails and turbulent spells give many such, and none counts."""
    x, places = _closed(values)
    excess = _excess(x)
    return [Event(int(places[at]), float(excess[at])) for at in _outstanding(excess, np.diff(x))]


def find_jumps(residuals: Floats) -> list[Event]:
    """Lone large innovations. In an integrated process each moves the level for good."""
    x, places = _closed(residuals)
    return [Event(int(places[at]), float(x[at])) for at in _outstanding(x, 1.4 * x)]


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


def find_shifts(values: Floats) -> Shifts | None:
    """By binary segmentation, where steps explain the series better than a trend and a short autoregression do."""
    x, places = _closed(values)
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
        bar = autoregression_bic(x) + math.log(len(x)) if bar is None else bar
        if (score := autoregression_bic(rest, sloped=False) + count * penalty) < bar:
            events = [Event(int(places[at]), float(size)) for at, size in zip(cuts[1:-1], np.diff(levels), strict=True)]
            best, bar = (events, rest), score
        elif count > 1 and score > bar + 10 * penalty and gain < len(x) / 10:
            break
    if best is None:
        return None
    placed = values.copy()
    placed[~np.isnan(values)] = best[1]
    return Shifts(best[0], placed)
