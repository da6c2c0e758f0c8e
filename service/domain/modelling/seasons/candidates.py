"""The periods that the data itself proposes: from lines in its periodogram, and from echoes in its ACF."""

import cmath
import math
from itertools import pairwise

import numpy as np
from scipy import fft, special

from service.domain.modelling.decomposition.robust import quantile
from service.domain.modelling.seasons.evidence import WINDOW, SeasonTest
from service.domain.modelling.seasons.whitening import clipped, ordinary_size
from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel
from service.domain.series.series import extent

DAYS = (24, 48, 96, 144, 288, 1440, 86400)  # a day at the usual sampling rates
SHORT = (4, 7, 12, 24)  # so common that they are tried even where no line stands out
FAMILIAR = (*SHORT, 5, 52, round(365.25 / 7, 6), 60, 365.25, 3600, *DAYS, *(7 * day for day in DAYS))
LEAST_CYCLES = 3  # without a calendar to vouch for it, a pattern must come three times
FRACTIONAL_CYCLES = 8  # over fewer, a lone sinusoid cannot be told from a drifting cycle
SHORTEST_FRACTIONAL = 4  # a shorter line is an alias, such as that of the week in monthly totals at 2.87
NOTABLE = 4.0  # a line of this height is worth a test at a familiar period
BAND = 25  # frequencies that share a background level
LINES = 3  # how many of the strongest lines are followed up
SAME_LINE = 0.25  # cycles by which two frequencies may drift apart over the series and still be taken for one
WANDER = 0.01  # a changing pattern can move its line by this share of its frequency
STANDS_OUT = 1.3  # times the largest ordinary size
ONE_SPIKE = 3  # steps within which large values are of one spike
LONGEST_ECHO = 400
LEAST_ECHO = 0.2  # a fainter autocorrelation is not worth a seasonal term


@kernel(VECTOR, INT)
def _heights(power: Floats, width: int) -> Floats:
    """The power over the mean power in its band, which is taken from a median so that lines do not raise it."""
    heights, least, bands = np.empty(len(power)), 1e-12 * extent(power)[2] + 1e-300, len(power) // width
    for band in range(bands):
        start, stop = band * width, (band + 1) * width
        background = (quantile(power[start:stop], 0.5) + least) / math.log(2)
        for k in range(start, stop if band < bands - 1 else len(power)):
            heights[k] = power[k] / background
    return heights


@kernel(VECTOR, FLOAT, FLOAT)
def _summit(values: Floats, frequency: float, reach: float) -> float:
    """The top of a line within `reach` of a frequency, from how its phase turns between the halves of the series."""
    width = int(math.sqrt(len(values) // 2))
    half, turn = len(values) // 2 // width * width, -2j * math.pi * frequency
    early = late = 0j
    wave, step = 1 + 0j, cmath.exp(turn)
    for t in range(half):
        early += wave * values[t]
        late += wave * values[half + t]
        wave *= step
    shift = cmath.phase(late * cmath.exp(turn * half) * early.conjugate()) / (2 * math.pi * half)
    return min(frequency + min(max(shift, -reach), reach), 0.5)


def spike_periods(residuals: Floats) -> set[float]:
    """Rare spikes hardly move even the ACF. Their usual spacing, give or take a step or two, is their period."""
    latest = residuals[-WINDOW:]
    spikes = (np.abs(latest) > STANDS_OUT * ordinary_size(latest)).nonzero()[0].tolist()
    spacings = sorted(later - earlier for earlier, later in pairwise(spikes) if later - earlier > ONE_SPIKE)
    if len(spacings) < LEAST_CYCLES - 1:
        return set()
    usual = spacings[len(spacings) // 2]
    period = next((day for day in DAYS if abs(day - usual) <= 2), usual)
    return {float(period)} if LEAST_CYCLES * period <= len(residuals) else set()


class Periodogram:
    """The power of whitened values at twice the Fourier frequencies' density, and their autocorrelations."""

    def __init__(self, residuals: Floats) -> None:
        self.values = clipped(residuals, LEAST_CYCLES + len(residuals) // 300)
        self.of_spikes = spike_periods(residuals)
        self.count = len(residuals)
        self.padding = 2 if self.count <= WINDOW else 1
        self.size = fft.next_fast_len(self.count * self.padding, real=True)
        transform = fft.rfft(self.values, self.size)
        self.power = transform.real**2 + transform.imag**2
        if self.count <= WINDOW:
            products = fft.irfft(self.power, self.size)[: self.count]
        else:
            products = fft.irfft(np.abs(fft.rfft(self.values[-WINDOW:], 2 * WINDOW)) ** 2)[:WINDOW]
        acf = products / (products[0] + 1e-300)
        # How far the autocorrelation at each lag stands above both zero and its neighbours'.
        self.echoes = np.zeros(len(acf))
        self.echoes[2:-1] = acf[2:-1] - np.maximum(np.maximum(acf[1:-2], acf[3:]), 0)

    def _lines(self, height: Floats) -> list[float]:
        """Frequencies that stand far above their neighbourhood: the strongest few, and the lowest."""
        power, last = self.power, len(self.power) - 1
        lowest, by_chance = (LEAST_CYCLES - SAME_LINE) * self.size / self.count, math.log(self.count)
        # The highest of n exponential variables is about log n.
        tops = [
            top
            for top in (height > by_chance).nonzero()[0].tolist()
            if top >= lowest and power[top - 1] < power[top] >= power[min(top + 1, last)]
        ]
        clear = [top for top in tops if height[top] > 2 * by_chance]
        strongest = sorted(clear or tops, key=lambda top: -height[top])[: LINES if clear else 1]
        return [_summit(self.values, top / self.size, 1 / self.size) for top in sorted({*strongest, *clear[:1]})]

    def periods(self) -> set[float]:
        """The periods worth a test. A line stands for any familiar or whole period that it cannot be told from."""
        height = _heights(self.power, min(BAND * self.padding, len(self.power)))
        found: set[float] = {*SHORT, *(day for day in DAYS if height[round(self.size / day)] > NOTABLE)}
        for frequency in self._lines(height):
            near = [
                period
                for period in (*FAMILIAR, round(1 / frequency))
                if abs(1 / period - frequency) * self.count < SAME_LINE
                or (period in SHORT and abs(period * frequency - 1) < WANDER)
            ]
            if near:
                found.update(near)
            elif 1 / frequency > SHORTEST_FRACTIONAL and frequency * self.count >= FRACTIONAL_CYCLES:
                found.add(1 / frequency)
        # A jagged pattern has many equal lines, none of which need stand out, but it has one clear echo.
        echoes = self.echoes[2 : len(self.echoes) // LEAST_CYCLES + 1]
        if echoes.max() ** 2 * len(self.echoes) > 2 * math.log(len(echoes)) + 2:
            found.add(int(echoes.argmax()) + 2)
        return {float(period) for period in found if LEAST_CYCLES * period <= self.count} | self.of_spikes

    def is_line_of(self, period: float, lag: int) -> bool:
        """A changing pattern has broad lines, any of which may be the clearest. Such a line has no echo of its own."""
        own = round(period)
        return own == lag or bool(self.echoes[own] < self.echoes[lag] / 2)

    def echo(self) -> tuple[float, SeasonTest] | None:
        """A season whose pattern keeps changing: a lag at which the ACF spikes, and does so again at twice that lag."""
        count = len(self.echoes)
        lags = np.arange(4, min(count // 4, LONGEST_ECHO) + 1)
        if not len(lags):
            return None
        heights = np.minimum(self.echoes[lags], 3 * self.echoes[2 * lags])
        lag, height = int(lags[heights.argmax()]), float(heights.max())
        if height < LEAST_ECHO:
            return None
        # The self-normalised statistic, which bursts of variance do not inflate (Lobato, Nankervis and Savin, 2001).
        squares = self.values[-count:] ** 2
        variance = max(float(squares[lag:] @ squares[:-lag]) / float(squares.sum()) ** 2, 1 / count)
        statistic = height**2 / variance
        return float(lag), SeasonTest(statistic, float(special.log_ndtr(-math.sqrt(statistic))))
