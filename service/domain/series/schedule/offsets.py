"""The local clock of times that were sent with their offsets from UTC, and are kept as instants."""

from dataclasses import dataclass

import numpy as np

from service.domain.series.schedule.clocks import ZONES, Integers, changes_in, years_around
from service.domain.series.step import US_PER_DAY, US_PER_WEEK

# No zone has changed its clocks twice within a week, so offsets that do are those of several places.
_SHORTEST_SEASON = US_PER_WEEK
# How far past the last row a zone's changes are listed, for forecasts.
_AHEAD = 2 * 366 * US_PER_DAY


@dataclass(frozen=True, eq=False)
class LocalClock:
    """The instants at which the offset changes, and the offsets before, between and after them, in microseconds."""

    changes: Integers
    offsets: Integers

    def offsets_at(self, instants: Integers) -> Integers:
        return self.offsets[np.searchsorted(self.changes, instants, "right")]


def _zones_like(seen: LocalClock, instants: Integers) -> list[LocalClock]:
    """Each zone's changes, at the same wall-clock times in the place that was seen; the nearest zone first."""
    years, moved = years_around(np.array([instants[0], instants[-1] + _AHEAD])), []
    for zone in ZONES:
        if changes := changes_in(zone, years):
            offsets = np.array([changes[0].before, *(change.after for change in changes)])
            shift = int(seen.offsets.min() - offsets.min())
            moved.append((abs(shift), LocalClock(np.array([change.at for change in changes]) - shift, offsets + shift)))
    return [clock for _, clock in sorted(moved, key=lambda pair: pair[0])]


def _agree(one: LocalClock, other: LocalClock, instants: Integers) -> bool:
    """Whether two clocks are alike at all of some instants, as they are if so on both sides of every change."""
    after = np.searchsorted(instants, np.concatenate([one.changes, other.changes]))
    edges = instants[np.clip(np.concatenate([after - 1, after]), 0, len(instants) - 1)]
    return np.array_equal(one.offsets_at(edges), other.offsets_at(edges))


def local_clock(instants: Integers, offsets: Integers) -> LocalClock | None:
    """The clock that some ordered instants were written on; None if they are from several places.

    The rows do not show when it changed within a gap, or will after them. A zone that agrees with them all does.
    """
    after = np.flatnonzero(offsets[1:] != offsets[:-1]) + 1
    if (instants[after[1:]] - instants[after[:-1] - 1] < _SHORTEST_SEASON).any():
        return None
    seen = LocalClock(instants[after], offsets[np.append(0, after)])
    if not len(after):
        return seen
    return next((zone for zone in _zones_like(seen, instants) if _agree(seen, zone, instants)), seen)
