"""Finding a season: a pattern tied to the clock, as opposed to the drifting cycle of an autoregression.

Peaks of the periodogram and the calendar propose periods. One is confirmed when taking its average pattern out
explains more than a short autoregression can. A season whose pattern changes shows as echoes in the ACF instead.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from service.domain.analyses.acf import correlogram
from service.domain.analyses.significance import PValue, chi_squared_p
from service.domain.analyses.spectrum import periodogram
from service.domain.deadline import checkpoint
from service.domain.modelling.diagnosis.yardstick import FLOOR, autoregression_bic
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series, Standardized
from service.domain.series.timeline import DAY, YEAR

LEVEL = 5e-4
LEAST_SHARE = 0.01  # of the one-step variance; a fainter season is not worth a seasonal difference
COMMON_PERIODS = (4, 7, 12, 24, 48, 52, 60, 96, 144, 168, 288, 336, 365, 720, 1440, 2016, 3600, 10080, 86400)
WINDOW, CYCLES = 20_000, 8  # a period is confirmed on the latest values: the greater of this many and these cycles
BAND = 25  # frequencies that share a background level
LONGEST_ECHO = 400
EXACT = 1e-6  # in standard deviations
CALENDAR, COMMON = 3, 30  # how many tries a period of each kind is charged for; any other is one of n


class Season(NamedTuple):
    """`length` is the cycle in steps, whole or not. `p` allows for the search over periods."""

    length: float
    statistic: float
    p: PValue
    merit: float  # the gain for each value, less a charge for each parameter
    search_cost: float = 0.0

    @property
    def period(self) -> int:
        return round(self.length)


def seasonal_lags(series: Series) -> list[int]:
    """The lags of the seasonal differences already taken."""
    return [lag for step in series.transform if step.startswith("diff:") and (lag := int(step[5:])) > 1]


def _calendar_periods(series: Series) -> set[int]:
    step = series.time and series.time.step
    if not step or not step.seconds:
        return set()
    if step.unit == "trading_day":
        return {5}
    cycles = (span / step.seconds for span in (60, 3600, DAY, 7 * DAY, YEAR))
    return {round(cycle) for cycle in cycles if cycle >= 2 and abs(cycle / round(cycle) - 1) < 0.005}


def _flattened(values: Floats) -> Series:
    """Less the lag-1 autoregression, so that a trend or a wandering level does not leak over the periodogram."""
    rho = correlogram(Series(values).centered(), 1).acf[0]
    return Series(values[1:] - (rho if rho > 0 else 0.0) * values[:-1])


def _lines(flat: Standardized) -> list[float]:
    """Frequencies at which the periodogram stands far above its neighbourhood: the strongest, and the lowest."""
    size = fft.next_fast_len(len(flat.z) * (4 if len(flat.z) <= WINDOW else 1), real=True)
    power = periodogram(flat._replace(z=np.pad(flat.z, (0, size - len(flat.z)))))
    width = min(BAND * round(size / len(flat.z)), len(power))
    medians = np.partition(power[: len(power) // width * width].reshape(-1, width), width // 2)[:, width // 2]
    background = np.pad(medians.repeat(width), (0, len(power) % width), "edge") / math.log(2)
    height = power / (background + 1e-12)
    padded = np.pad(power, 1)
    tops = np.flatnonzero(height > 0.8 * math.log(flat.n) + 4 * (flat.n > WINDOW) + 6 * (flat.n > 10 * WINDOW))
    tops = tops[
        (power[tops] > padded[tops]) & (power[tops] >= padded[tops + 2]) & (tops + 1 > 2.5 * size / len(flat.z))
    ]
    clear = tops[height[tops] > 3 * math.log(flat.n)]
    chosen = {*tops[np.argsort(-height[tops])[:3]].tolist(), *clear[:1].tolist()}
    return [_refined(flat.z, (top + 1) / size, 1 / size) for top in sorted(chosen)]


def _refined(z: Floats, frequency: float, spacing: float) -> float:
    """The top of a peak, from how the phase at `frequency` turns between the two halves of the series."""
    width = math.isqrt(len(z) // 2)
    half = len(z) // 2 // width * width
    turn = -2j * np.pi * frequency
    wave, blocks = np.exp(turn * np.arange(width)), z[: 2 * half].reshape(-1, width)
    sums = (blocks @ wave.real + 1j * (blocks @ wave.imag)) * np.exp(turn * np.arange(0, 2 * half, width))
    early, late = sums.reshape(2, -1).sum(axis=1)
    shift = float(np.angle(late * early.conjugate())) / (2 * np.pi * half)
    return min(frequency + min(max(shift, -spacing), spacing), 0.5)


def about_moving_average(values: Floats, period: int) -> tuple[Floats, Floats]:
    """The values less their mean over the cycle around each, 0 at gaps; and 1 where there is a value."""
    present = ~np.isnan(values)
    filled = np.where(present, values, 0.0)
    sums, counts = np.append(0, filled.cumsum()), np.append(0, present.cumsum())
    means = (sums[period:] - sums[:-period]) / np.maximum(counts[period:] - counts[:-period], 1)
    edges = period // 2, period - 1 - period // 2
    return (filled - np.pad(means, edges, "reflect", reflect_type="odd")) * present, present * 1.0


def _confirm(values: Floats, length: float, searched: float, baselines: dict[int, float], comb: int) -> Season | None:
    """The best of a sinusoid, three harmonics and a free pattern. `searched` counts the periods that it stands for."""
    checkpoint()
    period = round(length)
    values = values[-max(WINDOW, CYCLES * period) :]
    if (n := int(np.isfinite(values).sum())) < max(16, 1.5 * period):
        return None
    repeats = Series(values[period:] - values[:-period], rounding=EXACT)
    if repeats.n >= max(period, 8) and repeats.is_constant and not Series(np.diff(values), rounding=EXACT).is_constant:
        # An autoregression can reproduce an exact sinusoid too, so the comparison below would see no gain.
        statistic = -n * math.log(FLOOR)
        return Season(period, statistic, chi_squared_p(statistic, period - 1), statistic / n + 1 / period)
    # Over a few cycles a wandering level can pass for a slow pattern, unless the calendar vouches for the period.
    searched *= 1000 if period > 24 and n < 6 * period and searched > CALENDAR else 1
    rest, present = about_moving_average(values, period)
    bins = period if length == period else max(period, 64)
    phase = (np.arange(len(values)) * (bins / length) + 0.5).astype(np.int64) % bins
    harmonics = fft.rfft(np.bincount(phase, rest, bins) / np.maximum(np.bincount(phase, present, bins), 1))
    if len(values) not in baselines:
        baselines[len(values)] = autoregression_bic(values)
    found = []
    for kept in {min(count, period // 2) for count in (1, 3, period)}:
        df = min(2 * kept, period - 1)
        gain = baselines[len(values)] - autoregression_bic(values - fft.irfft(harmonics[: kept + 1], bins)[phase])
        statistic = max(gain * (n - df / 2 - 8) / n / comb, 0.0)  # Bartlett's correction
        log_p = chi_squared_p(statistic, df).log10 * math.log(10) + math.log(searched)
        if log_p < math.log(LEVEL) and statistic - df > LEAST_SHARE * n:
            merit, cost = (gain - 3 * df) / n, 2 * math.log(searched) / n
            found.append(Season(length, statistic, PValue.from_log(log_p), merit, cost))
    return max(found, key=lambda season: season.merit, default=None)


def _echo(flat: Series, comb: int) -> Season | None:
    """A lag of 4 or more at which the ACF spikes, and does so again at twice that lag."""
    flat = flat.take(slice(-WINDOW, None))
    if (most := min(flat.n // 4, LONGEST_ECHO)) < 4 or flat.is_constant:
        return None
    sample = correlogram(flat.centered(), 2 * most + 1)
    acf, lags = np.nan_to_num(np.append(1, sample.acf)), np.arange(4, most + 1)
    first, second = (acf[at] - np.maximum(np.maximum(acf[at - 1], acf[at + 1]), 0) for at in (lags, 2 * lags))
    between = np.maximum.accumulate(np.abs(acf[2:]))[lags - 4]
    errors = np.fmax(sample.robust_error[lags - 1], flat.n**-0.5)
    ratios = first / errors / math.sqrt(comb)
    passing = (first > 0.2) & (ratios > 4.5) & (second > 0.25 * first) & (acf[lags] > 1.2 * between)
    if not passing.any():
        return None
    top = int(np.argmax(first * passing))
    statistic = float(ratios[top] ** 2)
    p = PValue.from_log(chi_squared_p(statistic, 1).log10 * math.log(10) + math.log(most))
    return Season(float(lags[top]), statistic, p, 0.0)


def find_season(series: Series, values: Floats) -> Season | None:
    """`values` are the series standardized, with NaN at gaps."""
    length, flat = len(values), _flattened(values)
    if flat.n < 15 or flat.is_constant:
        return None
    # A seasonal difference doubles the noise at some frequencies, which the tests take for smooth; 3 leaves a margin.
    comb = 3 ** len(seasonal_lags(series))
    calendar, echo = _calendar_periods(series), _echo(flat, comb)
    proposed: dict[float, float] = {period: CALENDAR for period in calendar if 2 * period <= length <= 5 * WINDOW}
    for frequency in _lines(flat.centered()):
        whole = (*calendar, *COMMON_PERIODS, round(1 / frequency))
        near = [period for period in whole if abs(1 / period - frequency) * length < 0.2]
        for period in near:
            proposed.setdefault(
                period, CALENDAR if period in calendar else COMMON if period in COMMON_PERIODS else length
            )
        if not near:
            proposed[1 / frequency] = 3 * length
    for period in (4, 7, 12, 24) if length <= WINDOW and not calendar else ():
        if 3 * period <= length:
            proposed.setdefault(period, COMMON)
    if echo:
        proposed.setdefault(echo.length, length)
    baselines: dict[int, float] = {}
    confirmed = [one for cycle, tries in proposed.items() if (one := _confirm(values, cycle, tries, baselines, comb))]
    if not confirmed:
        return echo
    likeliest = max(confirmed, key=lambda season: season.merit - season.search_cost)
    # A familiar period must not win merely by being a multiple of the true one.
    best = max((one for one in confirmed if not likeliest.length % one.length), key=lambda season: season.merit)
    return echo if echo and best.length < echo.length else best
