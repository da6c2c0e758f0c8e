"""What a panel is drawn from. However much data a mark holds, it draws no more than its pixels can show."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from service.domain.numerics.kernels import Floats
from service.render.plots.drawing.canvas import Canvas
from service.render.plots.drawing.lettering import Font, width_of
from service.render.plots.drawing.scales import Scale
from service.render.plots.drawing.style import Colour

# These two bound the size of an SVG, whatever its width.
MOST_COLUMNS = 1200
MOST_DOTS = 3600
NOTHING = np.empty(0)
SHADES = 5  # of the dots that stand for many
PIXELS_A_DOT = 9  # a line with less room for each value has no dots


class Frame(NamedTuple):
    """A panel's plotting area."""

    canvas: Canvas
    x: Scale
    y: Scale

    @property
    def columns(self) -> int:
        return int(min(max(self.x.length, 100), MOST_COLUMNS))


def envelope(x: Floats, lower: Floats, upper: Floats, columns: int) -> tuple[Floats, Floats, Floats]:
    """The least and greatest height of two lines in each of `columns` strips; NaN where a strip lies in a gap."""
    edges = np.linspace(x[0], x[-1], columns + 1)
    starts = np.searchsorted(x, edges[:-1]).clip(max=len(x) - 1)
    empty = np.diff(starts, append=len(x)) == 0
    found = []
    for values, extreme in ((lower, np.fmin), (upper, np.fmax)):
        crossings = np.interp(edges, x, values)
        within = np.where(empty, np.nan, extreme.reduceat(values, starts))
        found.append(extreme(within, extreme(crossings[:-1], crossings[1:])))
    return (edges[:-1] + edges[1:]) / 2, found[0], found[1]


def _shade(frame: Frame, x: Floats, top: Floats, bottom: Floats, colour: Colour, opacity: float, edge: float) -> None:
    """Fill between two lines that are given in pixels."""
    if len(x) > frame.columns:
        x, top, bottom = envelope(x, top, bottom, frame.columns)
    runs = np.flatnonzero(np.diff(~np.isnan(top + bottom), prepend=False, append=False)).reshape(-1, 2)
    across, down = [NOTHING], [NOTHING]
    for first, stop in runs:
        run = slice(first, stop)  # along the top and back along the bottom, a little wide so that one value shows
        across += [x[run] - 0.1, x[run][::-1] + 0.1, np.array([np.nan])]
        down += [top[run], bottom[run][::-1], np.array([np.nan])]
    frame.canvas.fill(np.concatenate(across), np.concatenate(down), colour, opacity, edge)


@dataclass
class Mark(ABC):
    """Values that are not finite are gaps. A mark with a `label` is in the legend."""

    x: Floats
    y: Floats
    _: KW_ONLY
    colour: Colour = "data"
    label: str = ""
    opacity: float = 1

    def heights(self) -> tuple[Floats, ...]:
        """What the vertical axis must take in."""
        return (self.y,)

    def pixels(self, frame: Frame) -> tuple[Floats, Floats]:
        return frame.x(self.x), _heights(frame, self.y)

    @abstractmethod
    def draw(self, frame: Frame) -> None: ...

    def swatch(self, canvas: Canvas, x: float, y: float) -> None:
        """Its sign in the legend, 14 pixels wide from x."""
        canvas.dots(x + 7, y, self.colour, 7)


def _heights(frame: Frame, values: Floats) -> Floats:
    pixels = frame.y(values)
    pixels[np.isinf(values)] = np.nan
    return pixels


@dataclass(kw_only=True)
class Line(Mark):
    width: float = 1.4
    dashed: bool = False
    dotted: bool = False  # a dot on each value, where there is room

    def draw(self, frame: Frame) -> None:
        x, y = self.pixels(frame)
        if len(x) > 2 * frame.columns:
            _shade(frame, x, y, y, self.colour, self.opacity, min(self.width, 1.1))
            return
        crowded = len(x) > frame.columns / 2 and self.width < 1.5
        frame.canvas.stroke(x, y, self.colour, 1 if crowded else self.width, self.opacity, self.dashed)
        if self.dotted and len(x) * PIXELS_A_DOT < frame.x.length:
            frame.canvas.dots(x, y, self.colour, 5, self.opacity)
        else:
            gaps = np.concatenate(([True], np.isnan(y), [True]))
            alone = gaps[:-2] & gaps[2:]
            frame.canvas.dots(x[alone], y[alone], self.colour, 3, self.opacity)

    def swatch(self, canvas: Canvas, x: float, y: float) -> None:
        canvas.stroke([x, x + 14], [y, y], self.colour, 1.8, dashed=self.dashed)


@dataclass
class Band(Mark):
    """The area from `y` up to `upper`."""

    upper: Floats
    _: KW_ONLY
    opacity: float = 0.16

    def heights(self) -> tuple[Floats, ...]:
        return self.y, self.upper

    def draw(self, frame: Frame) -> None:
        x, bottom = self.pixels(frame)
        top = _heights(frame, self.upper)
        if len(x) == 1:
            x, top, bottom = x + np.array([-4, 4]), top.repeat(2), bottom.repeat(2)
        _shade(frame, x, top, bottom, self.colour, self.opacity, 0)

    def swatch(self, canvas: Canvas, x: float, y: float) -> None:
        canvas.rectangle(x, y - 5, x + 14, y + 5, self.colour, self.opacity * 1.4)


class Stems(Mark):
    """Lines from zero."""

    def heights(self) -> tuple[Floats, ...]:
        return self.y, np.zeros(1)

    def draw(self, frame: Frame) -> None:
        (x, y), zero = self.pixels(frame), frame.y(0.0)
        room = frame.x.length / max(frame.x.high - frame.x.low, 1)
        if len(x) > frame.columns:
            _shade(frame, x, np.minimum(y, zero), np.maximum(y, zero), self.colour, self.opacity, 1)
            return
        frame.canvas.segments(x, zero, x, y, self.colour, 2 if room > 7 else 1.2)
        if room > 5:
            frame.canvas.dots(x, y, self.colour, min(room * 0.6, 7))


@dataclass(kw_only=True)
class Dots(Mark):
    diameter: float = 7
    hollow: bool = False

    def draw(self, frame: Frame) -> None:
        x, y = self.pixels(frame)
        present = ~np.isnan(x + y)
        x, y = x[present], y[present]
        if len(x) > MOST_DOTS:
            self._draw_density(frame, x, y)
            return
        frame.canvas.dots(x, y, self.colour, self.diameter, self.opacity)
        if self.hollow:
            frame.canvas.dots(x, y, "paper", self.diameter - 3.4)

    def _draw_density(self, frame: Frame, x: Floats, y: Floats) -> None:
        """A dot for each occupied cell of a grid, darker where more points fall, so that no outlier is lost."""
        cell = max(np.sqrt(frame.x.length * frame.y.length / MOST_DOTS), 3)
        stride = int(frame.canvas.width / cell) + 2
        counts = np.bincount((y / cell + 0.5).astype(np.intp) * stride + (x / cell + 0.5).astype(np.intp))
        occupied = np.flatnonzero(counts)
        shades = np.round((SHADES - 1) * np.log(counts[occupied]) / np.log(counts.max() + 1))
        for shade in range(SHADES):
            row, column = np.divmod(occupied[shades == shade], stride)
            frame.canvas.dots(column * cell, row * cell, self.colour, cell * 1.05, 0.36 + 0.16 * shade)

    def swatch(self, canvas: Canvas, x: float, y: float) -> None:
        canvas.dots(x + 7, y, self.colour, 8)
        if self.hollow:
            canvas.dots(x + 7, y, "paper", 4.6)


@dataclass(kw_only=True)
class Level(Line):
    """A line right across the panel, at the one height in `y`."""

    def draw(self, frame: Frame) -> None:
        y = _heights(frame, self.y).round().repeat(2) + 0.5
        frame.canvas.stroke([frame.x.start, frame.x.stop], y, self.colour, 1, self.opacity, self.dashed)


class _Words(NamedTuple):
    left: float
    right: float
    y: float

    def is_clear_of(self, other: "_Words") -> bool:
        """With room for a line of text above or below, or for a dot beside."""
        return abs(self.y - other.y) > 13 or self.left > other.right + 8 or self.right < other.left - 16


@dataclass
class Callouts(Dots):
    """Dots with words beside them. Words that would cover earlier ones are left out."""

    texts: list[str]

    def draw(self, frame: Frame) -> None:
        super().draw(frame)
        font = Font(11, bold=True)
        taken: list[_Words] = []
        for x, y, text in zip(*self.pixels(frame), self.texts, strict=True):
            width = width_of(text, font)
            left = x + 8 if x + 8 + width < frame.x.stop else x - 8 - width
            words = _Words(left, left + width, y)
            if left > frame.x.start and np.isfinite(y) and all(map(words.is_clear_of, taken)):
                frame.canvas.rectangle(left - 1, y - 8, left + width + 1, y + 5, "paper", 0.8)
                frame.canvas.text(left, y + 2, text, font, self.colour)
                taken.append(words)
