"""The periodogram, its peaks, and a test that it is flat."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from service.domain.analyses.acf import pair_counts
from service.domain.analyses.significance import HypothesisTest, PValue, outcome
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, Array, GappedArray, MaybeFloat, Note, result
from service.domain.series.series import Series, Standardized
from service.domain.series.timeline import describe_duration

PEAKS = 5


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
    """The chance that white noise has a peak this high at any frequency."""


@result
class Spectrum(Analysis):
    """How the variance is spread over frequencies."""

    whiteness: HypothesisTest
    """Bartlett's test that the cumulative periodogram is a straight line."""
    rows: list[Peak]
    """The dominant periods, strongest first."""
    frequency: Array
    """The Fourier frequencies j/n up to 0.5, in cycles a step."""
    power: GappedArray
    """The periodogram of the centred series, with no taper; for white noise its expected value is the variance."""


def periodogram(standard: Standardized) -> Floats:
    """At frequencies j/length for j = 1..length/2, in units of the variance. Gaps add nothing to the sums."""
    transform = fft.rfft(standard.z)[1:]
    return np.asarray((transform.real**2 + transform.imag**2) / standard.n)


def _whiteness(standard: Standardized, power: Floats, alpha: float) -> HypothesisTest:
    # The last ordinate of an even length has half the degrees of freedom, and so half the weight, of the others.
    length = len(standard.z)
    weights = np.ones(len(power))
    weights[-1] = 1 if length % 2 else 0.5
    cumulative = (power * weights).cumsum()
    gap = cumulative / cumulative[-1] - weights.cumsum() / weights.sum()
    count = weights.sum()
    # Kolmogorov's distance, from the steps of the empirical distribution on both sides of the line.
    statistic = float(np.abs(gap).max() + 0.5 / count)
    if standard.observed is not None:
        # The curve is a sum of autocorrelations over their lags, whose variances follow the pairs observed.
        lags = np.arange(1, min(length, 200))
        pairs = pair_counts(standard, len(lags))[1:]
        expected = (length - lags) / length**2
        count *= (expected / lags**2).sum() / max((pairs / lags**2).sum() / standard.n**2, 1 / length**2)
    root = math.sqrt(max(count - 1, 1))
    scaled = statistic * (root + 0.12 + 0.11 / root)  # Stephens (1970)
    tail = special.kolmogorov(scaled)
    p = PValue.from_log(math.log(tail) if tail > 1e-200 else math.log(2) - 2 * scaled**2)
    null = "The series is white noise, so its spectrum is flat."
    return HypothesisTest(*outcome(statistic, p, alpha, null, "a spectrum that is not flat"))


def _fundamental(power: Floats, tops: NDArray[np.intp], strongest: list[int]) -> int | None:
    """A peak left out although the strongest are its harmonics, as when a regular spike makes them all alike."""
    base = int(tops[np.argmax(power[tops] > power[strongest[0]] / 4)])
    multiples = (np.array(strongest) + 1) / (base + 1)
    harmonics = (np.abs(multiples - multiples.round()) <= np.minimum(multiples / (base + 1), 0.25)).all()
    return (
        base if base not in strongest and base > 1 and power[base] > math.log(100 * len(power)) and harmonics else None
    )


def _peaks(series: Series, power: Floats, variance: float) -> list[Peak]:
    length, step = len(series.values), series.time and series.time.step and series.time.step.seconds
    padded = np.concatenate(([0.0], power, [0.0]))
    tops = np.flatnonzero((power > padded[:-2]) & (power >= padded[2:]) & (power > 1e-20 * power.max()))
    strongest = tops[np.argpartition(-power[tops], min(PEAKS, len(tops) - 1))[:PEAKS]]
    chosen = sorted(strongest.tolist(), key=lambda top: -power[top])
    if (base := _fundamental(power, tops, chosen)) is not None:
        chosen = [*chosen[: PEAKS - 1], base]
    rows = []
    for j in chosen:
        period, height = length / (j + 1), float(power[j])
        seconds, sides = period * step if step else None, 1 if period == 2 else 2
        single = min(float(special.chdtrc(sides, sides * height)), 1 - 1e-16)
        p_value = -math.expm1(len(power) * math.log1p(-single))
        text = describe_duration(seconds) if seconds else None
        rows.append(Peak(1 / period, period, seconds, text, height * variance, sides * height / length, p_value))
    return rows


def spectrum(series: Series, alpha: float = 0.05) -> Spectrum:
    """The raw periodogram and the cumulative-periodogram test (Bartlett, 1955)."""
    standard = series.standardized(8, "A periodogram")
    length, variance = len(series.values), standard.scale * standard.scale
    power = periodogram(standard)
    rows, notes = _peaks(series, power, variance), series.notes
    if rows[0].period > length / 3 and rows[0].p_value < alpha:
        message = (
            "The strongest period is too long to repeat three times, so it is more likely a trend or a drift than "
            "a cycle. Try transform=detrend or transform=diff."
        )
        notes += (Note("trend_not_cycle", message),)
    whiteness = _whiteness(standard, power, alpha)
    return Spectrum(series.data, notes, whiteness, rows, np.arange(1, len(power) + 1) / length, power * variance)
