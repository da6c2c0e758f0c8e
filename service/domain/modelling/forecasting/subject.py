"""What is known of a series before it is forecast: its kind, seasons and chosen model, and a scale that suits it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.choose import Choice, choose
from service.domain.modelling.decomposition.decompose import decompose
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.forecasting.members.past import SETTLED, Past, least_squares_effect, regressors_effect
from service.domain.modelling.forecasting.members.recipes import Course
from service.domain.modelling.forecasting.members.scales import Scale, suitable_scale
from service.domain.modelling.lazy import lazy
from service.domain.modelling.logarithm import wants_log
from service.domain.modelling.prediction import in_forecast_units
from service.domain.modelling.seasons.find import Season, find_seasons
from service.domain.modelling.terms import Ramp
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series, exact_unit
from service.domain.series.transforms import apply
from service.errors import Unanswerable

ValueKind = Literal["counts", "amounts", "continuous"]

# The constants are judgements, whose effect benchmarks/forecasts.py measures.
FEWEST_FOR_MODELS = 8
MANY_ZEROS, SMALL_COUNTS = 0.3, 5.0  # a share of the values, and a mean: beyond these nothing is near normal
EXPLAINS_ZEROS = 0.5  # a season with this share of the variance, such as sunshine's, says when the zeros come
ENOUGH = 30  # values to judge a kind by, or to believe a trend break in
STRAIGHT = 20.0  # the range of a series that is plainly a line, in standard deviations of its noise
EXCEPTIONAL = 0.2  # the largest share of the values other than 0 that may be left out as events
LARGEST_COUNT = 1e6  # larger whole numbers are amounts, such as bytes


@dataclass(frozen=True)
class Subject:
    """A prepared series. Each finding is made on first use, since a formula or a very short series needs few."""

    series: Series
    horizon: int
    may_turn_negative: bool = False  # the request says so, whatever the history shows

    @lazy
    def history(self) -> Series:
        """The series before the transforms that the forecast undoes."""
        return in_forecast_units(self.series)

    @lazy
    def unit(self) -> float:
        """Brings the values near 1, so that no square overflows."""
        return exact_unit(self.history.largest)

    @lazy
    def values(self) -> Floats:
        """The history times `unit`, up to where the forecast starts."""
        return np.append(self.history.values * self.unit, np.full(self.history.origin.overhang, np.nan))

    @lazy
    def seasons(self) -> tuple[Season, ...]:
        return find_seasons(self.history)

    @lazy
    def plain_effect(self) -> Floats:
        return least_squares_effect(self.history, self.values, self.horizon)

    def _beyond_history(self, series: Series) -> tuple[str, ...]:
        return series.transform[len(self.history.transform) :]

    @lazy
    def kind(self) -> ValueKind:
        seen = self.history.values[~np.isnan(self.history.values)]
        is_explained = sum(season.share for season in self.seasons) > EXPLAINS_ZEROS
        if self._beyond_history(self.series) or self.may_turn_negative or seen.min() < 0 or is_explained:
            return "continuous"
        # The latest values must agree, or the zeros were only the time before the series began.
        latest = seen[-max(len(seen) // 4, ENOUGH) :]
        is_sparse = min(np.mean(seen == 0), np.mean(latest == 0)) >= MANY_ZEROS
        is_whole = self.history.largest < LARGEST_COUNT and (seen == np.rint(seen)).all()
        # Counts jump about. Small whole numbers that move slowly are readings, such as a queue's length.
        is_jumpy = np.count_nonzero(np.diff(seen)) >= MANY_ZEROS * len(seen)
        if is_whole and (is_sparse or (latest.mean() < SMALL_COUNTS and is_jumpy)):
            return "counts"
        return "amounts" if is_sparse else "continuous"

    @lazy
    def choice(self) -> Choice | None:
        """The model that `diagnose` reports, or `fit` with regressors. It would take rare values for spikes."""
        series = self.series
        if self.kind != "continuous" or self.history.n < FEWEST_FOR_MODELS:
            return None
        takes_log = not (series.regressors or self.may_turn_negative) and wants_log(series)
        found = attempt(choose, apply(series, "log") if takes_log else series)
        if isinstance(found, Unanswerable) and found.code == "collinear_regressors":
            raise found
        return None if isinstance(found, Unanswerable) else found

    @lazy
    def shared_choice(self) -> Choice | None:
        """The choice, if it is of the history or its logarithm, so that its seasons, events and effects carry over."""
        if not self.choice or len(self.series.values) != len(self.history.values):
            return None
        return self.choice if self._beyond_history(self.choice.fitted.series) in ((), ("log",)) else None

    @lazy
    def periods(self) -> tuple[float, ...]:
        seasons = self.shared_choice.decomposition.seasons if self.shared_choice else self.seasons
        return tuple(season.period for season in seasons)

    @lazy
    def pattern_periods(self) -> tuple[float, ...]:
        """The schedule's shortest counts even if it does not show clearly, since a pattern is shrunk to what shows."""
        expected = (period for period in self.history.periods[:1] if 2 * period <= len(self.values))
        return tuple(sorted({*expected, *self.periods}))

    @lazy
    def is_straight(self) -> bool:
        """Whether the values keep close to a line, or to a few in turn."""
        if not self.shared_choice or self._beyond_history((fitted := self.shared_choice.fitted).series):
            return False
        specification, (count, least, greatest) = fitted.specification, fitted.series.extent
        is_bent = count >= ENOUGH and any(isinstance(term, Ramp) for term in specification.others)
        is_line = (specification.trend == "linear" or is_bent) and not fitted.structure.lags
        return is_line and STRAIGHT * fitted.sigma < greatest - least

    @property
    def course(self) -> Course:
        if self.is_straight:
            return "straight"
        return "level" if self.choice and self.choice.fitted.keeps_level else "wandering"

    @lazy
    def _peaks(self) -> tuple[Event, ...]:
        events = decompose(self.history).events
        return tuple(event for event in events if event.kind in ("spike", "burst") and event.size > 0)

    @lazy
    def rare_events(self) -> tuple[Event, ...]:
        """The spikes and bursts of counts or amounts, if they are exceptions even among the values that are not 0."""
        values = np.nan_to_num(self.history.values)
        within = sum(np.count_nonzero(values[event.start : event.stop]) for event in self._peaks)
        return self._peaks if within <= EXCEPTIONAL * np.count_nonzero(values) else ()

    @property
    def ends_in_rare_value(self) -> bool:
        """Whether counts or amounts end in a peak that belongs in their mean, and is too new to be a level."""
        is_new = any(event.ongoing and event.stop - event.start < SETTLED for event in self._peaks)
        return is_new and not self.rare_events

    @lazy
    def scale(self) -> Scale:
        if self._beyond_history(self.series)[:1] == ("log",):
            return "logarithms"
        if self.kind != "continuous" or self.history.regressors or self.may_turn_negative:
            return "values"
        scale = suitable_scale(self.values, round(min(self.pattern_periods, default=1)))
        return "values" if scale == "square roots" and self.is_straight else scale

    @lazy
    def past(self) -> Past | None:
        """None where the regressors' effect is on transformed values, which only the chosen model can undo."""
        past = Past(values=self.values, scale=self.scale, periods=self.pattern_periods, effect=self.plain_effect)
        if choice := self.shared_choice:
            is_log = bool(self._beyond_history(choice.fitted.series))
            effect = regressors_effect(choice.fitted, self.series.origin.overhang + self.horizon)
            return replace(
                past,
                effect=effect if is_log else effect * self.unit,
                events=choice.decomposition.events,
                event_unit=None if is_log else self.unit,
                is_straight=self.is_straight,
            )
        if self.history.regressors:
            return None if self.choice else past
        if self.kind != "continuous":
            return replace(past, events=self.rare_events)
        return replace(past, events=decompose(self.history).events, event_unit=self.unit)
