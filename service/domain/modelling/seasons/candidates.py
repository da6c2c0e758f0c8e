"""The periods that the data itself proposes: from lines in its periodogram, and from echoes in its ACF."""

import math

import numpy as np
from scipy import fft, special

from service.domain.modelling.seasons.evidence import WINDOW, Evidence
from service.domain.modelling.seasons.whitening import clipped, ordinary_size
from service.domain.numerics.kernels import Floats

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
LONGEST_ECHO = 400
LEAST_ECHO = 0.2  # a fainter autocorrelation is not worth a seasonal term


class Periodogram:
    """The power of whitened values at twice the Fourier frequencies' density, and their autocorrelations."""

    def __init__(self, residuals: Floats) -> None:
        self.values = clipped(residuals, LEAST_CYCLES + len(residuals) // 300)
        self.spikes = np.flatnonzero(np.abs(residuals[-WINDOW:]) > STANDS_OUT * ordinary_size(residuals[-WINDOW:]))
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

    def _heights(self) -> Floats:
        """The power over the mean power nearby, which is taken from a median so that lines do not raise it."""
        width = min(BAND * self.padding, len(self.power))
        blocks = self.power[: len(self.power) // width * width].reshape(-1, width)
        medians = np.partition(blocks, width // 2)[:, width // 2]
        block = np.minimum(np.arange(len(self.power)) // width, len(medians) - 1)
        background = (medians + 1e-12 * self.power.max() + 1e-300) / math.log(2)
        return np.asarray(self.power / background[block])

    def _lines(self, height: Floats) -> list[float]:
        """Frequencies that stand far above their neighbourhood: the strongest few, and the lowest."""
        # The highest of n exponential variables is about log n.
        tops = np.flatnonzero(height > math.log(self.count))
        tops = tops[tops >= (LEAST_CYCLES - SAME_LINE) * self.size / self.count]
        above = np.minimum(tops + 1, len(self.power) - 1)
        tops = tops[(self.power[tops] > self.power[tops - 1]) & (self.power[tops] >= self.power[above])]
        clear = tops[height[tops] > 2 * math.log(self.count)]
        strongest = clear[np.argsort(-height[clear])[:LINES]] if len(clear) else tops[np.argsort(-height[tops])[:1]]
        return [self._summit(top / self.size) for top in sorted({*strongest.tolist(), *clear[:1].tolist()})]

    def _summit(self, frequency: float) -> float:
        """The top of a line, from how its phase turns between the two halves of the series."""
        width = math.isqrt(self.count // 2)
        half = self.count // 2 // width * width
        turn = -2j * np.pi * frequency
        wave, blocks = np.exp(turn * np.arange(width)), self.values[: 2 * half].reshape(-1, width)
        sums = (blocks @ wave.real + 1j * (blocks @ wave.imag)) * np.exp(turn * np.arange(0, 2 * half, width))
        early, late = sums.reshape(2, -1).sum(axis=1)
        shift = float(np.angle(late * early.conjugate())) / (2 * np.pi * half)
        return min(frequency + min(max(shift, -1 / self.size), 1 / self.size), 0.5)

    def periods(self) -> set[float]:
        """The periods worth a test. A line stands for any familiar or whole period that it cannot be told from."""
        height = self._heights()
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
        # Rare spikes hardly move even the ACF. Their usual spacing, give or take a step or two, is their period.
        spacings = np.diff(self.spikes)
        if len(spacings := np.sort(spacings[spacings > 3])) >= LEAST_CYCLES - 1:
            usual = int(spacings[len(spacings) // 2])
            found.add(next((day for day in DAYS if abs(day - usual) <= 2), usual))
        return {float(period) for period in found if LEAST_CYCLES * period <= self.count}

    def is_line_of(self, period: float, lag: int) -> bool:
        """A changing pattern has broad lines, any of which may be the clearest. Such a line has no echo of its own."""
        own = round(period)
        return own == lag or bool(self.echoes[own] < self.echoes[lag] / 2)

    def echo(self) -> tuple[float, Evidence] | None:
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
        return float(lag), Evidence(statistic, float(special.log_ndtr(-math.sqrt(statistic))))
