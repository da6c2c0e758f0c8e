"""What the decompose stage finds."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["spike", "burst", "level_shift", "trend_break", "variance_shift", "flatline", "gap"]
PASSING: tuple[Kind, ...] = ("spike", "burst")


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that the series' own past and noise do not explain. Positions count from 0, gaps included."""

    kind: Kind
    start: int
    """The first position that it affects. A trend break is the ramp max(t - start, 0)."""
    peak: int
    """Where it is furthest from what was expected; for a lasting change, its start."""
    stop: int
    """The first position after it. A lasting change holds until the next of its kind, or the end."""
    size: float
    """In the series' units: the mean excess of a spike, burst or flat line, the height of a shift, or the change of
    slope a step. For a variance shift, the ratio of standard deviations; for a gap, the values missing."""
    score: float
    """Its size in standard errors."""
    p_value: float
    """The chance that a series without events has one as clear as this, anywhere."""
    ongoing: bool = False
    """Whether it holds at the last position."""
