"""The seasons of a series: those asked for, or else those of its schedule that it shows, then those of its data."""

import math
from dataclasses import dataclass

from service.domain.analyses.significance import PValue
from service.domain.modelling.seasons.candidates import DAYS, FAMILIAR, Periodogram, spike_periods
from service.domain.modelling.seasons.evidence import (
    CYCLES,
    NONE,
    WINDOW,
    SeasonTest,
    evidence,
    shows_in_most_cycles,
    whole_cycles,
)
from service.domain.modelling.seasons.phases import cycle_means, phase_means, phases
from service.domain.modelling.seasons.whitening import (
    tamed,
    whitened,
    without_season,
    wrapped_residuals,
)
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series

EXPECTED_LEVEL = 0.01  # the chance of seeing a calendar's season where there is none
LEVEL = 0.004  # the same for all familiar periods together, and for all the others
FAMILIAR_TRIES = 20  # about how many familiar periods fit in a series
TRIES_PER_VALUE = 10  # for any other period; calibrated on AR(2) cycles by benchmarks/seasons.py
LEAST_SHARE = 0.05  # for a further season that no calendar suggests: strong seasons leave faint lines beside them
SIDEBAND = 0.2  # of the distance between harmonics
AS_CLEAR = 0.8  # a divisor with this share of the log p-value shows the pattern about as well
CLEARER = 2.0  # a rival has this many times the log p-value of a calendar's season, and leaves it this part at most
DECISIVE = -200.0  # a log p-value twice that of the clearest shadow tried, a sawtooth one step longer than a week
IN_TUNE = 0.01  # cycles by which two periods may drift apart over the series
SHORT_SERIES, SECOND_TRY = 150, 5  # values, and the factor on the p-value of a second test of them
MOST_SEASONS = 3
LEAST_VALUES, LEAST_TO_SEARCH = 6, 12
YEAR_OF_DAYS = 365.25


@dataclass(frozen=True)
class Season:
    """A pattern that repeats."""

    period: float
    """The length of a cycle in steps, whole or not."""
    share: float
    """The share of the variance about the level that the average pattern holds, with outliers compressed."""
    statistic: float
    """The power at the period's harmonics over the power beside them: about 1 where there is no season."""
    p: PValue
    """The chance of that without a season, allowing for the search over periods."""


def _is_near_harmonic(period: float, season: float) -> bool:
    """A pattern that changes, or a clock that slips, spreads power to either side of a season's harmonics."""
    ratio = season / period
    return ratio > 0.5 and abs(ratio - round(ratio)) < SIDEBAND


def _are_in_tune(period: float, other: float, count: int) -> bool:
    """Whether `count` values cannot tell the shorter of two periods from a whole part of the longer."""
    shorter, longer = sorted((period, other))
    return abs(1 / shorter - round(longer / shorter) / longer) * count < IN_TUNE


class _Search:
    """The seasons accepted so far, and the whitened values that they leave."""

    def __init__(self, values: Floats, series: Series) -> None:
        self.values, self.calendar = values, series.periods
        # Without a calendar, a period's length suggests what it is. With one, the schedule has said so.
        self.days = () if series.periods else DAYS
        # A seasonal difference doubles the noise at some frequencies, in a comb that the test takes for smooth.
        self.inflation = 2 ** sum(step.startswith("diff:") and step != "diff:1" for step in series.transform)
        self.whitened = self.residuals = whitened(values)
        self.found: dict[float, SeasonTest] = {}
        self._removed = 0

    def rest(self) -> Floats:
        for period in list(self.found)[self._removed :]:
            self.residuals = without_season(self.residuals, period)
        self._removed = len(self.found)
        return self.residuals

    def test(self, period: float) -> SeasonTest:
        if whole_cycles(len(self.values), period) < 2:
            return NONE
        shown = evidence(self.rest(), float(period), tuple(self.found))
        return SeasonTest(shown.ratio, shown.log_p / self.inflation)

    def adds_to(self, part: float, period: float) -> bool:
        """Whether there is more to the pattern of `period` than that of its divisor `part`."""
        return evidence(without_season(self.rest(), part), period, (*self.found, part)).log_p < math.log(LEVEL)

    def expect(self, period: float) -> None:
        """Accept a period that a calendar vouches for, if the data shows it."""
        if period in self.found or whole_cycles(len(self.values), period) < 2:
            return
        shown = self.test(period)
        if not self.found and shown.log_p >= math.log(EXPECTED_LEVEL) and len(self.values) <= SHORT_SERIES:
            # In a few cycles, an autoregression can pass the season off as its own. The calendar makes that unlikely.
            ratio, log_p = evidence(wrapped_residuals(self.values, round(period)), period)
            shown = SeasonTest(ratio, log_p / self.inflation + math.log(SECOND_TRY))
        if shown.log_p < math.log(EXPECTED_LEVEL):
            self.found[period] = shown

    def discover(self) -> bool:
        """Accept the best period that the data proposes, if it passes."""
        periodogram = Periodogram(self.rest())
        offered = periodogram.periods()
        if self._corrects_calendar(offered):
            return True
        proposed = [period for period in offered if not any(_is_near_harmonic(period, known) for known in self.found)]
        tested = {period: self._charged(period, self.test(period)) for period in proposed}
        passing = [
            period
            for period, shown in tested.items()
            if shown.log_p < math.log(LEVEL) and shows_in_most_cycles(self.rest(), period)
        ]
        echo = None if self.found else periodogram.echo()
        if echo and self._charged(*echo).log_p >= math.log(LEVEL):
            echo = None
        if passing:
            best = min(passing, key=lambda period: (tested[period].log_p, period))
            period, shown = self._shortest(best), tested[best]
            if echo and _is_near_harmonic(period, echo[0]) and periodogram.is_line_of(period, round(echo[0])):
                period = echo[0]
        elif echo:
            period, shown = echo[0], self._charged(*echo)
        else:
            return False
        if period in self.found:
            return False
        unexpected = bool(self.found) and period not in self.days
        if unexpected and _shares(self.values, sorted([*self.found, period]))[period] < LEAST_SHARE:
            return False
        self.found[period] = shown
        # What repeats every 7 steps, or as a day does, is probably on a calendar.
        if self.days and period in (7, *self.days):
            self.expect(YEAR_OF_DAYS if period == 7 else 7 * period)
        return True

    def _corrects_calendar(self, offered: set[float]) -> bool:
        """Drop each calendar season that is only the shadow of a far clearer period, as a week is of 170 hours."""
        is_doubtful = any(shown.log_p > DECISIVE for shown in self.found.values())
        if not is_doubtful or not set(self.found) <= set(self.calendar):
            return False
        offered = offered | spike_periods(self.whitened)  # taking out a wrong pattern hides a sharp one
        rivals = {
            period: self._charged(period, evidence(self.whitened, period))
            for period in offered - set(FAMILIAR)
            if not any(_are_in_tune(period, known, len(self.values)) for known in self.found)
        }
        if not rivals:
            return False
        rival = min(rivals, key=lambda period: rivals[period].log_p)
        kept = {known: shown for known, shown in self.found.items() if not self._is_shadow(known, rival, rivals[rival])}
        if kept == self.found or any(_is_near_harmonic(rival, known) for known in kept):
            return False
        self.found, self.residuals, self._removed = kept, self.whitened, 0
        self.found[self._shortest(rival)] = rivals[rival]
        return True

    def _is_shadow(self, known: float, rival: float, shown: SeasonTest) -> bool:
        own = self.found[known].log_p
        if shown.log_p >= CLEARER * own:
            return False
        left = evidence(without_season(self.whitened, rival), known, (rival,)).log_p
        return left >= min(own / CLEARER, math.log(EXPECTED_LEVEL))

    def _charged(self, period: float, shown: SeasonTest) -> SeasonTest:
        """With the p-value multiplied by the number of periods that had the same chance."""
        tries = FAMILIAR_TRIES if period in FAMILIAR else TRIES_PER_VALUE * len(self.values)
        return SeasonTest(shown.ratio, shown.log_p + math.log(tries))

    def _shortest(self, period: float) -> float:
        """A multiple of a season passes its test too. Go down to the divisor that holds the whole pattern."""
        for parts in (7, 2, 3, 5, 11, 13):
            part = period / parts
            if part < 2 or not part.is_integer():
                continue
            log_p = self.test(part).log_p
            is_day = parts == 7 and part in self.days and log_p < math.log(LEVEL)
            if is_day or (log_p < AS_CLEAR * self.test(period).log_p and not self.adds_to(part, period)):
                return self._shortest(part)
        return period


def _shares(values: Floats, periods: list[float]) -> dict[float, float]:
    """What each period's pattern adds to the shorter ones', less what as many means would take from noise."""
    values = values[-max(WINDOW, math.ceil(CYCLES * periods[-1])) :]
    rest = values - cycle_means(values, min(round(periods[-1]), len(values)))
    total = left = float(rest @ rest) + 1e-300
    shares = {}
    for period in periods:
        phase = phases(len(rest), period)
        rest = rest - phase_means(rest, phase)
        means, remains = int(phase.max()), float(rest @ rest)
        by_chance = remains * means / max(len(rest) - means, 1)
        shares[period] = max(left - remains - by_chance, 0.0) / total
        left = remains
    return shares


def _is_part_of(period: float, longer: float) -> bool:
    return longer > period and longer % period == 0 and longer != 7 * period


def find_seasons(series: Series) -> tuple[Season, ...]:
    """The seasons, shortest first. A period that the request gave needs only to be shorter than the series."""
    given = series.given_periods
    if given == () or series.n < LEAST_VALUES or (values := tamed(series)) is None:
        return ()
    search = _Search(values, series)
    if given is not None:
        for period in given:
            if period < len(series.values):
                search.found[period] = search.test(period)
    else:
        for period in series.periods:
            search.expect(period)
        while series.n >= LEAST_TO_SEARCH and len(search.found) < MOST_SEASONS and search.discover():
            pass
    periods = sorted(
        period
        for period in search.found
        if period in series.periods or not any(_is_part_of(period, longer) for longer in search.found)
    )
    if not periods:
        return ()
    shares = _shares(search.values, periods)
    return tuple(
        Season(
            period=float(period),
            share=shares[period],
            statistic=search.found[period].ratio,
            p=PValue.from_log(search.found[period].log_p),
        )
        for period in periods
    )
