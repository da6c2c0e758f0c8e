"""The periodogram, its peaks, and a test that it is flat."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.special import cython_special

from service.advice import Advice
from service.domain.analyses.significance import ClassicalTest
from service.domain.analyses.whiteness import whiteness
from service.domain.gate import Alpha, gate
from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel
from service.domain.results import (
    Analysis,
    Array,
    Columns,
    GappedArray,
    Hidden,
    MaybeFloat,
    Note,
    read_only,
    result,
    table,
)
from service.domain.series.series import Series, Standardized
from service.domain.series.step import describe_duration
from service.domain.series.transforms import detrend

PEAKS = 5
LEAST_CYCLES = 3  # what repeats less often is a trend, not a period
CLEAR_TREND = 6.63  # a line's n R², or its squared t-ratio: the 1% point of chi-squared
ROUNDING = 1e-20  # of the highest power
CERTAIN = 12.0  # with this many higher ordinates expected, the chance of none is below 1e-5


@result
class Peak:
    """A local maximum of the periodogram."""

    frequency: float
    """Cycles a step."""
    period: float
    """Steps a cycle."""
    period_seconds: float | None
    """Seconds a cycle, where the times have a regular step."""
    period_text: str | None
    """The same in words, such as `1 day`."""
    power: MaybeFloat
    """The periodogram here."""
    share: float
    """The share of the variance at this frequency."""
    p_value: float
    """Fisher's exact test: the chance that white noise has so high a peak, leaving aside a trend and higher peaks."""


@result
class Spectrum(Analysis):
    """How the variance is spread over frequencies."""

    whiteness: ClassicalTest
    """Bartlett's test that the cumulative periodogram is a straight line."""
    rows: tuple[Peak, ...]
    """The dominant periods, strongest first once any trend is removed."""
    frequency: Array
    """The Fourier frequencies j/n up to 0.5, in cycles a step."""
    power: GappedArray
    """The periodogram of the centred series, with no taper; for white noise its expected value is the variance."""
    # The power of a very large or very small series is past float64, though its logarithm is not.
    _relative_power: Hidden[Floats]
    _log10_variance: Hidden[float]

    @table("peaks")
    def peak_table(self) -> tuple[Peak, ...]:
        return self.rows

    @table("periodogram")
    def periodogram_table(self) -> Columns:
        return {"frequency": self.frequency, "period": 1 / self.frequency, "power": self.power}


def periodogram(standard: Standardized) -> Floats:
    """At frequencies j/length for j = 1..length/2, in units of the variance. Gaps add nothing to the sums."""
    transform = fft.rfft(standard.z)[1:]
    return np.asarray((transform.real**2 + transform.imag**2) / standard.n)


@kernel(FLOAT, INT)
def fisher_p(share: float, count: int) -> float:
    """The chance that the highest of `count` ordinates of Gaussian noise holds this share of them (Fisher, 1929)."""
    if share * count <= 1:
        return 1.0
    if share >= 1:
        return 0.0
    expected = count * math.exp((count - 1) * math.log1p(-share))
    if expected > CERTAIN:  # the terms below would cancel
        return -math.expm1(-expected)
    total, log_choices = 0.0, 0.0
    for j in range(1, count):
        if j * share >= 1:
            break
        log_choices += math.log((count - j + 1) / j)
        term = math.exp(log_choices + (count - 1) * math.log1p(-j * share))
        total += term if j % 2 else -term
        if term <= 1e-15 * abs(total):
            break
    return min(max(total, 0.0), 1.0)


@kernel(VECTOR, FLOAT, reorder=True)
def _no_higher(power: Floats, height: float) -> tuple[float, int]:
    """The sum and the number of the ordinates up to a height."""
    total, count = 0.0, 0
    for j in range(len(power)):
        if power[j] <= height:
            total, count = total + power[j], count + 1
    return total, count


def _peak_p(power: Floats, top: int, length: int) -> float:
    """Fisher's test among the ordinates that are no higher (Whittle, 1952), so that one cycle cannot hide another."""
    full = power[: (length - 1) // 2]  # an even length ends with an ordinate that has one degree of freedom, not two
    height = float(power[top])
    total, count = _no_higher(full, height)
    if top < len(full):
        return fisher_p(height / total, count)
    single = cython_special.betainc(float(count), 0.5, total / (total + height / 2)) if count else 1.0
    return 1.0 if single >= 1 else -math.expm1((count + 1) * math.log1p(-single))


def _without_trend(series: Series, power: Floats) -> Floats | None:
    """The periodogram about the series' line, if it has one: a line spills into every frequency from the lowest."""
    if power.argmax() > 0:
        return None
    rest = detrend(series)
    if rest.is_constant:
        return None
    standard = rest.centered()
    explained = 1 - (standard.scale / series.centered().scale) ** 2
    slowest_cycle = 2 * power[0] / len(series.values)
    return periodogram(standard) if explained > max(slowest_cycle, CLEAR_TREND / series.n) else None


def _fundamental(power: Floats, tops: NDArray[np.intp], strongest: list[int]) -> int | None:
    """A peak left out although the strongest are its harmonics, as when a regular spike makes them all alike."""
    base = int(tops[(power[tops] > power[strongest[0]] / 4).argmax()])
    stands_out = power[base] > math.log(100 * len(power))  # white noise passes this once in a hundred
    if base in strongest or base + 1 < LEAST_CYCLES or not stands_out:
        return None
    multiples = (np.array(strongest) + 1) / (base + 1)
    slack = np.minimum(multiples / (base + 1), 0.25)
    return base if (np.abs(multiples - multiples.round()) <= slack).all() else None


@kernel(VECTOR)
def _local_maxima(power: Floats) -> NDArray[np.int64]:
    tops, count, floor = np.empty(len(power), np.int64), 0, ROUNDING * power.max()
    for j in range(len(power)):
        before = power[j - 1] if j else 0.0
        after = power[j + 1] if j + 1 < len(power) else 0.0
        if power[j] > max(before, floor) and power[j] >= after:
            tops[count], count = j, count + 1
    return tops[:count]


def _strongest(power: Floats) -> list[int]:
    """The places of the highest local maxima, highest first."""
    tops = _local_maxima(power)
    highest = tops[(-power[tops]).argpartition(min(PEAKS, len(tops) - 1))[:PEAKS]]
    chosen = sorted(highest.tolist(), key=power.item, reverse=True)
    base = _fundamental(power, tops, chosen)
    return chosen if base is None else [*chosen[: PEAKS - 1], base]


def _peaks(series: Series, power: Floats, searched: Floats, variance: float) -> tuple[Peak, ...]:
    """The peaks of `searched`, with their heights in `power`."""
    length, rows, p_value = len(series.values), [], 0.0
    for top in _strongest(searched):
        period, height = length / (top + 1), float(power[top])
        seconds = series.time.seconds_in(period) if series.time else None
        p_value = max(_peak_p(searched, top, length), p_value)  # setting a higher peak aside takes it to be real
        peak = Peak(
            frequency=1 / period,
            period=period,
            period_seconds=seconds,
            period_text=describe_duration(seconds) if seconds else None,
            power=height * variance,
            share=(height if period == 2 else 2 * height) / length,
            p_value=p_value,
        )
        rows.append(peak)
    return tuple(rows)


def _trend_note(series: Series, detrended: bool, strongest: Peak, alpha: float) -> tuple[Note, ...]:
    if detrended:
        message = "The longest periods hold a trend, not a cycle. The peaks were ranked and tested without its line."
    elif strongest.period > len(series.values) / LEAST_CYCLES and strongest.p_value < alpha:
        message = "The strongest period is too long to repeat three times, so it is more likely a drift than a cycle."
    else:
        return ()
    advice = Advice("See the spectrum of the changes", {"transform": (*series.transform, "diff")})
    return (Note("trend_not_cycle", message, advice),)


@gate
def spectrum(series: Series, alpha: Alpha = 0.05) -> Spectrum:
    """The raw periodogram, its peaks, and the cumulative-periodogram test."""
    standard = series.standardized(8, "A periodogram")
    power, variance = periodogram(standard), standard.scale * standard.scale
    detrended = _without_trend(series, power)
    rows = _peaks(series, power, power if detrended is None else detrended, variance)
    with np.errstate(over="ignore", invalid="ignore"):  # a power too large for float64 is shown as null
        scaled = power * variance
    return Spectrum(
        data=series.data,
        notes=series.notes + _trend_note(series, detrended is not None, rows[0], alpha),
        whiteness=whiteness(standard, power, alpha),
        rows=rows,
        frequency=read_only(np.arange(1, len(power) + 1) / len(series.values)),
        power=read_only(scaled),
        _relative_power=read_only(power),
        _log10_variance=2 * math.log10(standard.scale),
    )
