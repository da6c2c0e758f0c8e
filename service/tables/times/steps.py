"""The step between times that are in order and distinct, and how many steps lie between neighbours."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.series.timeline import Step
from service.tables.times.stamps import DAY, HOUR, SECOND, Integers

# The share of a step by which the distance between neighbours may miss a whole number of steps.
JITTER = 0.25
# A grid is believed when at least this share of neighbours are one step apart.
LEAST_ADJACENT = 0.4
# Exchanges hold the odd weekend session.
MOST_WEEKEND_ROWS = 0.02


class Spacing(NamedTuple):
    step: Step
    jumps: Integers | None = None  # None where all neighbours are one step apart
    jittered: bool = False


def is_weekend(points: Integers) -> NDArray[np.bool_]:
    """1970-01-01 was a Thursday."""
    return np.asarray((points // DAY + 3) % 7 >= 5)


def _roundest(size: float, tolerance: float, calendar: bool) -> float:
    """The number near `size` that a person would have chosen."""
    decades = [10.0 ** (np.floor(np.log10(size)) - digits) for digits in range(8)]
    units = [DAY, HOUR, 60 * SECOND, SECOND, *decades] if calendar else decades
    candidates = (float(f"{round(size / unit) * unit:.12g}") for unit in units)
    return next((candidate for candidate in candidates if abs(candidate - size) <= tolerance), size)


def _fixed(distances: NDArray[Any], calendar: bool) -> Spacing | None:
    def spacing(size: float, jumps: Integers | None = None, jittered: bool = False) -> Spacing:
        return Spacing(Step(size / SECOND, "second") if calendar else Step(size, "number"), jumps, jittered)

    least, greatest = distances.min(), distances.max()
    if least == greatest:
        return spacing(float(least))
    # Gaps only lengthen distances, so the step is among the shorter ones.
    sample = np.sort(distances[:: len(distances) // 5000 | 1])
    short = sample[len(sample) // 4]
    size = float(sample[(sample > 0.6 * short) & (sample < 1.5 * short)].mean())
    if size < 1e-100 or greatest > size * 2**52:
        return None
    ratios = distances / size
    jumps = np.rint(ratios)
    near = jumps <= 3
    size = float(distances.sum(where=near) / jumps.sum(where=near))
    error = float(np.abs(distances - size).max(where=jumps == 1, initial=0))
    size = _roundest(size, max(min(2 * error / np.sqrt(near.sum()), 0.05 * size), 1e-9 * size), calendar)
    np.divide(distances, size, out=ratios)
    np.rint(ratios, out=jumps)
    ratios -= jumps
    # After a long outage a collector starts again at any phase.
    miss = float(np.abs(ratios, out=ratios).max(where=jumps <= 10, initial=0))
    if miss > JITTER or jumps.min() < 1 or np.count_nonzero(jumps == 1) < LEAST_ADJACENT * len(jumps):
        return None
    return spacing(size, jumps.astype(np.int64) if jumps.max() > 1 else None, bool(ratios.max() > 1e-6))


def _monthly(points: Integers, slack: int) -> Spacing | None:
    """Months, quarters or years, where each time is within `slack` days of one place in its month."""
    days = (points // DAY).astype("datetime64[D]")
    # The second try is for times on both sides of the turn of a month, as local midnights are in UTC.
    for shift in (0, 15) if slack else (0,):
        months = (days + shift).astype("datetime64[M]")
        since, until = (days - months).astype(int), ((months + 1) - days).astype(int)
        # A day that a short month lacks falls on its last.
        if np.ptp(until) <= slack or ((since >= since.max() - slack) | ((until == 1) & (since.max() > 26))).all():
            distances = np.diff(months.astype(np.int64))
            size = int(distances.min())
            if size and not (distances % size).any() and (distances == size).mean() >= LEAST_ADJACENT:
                return Spacing(Step(size, "month"), distances // size if distances.max() > size else None)
    return None


def _skips_weekends(points: Integers, utc: bool) -> bool:
    # East of Greenwich, local midnight falls on the UTC day before.
    shifts = (0, 12 * HOUR) if utc else (0,)
    for shifted in (points + shift for shift in shifts):
        weeks = (shifted[[0, -1]] // DAY + 3) // 7
        if weeks[0] != weeks[1] and is_weekend(shifted).mean() <= MOST_WEEKEND_ROWS:
            return True
    return False


def find_spacing(points: NDArray[Any], distances: NDArray[Any], calendar: bool, utc: bool) -> Spacing | None:
    """None where the times are irregular. `distances` are those between the points, and all positive."""
    if not calendar:
        return _fixed(distances, calendar)
    long = distances.min() >= 24 * DAY
    if long and (exact := _monthly(points, slack=0)):
        return exact
    spacing = _fixed(distances, calendar)
    if long and (spacing is None or spacing.jittered):
        return _monthly(points, slack=4) or spacing
    daily = spacing is not None and spacing.step.size == DAY / SECOND and spacing.jumps is not None
    return Spacing(Step(1, "trading_day")) if daily and _skips_weekends(points, utc) else spacing
