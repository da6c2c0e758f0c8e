"""What the decompose stage finds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

EventKind = Literal["spike", "burst", "level_shift", "trend_break", "variance_shift", "flatline", "gap"]
LASTING: tuple[EventKind, ...] = ("level_shift", "trend_break", "variance_shift")


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that the series' own seasons and noise do not explain. Positions count from 0, gaps included."""

    kind: EventKind
    start: int
    """The first position that it affects. A trend break is the ramp max(t - start, 0)."""
    peak: int
    """Where a spike or burst is furthest from what was expected; for the other kinds, their start."""
    stop: int
    """The first position after it. A lasting change holds until it is undone, and one that undoes another is over
    at once. A gap between irregular times covers no position, and stops at its start."""
    size: float
    """In the series' units: the mean excess of a spike, burst or flat line, the height of a shift, or the change of
    slope a step. For a variance shift, the ratio of standard deviations; for a gap, the values missing."""
    score: float
    """Its size in standard errors."""
    p_value: float
    """The chance that a series without events has one as clear as this, anywhere. A gap is not tested, and has 1."""
    ongoing: bool = False
    """Whether it holds at the last position."""

    def among(self, places: NDArray[np.intp]) -> "Event":
        """An event that was found in the values at `places`, with its positions in the whole series."""
        start, peak, last = places[[self.start, self.peak, self.stop - 1]].tolist()
        return replace(self, start=start, peak=peak, stop=last + 1)


def excursion(start: int, stop: int, *, size: float, score: float, p_value: float) -> Event:
    """A spike or burst. Its peak is settled later, once the expected values are known."""
    kind: EventKind = "spike" if stop - start == 1 else "burst"
    return Event(kind=kind, start=start, peak=start, stop=stop, size=size, score=score, p_value=p_value)


def change(kind: EventKind, at: int, *, size: float, score: float, p_value: float) -> Event:
    """A lasting change. How long it holds is settled later, once the others are known."""
    return Event(kind=kind, start=at, peak=at, stop=at + 1, size=size, score=score, p_value=p_value)
