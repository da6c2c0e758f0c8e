"""The steady step that some times keep, through jitter, late stamps, outages and restarts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.series.schedule.clocks import Integers
from service.domain.series.schedule.rules import Points, Schedule, Steady
from service.domain.series.step import US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND, Step

# The share of a step by which a time may miss its slot and still be on time.
JITTER = 0.25
# A schedule is believed when at most this share of the times are not on time (half are, by chance),
MOST_MISFITS = 0.2
# and at least this share of neighbours are one step apart (a fifth are, where times come at random).
LEAST_ADJACENT = 0.4
# Distances that vary by half a step either way leave about a quarter of neighbours in the wrong slots.
MOST_UNEVEN = 0.05
# After an outage of more steps than this, a collector starts again at any phase.
LONGEST_IN_PHASE = 10
# The step and the phase are chosen to suit the times, so about this many fit whatever they are.
_FITTED = 3
# In steps. With `JITTER`, neighbours are 0.5 to 1.5 apart and mostly 2 across a gap. An exact half is left out.
_SHORTEST_STEP, _LONGEST_STEP, _SPANS_A_GAP = 0.55, 1.5, 1.7
# The share by which a step may be moved to a round number, by judgement.
_MOST_ROUNDING = 0.05
_SAMPLE = 5000
_RECENT = 50


class ScheduleFit(NamedTuple):
    """Distinct, ordered times on a schedule."""

    schedule: Schedule
    slots: Integers | None = None  # None where every time is exactly one step after the last
    is_exact: bool = True
    # The slots were counted from neighbour to neighbour, because the phase does not last.
    drifts: bool = False


def _is_calendar(points: Points) -> bool:
    return points.dtype.kind == "i"


def steady(size: float, origin: float, calendar: bool) -> Steady:
    return Steady(step=Step(size / US_PER_SECOND, "second") if calendar else Step(size, "number"), origin=origin)


def _roundest(size: float, tolerance: float, calendar: bool) -> float:
    """The number near `size` that a person would have chosen."""
    decades = [10.0 ** (np.floor(np.log10(size)) - digits) for digits in range(8)]
    units = [US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND, *decades] if calendar else decades
    candidates = (float(f"{round(size / unit) * unit:.12g}") for unit in units)
    return next((candidate for candidate in candidates if abs(candidate - size) <= tolerance), size)


def usual_distance(distances: Points) -> float | None:
    """The step, if there is one. Gaps only lengthen distances, so it is among the shorter ones."""
    sample = np.sort(distances[:: len(distances) // _SAMPLE | 1])
    short, middle = sample[len(sample) // 4], sample[len(sample) // 2]
    if sample[len(sample) // 10] == middle and _is_calendar(distances):
        return float(short)
    # Late stamps shorten some distances, so the middle one is the better guess, unless it spans a gap.
    guess = middle if middle < _SPANS_A_GAP * short else short
    size = float(sample[(sample > _SHORTEST_STEP * guess) & (sample < _LONGEST_STEP * guess)].mean())
    if size < 1e-100 or distances.max() > size * 2**52:
        return None
    jumps = np.rint(distances / size)
    near = jumps <= 3
    size = float(distances.sum(where=near) / jumps.sum(where=near))
    error = float(np.abs(distances - size).max(where=jumps == 1, initial=0))
    tolerance = max(min(2 * error / np.sqrt(near.sum()), _MOST_ROUNDING * size), 1e-9 * size)
    return _roundest(size, tolerance, _is_calendar(distances))


def _origin(points: Points, size: float) -> float:
    """The time of a slot near the end: the phase that the latest times keep, at the roundest time that they allow."""
    last: float = points[-1].item()
    turns = (points[-_RECENT:] - last) / size
    if np.abs(turns - np.rint(turns))[-4:].max() < 1e-6:
        return last
    centre = np.angle(np.exp(2j * np.pi * turns).sum()) / (2 * np.pi)
    misses = np.sort(turns - np.rint(turns - centre)) * size
    low, middle, high = (float(misses[int(share * len(misses))]) for share in (0.1, 0.5, 0.9))
    if not _is_calendar(points):
        return last + middle
    origin = last + round(middle)
    for unit in (US_PER_DAY, US_PER_HOUR, 5 * US_PER_MINUTE, US_PER_MINUTE, 5 * US_PER_SECOND, US_PER_SECOND):
        rounded = (origin + unit // 2) // unit * unit
        if abs(rounded - origin) <= min(high - low, JITTER * size):
            return rounded
    return origin


def is_believable(jumps: Points, is_misfit: NDArray[np.bool_]) -> bool:
    """Whether times follow a schedule, given the steps between neighbours and which times miss their slots."""
    misfits, shared, adjacent = (int(np.count_nonzero(mask)) for mask in (is_misfit, jumps == 0, jumps == 1))
    allowed = MOST_MISFITS * max(len(jumps) - _FITTED, 0)
    return max(misfits, shared) <= allowed and adjacent >= LEAST_ADJACENT * len(jumps)


def fit_steady(points: Points, distances: Points, size: float) -> ScheduleFit | None:
    """Times on slots `size` apart, in one phase or from neighbour to neighbour, whichever leaves fewer gaps."""
    if _is_calendar(points) and size % 1 == 0:
        jumps = distances // int(size)
        if int(jumps.sum()) * int(size) == points[-1] - points[0]:  # no distance left a remainder
            return fit_lattice(points, int(size)) if is_believable(jumps, np.zeros(0, bool)) else None
    schedule = steady(size, _origin(points, size), _is_calendar(points))
    misses = distances / size
    jumps = np.ceil(misses - 0.5)  # a step and a half is one, as where the clocks go forward between even hours
    np.abs(np.subtract(misses, jumps, out=misses), out=misses)
    is_exact = bool(misses.max() <= 1e-6)
    if not is_exact:
        slots = schedule.slots(points)
        steps = np.diff(slots)
        uneven = np.count_nonzero(steps != 1)
        # A long run with one time to each slot is on schedule, however late within their slots the times are.
        fills_slots = len(steps) >= _RECENT and uneven <= MOST_UNEVEN * len(steps)
        if uneven <= np.count_nonzero(jumps != 1) and (
            fills_slots or is_believable(steps, np.abs(points - schedule.times(slots)) > JITTER * size)
        ):
            return ScheduleFit(schedule, slots, is_exact=False)
    if not is_believable(jumps, (misses > JITTER) & (jumps <= LONGEST_IN_PHASE)):
        return None
    slots = np.zeros(len(points), np.int64)
    np.cumsum(jumps.astype(np.int64), out=slots[1:])
    return ScheduleFit(schedule, slots - slots[-1], is_exact, drifts=not is_exact)


def fit_lattice(points: Integers, tick: int) -> ScheduleFit:
    """Times that are all a whole number of ticks apart, however few of the ticks they fill."""
    return ScheduleFit(steady(tick, int(points[-1]), calendar=True), (points - points[-1]) // tick)
