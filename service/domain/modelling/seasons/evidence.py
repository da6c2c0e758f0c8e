"""The evidence for one period.

Over a whole number of cycles, a fixed pattern puts all its power on the period's harmonics, and the Fourier
frequencies between them hold only noise. Comparing the two in narrow bands is an F test that holds for any smooth
spectrum, so neither a wandering level nor a drifting cycle passes for a season.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.special import cython_special as special

from service.domain.analyses.significance import LOG_10, chi_squared_p
from service.domain.deadline import checkpoint
from service.domain.modelling.seasons.whitening import clipped, ordinary_size
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel

WINDOW, CYCLES = 20_000, 8  # a period is judged on the latest values: the greater of this many and these cycles
LEAST_BACKGROUND = 12  # frequencies of noise in a band: fewer cost power, and more assume a flatter spectrum
REACH = 25  # noise is measured no further than this many frequencies from a harmonic
MOST_HARMONICS = 60  # more would reward two spikes that share a phase by chance
SPIKES_FROM = 48  # in a shorter period, a spike is a large enough part of the pattern for the F test
# By judgement: a cycle shows a pattern with this share of the mean likeness, and this share and number of cycles must.
ALIKE, MOST_CYCLES, FEWEST_ALIKE = 0.25, 0.7, 3
NEARLY_WHOLE = 0.02  # a series may lack this share of its last cycle, as 730 days do of two years


class SeasonTest(NamedTuple):
    """The power at the harmonics over the power beside them, and the natural logarithm of its p-value."""

    ratio: float
    log_p: float


SPECTRUM = numba.complex128[::1]
NONE = SeasonTest(1.0, 0.0)


def whole_cycles(count: int, period: float) -> int:
    return int(count / period + NEARLY_WHOLE)


@kernel(SPECTRUM, INT, INT, VECTOR)
def _bands(transform: NDArray[np.complex128], size: int, cycles: int, known: Floats) -> Floats:
    """A column for each band: the power at its harmonics and their number, then the same for the noise.

    `transform` is of `size` values. The harmonics of the `known` periods are left out.
    """
    weights = np.ones(len(transform))
    if size % 2 == 0:
        weights[-1] = 0.5  # the highest frequency has a cosine and no sine
    for other in known:
        for harmonic in range(1, int(other // 2) + 1):
            taken = int(np.rint(harmonic * (size / other)))
            if taken < len(weights):
                weights[taken] = 0.0
    harmonics = min((len(weights) - 1) // cycles, MOST_HARMONICS)
    bands = np.zeros((4, harmonics + 1))
    band = 0
    for harmonic in range(1, harmonics + 1):
        center = harmonic * cycles
        for k in range(center - min(cycles // 2, REACH), min(center + min((cycles - 1) // 2, REACH) + 1, len(weights))):
            row = 0 if k == center else 2
            bands[row, band] += weights[k] * (transform[k].real ** 2 + transform[k].imag ** 2)
            bands[row + 1, band] += weights[k]
        to_come = (len(weights) - 1 - center) * (cycles - 1) / cycles
        if bands[1, band] > 0 and min(bands[3, band], to_come) >= LEAST_BACKGROUND:
            band += 1
    used = band + 1 if bands[1, band] > 0 and bands[3, band] > 0 else band
    return bands[:, :used].copy()


def _harmonics(residuals: Floats, size: int, cycles: int, known: tuple[float, ...]) -> SeasonTest:
    bands = _bands(fft.rfft(residuals, size), size, cycles, np.array(known, np.float64)).T.tolist()
    strongest = max((band[0] for band in bands), default=0.0)
    if not strongest:
        return NONE
    # Fisher's combination of the first 1, 2, 4, ... bands: a smooth pattern is all in the first, and a spike in all.
    tries, total, power, by_chance = [], 0.0, 0.0, 0.0
    for count, (signal, lines, measured, others) in enumerate(bands, 1):
        noise = measured + 1e-12 * strongest
        total -= math.log(max(special.betainc(others, lines, noise / (noise + signal)), 1e-300))
        power, by_chance = power + signal, by_chance + noise * lines / others
        if count.bit_count() == 1 or count == len(bands):
            tries.append(SeasonTest(power / by_chance, _log_gamma_tail(count, total)))
    best = min(tries, key=lambda one: one.log_p)
    return SeasonTest(best.ratio, min(best.log_p + 0.5 * math.log(len(tries)), 0.0))


def _log_gamma_tail(count: int, total: float) -> float:
    return chi_squared_p(2 * float(total), 2 * count).log10 * LOG_10


def _recurrence(residuals: Floats, period: int, cycles: int) -> float:
    """The log p-value for the largest values falling at one phase, give or take a step, as a nightly job's do."""
    grid, log_p = residuals[-cycles * period :].reshape(cycles, period), 0.0
    ordinary = ordinary_size(residuals)
    for signed in (grid, -grid):
        large = signed[signed > ordinary]
        if len(large) < min(cycles, 3):
            continue
        hit = signed >= np.sort(large)[-2 * cycles :][0]
        hit = hit | np.roll(hit, 1, axis=1) | np.roll(hit, -1, axis=1)
        counts = hit.sum(axis=0)
        tail = special.bdtrc(float(counts.max() - 1), cycles, counts.mean() / cycles)
        log_p = min(log_p, math.log(max(2 * period * tail, 1e-300)))
    return log_p


def evidence(residuals: Floats, period: float, known: tuple[float, ...] = ()) -> SeasonTest:
    """Test two cycles or more of whitened values, less the `known` periods, for a pattern of this period."""
    checkpoint()
    cycles = whole_cycles(min(len(residuals), max(WINDOW, math.ceil(CYCLES * period))), period)
    size = round(cycles * period)
    residuals = residuals[-size:]
    shown = _harmonics(clipped(residuals, cycles), size, cycles, known)
    if period >= SPIKES_FROM and period.is_integer():
        return SeasonTest(
            shown.ratio, min(shown.log_p, _recurrence(residuals, int(period), len(residuals) // int(period)))
        )
    return shown


def shows_in_most_cycles(residuals: Floats, period: float) -> bool:
    """Whether a long pattern is more than a few large values that a search has lined up."""
    cycles = int(len(residuals) / period)
    if period < SPIKES_FROM or cycles > CYCLES:
        return True
    starts = len(residuals) - np.ceil(np.arange(1, cycles + 1) * period).astype(np.int64)
    grid = clipped(residuals, cycles)[starts[:, None] + np.arange(int(period))]
    grid = ndimage.uniform_filter1d(grid - grid.mean(axis=1, keepdims=True), 3)  # a job may start a step late
    likeness = (grid * (grid.sum(axis=0) - grid)).sum(axis=1)
    alike = np.count_nonzero(likeness > ALIKE * abs(likeness.mean()))
    return bool(alike >= max(MOST_CYCLES * cycles, FEWEST_ALIKE))
