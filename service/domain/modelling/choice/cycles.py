"""Which harmonics each cycle needs."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from service.domain.modelling.terms import Cycle
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import interpolated
from service.domain.series.series import Series

WINDOW, WINDOW_CYCLES = (
    50_000,
    4,
)  # harmonics are judged on the latest values: the greater of this many and these cycles
HIGHEST_HARMONICS = 400  # summed over the cycles: what `simulate` takes by default
NEIGHBOURS = 12  # the frequencies on each side that give a harmonic its background
# Over all cycles. Each harmonic is two columns as long as the series, and estimation takes time in their square.
FEWEST_HARMONICS, MOST_HARMONICS, HARMONIC_VALUES = 8, 60, 600_000
VALUES_A_HARMONIC = 8


def _periodogram(values: Floats) -> Floats:
    """At twice the usual frequencies, after a lag-1 autoregression that keeps a trend from leaking over them."""
    centered = Series(interpolated(values)).centered().z
    flat = centered[1:] - max(float(centered[1:] @ centered[:-1]) / len(centered), 0) * centered[:-1]
    return np.asarray(np.abs(fft.rfft(flat - flat.mean(), 2 * fft.next_fast_len(len(flat), real=True))) ** 2)


def _prominence(power: Floats, frequencies: Floats) -> Floats:
    """The power at each frequency over that around it, which is about twice the log likelihood's gain a parameter."""
    last = len(power) - 1
    nearest = np.rint(2 * last * frequencies).astype(np.intp)
    around = np.abs(nearest[:, None] + 2 * np.arange(-NEIGHBOURS, NEIGHBOURS + 1))
    background = np.median(power[np.abs(last - np.abs(last - around)) % len(power)], axis=1) / math.log(2)
    return np.asarray(power[nearest] / (background + 1e-20 * power.max() + 1e-300))


def cycles(series: Series, periods: Sequence[float], seasonal_period: int | None = None) -> tuple[Cycle, ...]:
    """For each period, shortest first: its first harmonic, and the others that earn their place by BIC.

    A harmonic that a shorter period already has, the seasonal ARIMA's included, is left to that one.
    """
    if not periods:
        return ()
    length = len(series.values)
    power = _periodogram(series.values[-max(WINDOW, WINDOW_CYCLES * math.ceil(max(periods))) :])
    covered, ranked = [float(seasonal_period)] if seasonal_period else [], []
    for period in sorted(periods):
        harmonics = np.arange(1, min(int(period / 2), HIGHEST_HARMONICS // len(periods) or 1) + 1)
        for other in covered:
            turns = harmonics * other / period  # within a cycle of the other period
            harmonics = harmonics[(np.abs(turns - turns.round()) > other / length) | (turns.round() == 0)]
        prominence = _prominence(power, harmonics / period)
        prominence[:1] = math.inf
        ranked += [(-size, period, int(k)) for size, k in zip(prominence, harmonics, strict=True)]
        covered.append(period)
    most = min(max(HARMONIC_VALUES // length, FEWEST_HARMONICS), MOST_HARMONICS, series.n // VALUES_A_HARMONIC)
    chosen = [(period, k) for size, period, k in sorted(ranked)[: max(most, 1)] if -size > math.log(series.n)]
    found = (Cycle(period, tuple(sorted(k for own, k in chosen if own == period))) for period in sorted(periods))
    return tuple(cycle for cycle in found if cycle.harmonics)
