"""The history as the simple models see it: on their scale, and without the marks of events and regressors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.forecasting.combination import REACH, Outlook
from service.domain.modelling.forecasting.members.recipes import History
from service.domain.modelling.forecasting.members.scales import Scale, back_from, onto
from service.domain.modelling.terms import regressor_terms
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series

# Older values say little about what comes next: the models see the greater of this many, and these longest cycles.
WINDOW, CYCLES = 5000, 5
SETTLED = 3  # values after which a departure is taken for a new level
# With fewer values than these, it did better on M1 and M3 to follow an odd last value, and to ignore a trend break.
FEWEST_TO_DOUBT, FEWEST_TO_BEND = 30, 150
LEVEL_FROM = 50  # values after a shift


def regressors_effect(fitted: FittedModel, steps: int) -> Floats:
    """What the regressors add in a model, at its positions and for some steps after."""
    series, specification = fitted.series, fitted.specification
    coefficients = dict(zip(specification.names, specification.in_own_units(fitted.estimate.coefficients), strict=True))
    positions = np.arange(float(len(series.values) + steps))
    parts = (coefficients[term.names[0]] * term.columns(series, positions) for term in regressor_terms(series))
    return sum(parts, np.zeros(len(positions)))


def least_squares_effect(series: Series, values: Floats, horizon: int) -> Floats:
    """The same beside a line, where there is no model: the values are few, or counts, or fixed by the regressors."""
    positions, seen = np.arange(float(len(values) + horizon)), np.flatnonzero(~np.isnan(values))
    if not series.regressors:
        return np.zeros(len(positions))
    columns = np.array([*(term.columns(series, positions) for term in regressor_terms(series)), positions])
    columns /= np.abs(columns).max(axis=1, keepdims=True) + 1e-300
    columns -= columns[:, seen].mean(axis=1, keepdims=True)
    coefficients = np.linalg.lstsq(columns[:, seen].T, values[seen] - values[seen].mean())[0]
    return np.asarray(coefficients[:-1] @ columns[:-1])


@dataclass(frozen=True, kw_only=True)
class Past:
    """Positions count from the first value. `effect` is the regressors' on `scale`, and runs on past the values."""

    values: Floats
    scale: Scale
    periods: tuple[float, ...]
    effect: Floats
    events: Sequence[Event] = ()
    # What the events' sizes must be multiplied by to be in the units of the values; None if they are of logarithms.
    event_unit: float | None = 1.0
    is_straight: bool = False  # the values keep close to a line, or to a few in turn

    def _start(self, origin: int) -> int:
        return max(origin - max(WINDOW, round(CYCLES * max(self.periods, default=0))), 0)

    def until(self, origin: int, horizon: int) -> History:
        """Spikes and bursts become gaps, and what came before a shift is moved to the level after it."""
        start = self._start(origin)
        values = onto(self.scale, self.values[start:origin]) - self.effect[start:origin]
        bends = [0]
        for event in self.events:
            first, since = event.start - start, origin - event.start
            if since <= 0 or event.stop <= start:
                continue
            if event.kind == "level_shift" and first > 0:
                values[:first] += self._height(event)
            elif event.kind == "trend_break" and since > SETTLED and (self.is_straight or origin >= FEWEST_TO_BEND):
                bends.append(first)
            elif event.kind in ("spike", "burst", "flatline"):
                is_over = event.stop < origin
                if is_over or (since < SETTLED and origin >= FEWEST_TO_DOUBT):
                    values[max(first, 0) : event.stop - start] = np.nan
        return History(values, self.periods, horizon, swells=self.scale == "square roots", bend=max(bends))

    def _height(self, shift: Event) -> float:
        """A shift's size on this scale."""
        later = self.values[shift.start :]
        after = float(np.median(later[~np.isnan(later)][:LEVEL_FROM]))
        before = after * math.exp(-shift.size) if self.event_unit is None else after - shift.size * self.event_unit
        if self.scale != "values":
            before = max(before, float(np.nanmin(self.values)))
        return float(np.diff(onto(self.scale, np.array([before, after])))[0])

    def outlook(self, origin: int, mean: Floats, std_dev: Floats) -> Outlook:
        """From a forecast of `until(origin)` to one of the values."""
        mean = mean + self.effect[origin : origin + len(mean)]
        return Outlook.between(*(back_from(self.scale, mean + side * REACH * std_dev) for side in (0, -1, 1)))

    def errors(self, residuals: Floats) -> Floats:
        """From the latest one-step errors on this scale to those of the values."""
        values = self.values[-len(residuals) :]
        return values - back_from(self.scale, onto(self.scale, values) - residuals)
