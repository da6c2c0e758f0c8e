"""Seasons that follow people move by an hour when the clocks change.

Such a series is modelled on the wall clock. There the skipped hour is a gap, and the second pass of a repeated hour
stands for both.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.domain.modelling.seasons.phases import cycle_means, phase_means
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import Origin, interpolated
from service.domain.series.schedule.clocks import Integers
from service.domain.series.schedule.rules import every
from service.domain.series.series import Series, exact_unit
from service.domain.series.step import DAY, US_PER_HOUR
from service.domain.series.timeline import Timeline

LEAST_DAYS = 2
# In variances of the noise. A daily pattern must explain this much for each phase, three times what chance gives it.
CLEAR_PATTERN = 3
# People's clock is the likelier, so elapsed time must fit better by this much: a likelihood ratio of about 150.
CLEARLY_BETTER = 10


class WallClock(NamedTuple):
    """The slot on the wall clock of each position of a series, and of each step ahead, counted from the next slot."""

    slots: Integers
    ahead: Integers

    def _placed(self, values: Floats) -> Floats:
        placed = np.full(self.slots[-1] + 1, np.nan)
        placed[self.slots] = values
        return placed

    def series(self, series: Series) -> Series:
        """The series slot by slot, as if it had been sent so."""
        time, steps = series.time, np.arange(self.ahead.max(initial=-1) + 1)
        assert time is not None
        assert time.step is not None
        first = time.numbers(slice(1))
        schedule = every(time.step, int((first + time.local.offsets_at(first) if time.local else first)[0]))
        known = {name: column[: len(self.ahead)] for name, column in series.origin.future_regressors.items()}
        rising = np.maximum.accumulate(self.ahead)
        future = {name: np.interp(steps, rising, column) for name, column in known.items() if len(steps)}
        return replace(
            series,
            values=self._placed(series.values),
            time=Timeline.of(schedule.times(np.arange(self.slots[-1] + 1)), schedule),
            regressors={name: self._placed(column) for name, column in series.regressors.items()},
            origin=Origin(future_regressors=future),
        )

    @property
    def positions(self) -> Integers:
        """For each slot, the position that filled it or, in a skipped hour, the one before."""
        filled = np.zeros(self.slots[-1] + 1, np.int64)
        filled[self.slots] = np.arange(len(self.slots))
        return np.maximum.accumulate(filled)


def _follows_people(series: Series, slots: Integers, day: int) -> bool:
    """Whether the series has a daily pattern that elapsed time does not explain clearly better."""
    present = ~np.isnan(series.values)
    values = interpolated(series.values * exact_unit(series.largest))
    rest = (values - cycle_means(values, day))[present]
    on_the_wall, elapsed = (
        float(np.square(rest - phase_means(rest, places[present] % day)).sum())
        for places in (slots, np.arange(len(slots)))
    )
    variance = on_the_wall / len(rest)
    has_pattern = rest @ rest - on_the_wall > CLEAR_PATTERN * day * variance
    return bool(has_pattern and on_the_wall - elapsed < CLEARLY_BETTER * variance)


def wall_clock(series: Series, horizon: int = 0) -> WallClock | None:
    """None unless the clocks change within the series or the horizon, and its days follow them."""
    time, count = series.time, len(series.values)
    if not (time and time.schedule and (time.local or time.schedule.clock)):
        return None
    spacing, day = time.schedule.spacing, round(time.schedule.steps_in(DAY) or 0)
    if US_PER_HOUR % spacing or series.n < LEAST_DAYS * day or series.dropped or series.given_periods == ():
        return None
    offsets = (time.extended(horizon) or time).utc_offsets()
    if offsets is None or len(offsets) < count + horizon:
        return None
    slots = np.arange(len(offsets)) + np.rint((offsets - offsets[0]) / spacing).astype(np.int64)
    # A series may start or end within a repeated hour.
    past = np.clip(slots[:count], 0, slots[count - 1])
    return WallClock(past, np.maximum(slots[count:] - past[-1] - 1, 0)) if _follows_people(series, past, day) else None
