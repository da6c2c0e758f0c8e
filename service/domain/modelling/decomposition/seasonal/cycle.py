"""One typical cycle from many, so that no event bends it and few cycles do not fill it with noise.

Each function takes a row for each cycle and a column for each phase, with NaN where there is no value.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from service.domain.modelling.decomposition.robust import column_medians, quantile, running_median
from service.domain.numerics.kernels import Floats

# The constants are calibrated by benchmarks/events.py.
FEWEST_CYCLES = 4  # to say what most cycles do
OUTLYING = 5.0  # standard deviations from the other cycles
STRONG = 6.0  # a harmonic with this many times the power of its error is kept whole: p = 0.002
SHRINKING = 1.3  # more than 1, so that most harmonics of noise alone are dropped
DISTINCT = 4.0  # standard errors by which one phase must stand out from the smooth pattern to keep its own mean
JITTER, MOST_JITTER = 16, 12  # a job may run this part of a cycle, and this many steps, early or late
NEIGHBOURHOOD, WIDEST_NEIGHBOURHOOD = 12, 60  # a part of a cycle, and steps
JOB = 8.0  # standard deviations by which a phase stands out from its neighbours, to be taken for a job
JOB_MARGIN = 2.5  # times its median deviation: a standard deviation, and room for the error of so few cycles
JOB_SPREAD = 0.07  # the least standard deviation of a job's height, as a share of it
NOISIER = 5.0  # a phase this many times as noisy as the others is judged wholly by its own noise


class TypicalCycle(NamedTuple):
    """By phase, the heights about their mean and how many times the usual noise each has (1 or more).

    `leverage` is the share of a value's own noise that the heights have taken up.
    """

    heights: Floats
    noisiness: Floats
    leverage: float


def _phase_medians(rows: Floats) -> Floats:
    """Of the values that are not NaN. An empty column takes after its neighbours."""
    medians = column_medians(rows)
    known = medians == medians
    if known.all() or not known.any():
        return medians if known[0] else np.zeros(len(medians))
    columns = np.arange(len(medians))
    return np.asarray(np.interp(columns, columns[known], medians[known], period=len(columns)))


def _around(cycle: Floats) -> Floats:
    """The median of the phases near each."""
    reach = min(max(len(cycle) // NEIGHBOURHOOD, 1), WIDEST_NEIGHBOURHOOD)
    return running_median(np.concatenate((cycle[-reach:], cycle, cycle[:reach])), reach)[reach:-reach]


def median_cycle(rows: Floats) -> Floats:
    center, counts = _phase_medians(rows), (rows == rows).sum(axis=0)
    if counts.min() > 2:
        return center
    # Two values cannot outvote an event, so the neighbouring phases have a vote. Among many gaps, one value has none.
    around = _around(center)
    center = _phase_medians(np.vstack((rows, np.where(counts == 2, around, np.nan))))
    return np.where(counts == 1, around, center) if len(rows) >= FEWEST_CYCLES else center


def _noisiness(deviations: Floats, noise: float) -> Floats:
    """How many times the usual size the deviations near each phase have in most cycles."""
    cycles, phases = deviations.shape
    if cycles < FEWEST_CYCLES:
        return np.ones(phases)
    # A job that starts a little early or late leaves a large deviation near its phase, though not at it.
    window = 2 * min(phases // JITTER, MOST_JITTER) + 1
    nearby = ndimage.maximum_filter1d(np.fmax(np.abs(deviations), -1.0), window, mode="wrap")
    own = _phase_medians(np.where(nearby < 0, np.nan, nearby))
    ratios = own / max(quantile(own, 0.5), noise, own.max() / 1000, 1e-300)
    return np.asarray(np.maximum(ratios * np.minimum(ratios / NOISIER, 1.0), 1.0))


def _smoothed(mean: Floats, residuals: Floats, cycles: float) -> tuple[Floats, float]:
    """The mean cycle through Wiener's filter, and the share of the harmonics that it kept."""
    harmonics = np.fft.rfft(np.vstack((mean, residuals)))
    powers = harmonics.real**2 + harmonics.imag**2
    # The power of both the error and a faint pattern is averaged over neighbouring harmonics.
    error = ndimage.uniform_filter1d(powers[1:].sum(axis=0), 3) / (cycles * max(cycles - 1, 0.5))
    faint = np.maximum(ndimage.uniform_filter1d(np.minimum(powers[0], STRONG * error), 9), 1e-100)
    gains = np.where(powers[0] >= STRONG * error, 1.0, np.maximum(1 - SHRINKING * error / faint, 0.0))
    return np.fft.irfft(harmonics[0] * gains, len(mean)), float(gains.mean())


def typical_cycle(rows: Floats) -> TypicalCycle:
    """The mean cycle without outliers and without the harmonics that are only noise."""
    present = rows == rows
    counts = np.maximum(present.sum(axis=0), 1)
    center = median_cycle(rows)
    deviations = rows - center
    unlike = np.abs(rows[1:] - rows[:-1])
    unlike = unlike[unlike == unlike]
    noise = quantile(unlike, 0.8) / 1.81 if len(unlike) else 0.0  # that quantile for two standard normal values
    noisiness = _noisiness(deviations, noise)
    # A job's height varies in its own way. It has every harmonic, so it is kept out of the smoothing too.
    heights = center - _around(center)
    jobs = np.where(np.abs(heights) > JOB * noise, heights, 0.0)
    if noise > 0 and jobs.any():
        own = np.maximum(JOB_SPREAD * np.abs(jobs), JOB_MARGIN * _phase_medians(np.abs(deviations)))
        noisiness = np.where(jobs == 0, noisiness, np.maximum(noisiness, own / noise))
    # A job that keeps no exact time is left out: its mean would be a hump that no cycle has.
    usual = noise * np.where((jobs == 0) & (noisiness > NOISIER), 1.0, noisiness)
    deviations = np.where(np.abs(deviations) <= OUTLYING * usual, deviations, 0.0)
    shift = deviations.sum(axis=0) / counts
    mean, cycles = center + shift, float(counts.sum()) / len(counts)
    smooth, kept = _smoothed(mean - jobs, (deviations - shift) * present, cycles)
    smooth += jobs
    cycle = np.where(np.abs(mean - smooth) > DISTINCT * noise / np.sqrt(counts), mean, smooth)
    return TypicalCycle(cycle - cycle.mean(), noisiness, kept / max(cycles, 1.5))
