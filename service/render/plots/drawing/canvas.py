"""Strokes, fills and text, in pixels from the top left. `png` and `svg` put them into a file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.render.plots.drawing.lettering import Font
from service.render.plots.drawing.style import THEMES, Colour

Anchor = Literal["start", "middle", "end"]
DASHES = (5, 4)  # pixels on and off


@dataclass(frozen=True, kw_only=True)
class Pen:
    colour: str
    width: float
    opacity: float
    dashed: bool = False
    filled: bool = False

    @property
    def cap(self) -> Literal["butt", "round"]:
        """Hairlines, such as the grid, end sharply."""
        return "butt" if self.dashed or self.width == 1 else "round"


class Canvas(ABC):
    def __init__(self, width: int, height: int, theme: str) -> None:
        self.width = width
        self.height = height
        self.colours = THEMES[theme]

    def _draw(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        checkpoint()
        points = np.column_stack((x, y)).astype(np.float64)
        present = ~np.isnan(points[:, 0] + points[:, 1])
        if present.any():
            joined = np.append(False, present[:-1])
            # A tenth of a pixel is finer than the eye, and keeps an SVG small.
            self._path(points[present].round(1), joined[present], pen)

    def stroke(
        self, x: ArrayLike, y: ArrayLike, colour: Colour, width: float = 1, opacity: float = 1, dashed: bool = False
    ) -> None:
        """Straight lines through the points, broken at NaN."""
        self._draw(x, y, Pen(colour=self.colours[colour], width=width, opacity=opacity, dashed=dashed))

    def segments(
        self,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        colour: Colour,
        width: float = 1,
        opacity: float = 1,
    ) -> None:
        """A line from each (x0, y0) to its (x1, y1)."""
        x0, y0, x1, y1, gaps = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
        x, y = np.column_stack((x0, x1, gaps)), np.column_stack((y0, y1, gaps))
        self.stroke(x.ravel(), y.ravel(), colour, width, opacity)

    def dots(self, x: Floats | float, y: Floats | float, colour: Colour, diameter: float, opacity: float = 1) -> None:
        """Each is the round caps of a very short stroke, the smallest way to write one in SVG."""
        self.segments(x - 0.1, y, x + 0.1, y, colour, diameter, opacity)

    def fill(self, x: ArrayLike, y: ArrayLike, colour: Colour, opacity: float = 1, outline: float = 0) -> None:
        """Polygons, separated by NaN."""
        self._draw(x, y, Pen(colour=self.colours[colour], width=outline, opacity=opacity, filled=True))

    def rectangle(
        self, left: float, top: float, right: float, bottom: float, colour: Colour, opacity: float = 1
    ) -> None:
        self.fill([left, right, right, left], [top, top, bottom, bottom], colour, opacity)

    @abstractmethod
    def _path(self, points: Floats, joined: NDArray[np.bool_], pen: Pen) -> None:
        """Draw a line to each point that is `joined` to the one before, and start afresh at the others."""

    @abstractmethod
    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        """One line, never read as markup or mathematics."""

    @abstractmethod
    def name_strip(self, name: str, top: float, bottom: float) -> None:
        """Let a page show this strip alone, where the format can say so."""

    @abstractmethod
    def finish(self) -> bytes: ...
