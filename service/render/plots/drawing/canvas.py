"""Strokes, fills and text in pixels from the top left, on matplotlib's PNG and SVG renderers.

They are used without `Figure` and `Axes`, which take most of a plot's time, draw under one process-wide lock, and
overflow on extreme values. A renderer belongs to one request and only reads the global settings.
"""

import io
from abc import ABC, abstractmethod
from typing import Any, Literal

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.render.plots.drawing.lettering import Font, ink, printable, width_of
from service.render.plots.drawing.style import THEMES, Colour

Anchor = Literal["start", "middle", "end"]
FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, 'DejaVu Sans', sans-serif"


def _path(x: Floats, y: Floats) -> Path | None:
    """Straight lines through the points, broken at NaN."""
    present = ~(np.isnan(x) | np.isnan(y))
    if not present.any():
        return None
    joined = np.concatenate(([False], present[:-1]))[present]
    # A tenth of a pixel is finer than the eye, and keeps an SVG small.
    path = Path(np.column_stack((x[present], y[present])).round(1), np.where(joined, Path.LINETO, Path.MOVETO))
    path.should_simplify = False
    return path


class Canvas(ABC):
    def __init__(self, renderer: RendererBase, width: int, height: int, theme: str) -> None:
        self.renderer, self.width, self.height, self.colours = renderer, width, height, THEMES[theme]
        self.upside_down = Affine2D().scale(1, -1).translate(0, height)
        self.rectangle(0, 0, width, height, "paper")

    def _pen(self, colour: Colour, width: float, opacity: float = 1) -> GraphicsContextBase:
        pen = self.renderer.new_gc()
        pen.set_foreground(to_rgba(self.colours[colour], opacity), isRGBA=True)
        pen.set_linewidth(width)
        pen.set_snap(False)
        return pen

    def stroke(
        self, x: Any, y: Any, colour: Colour, width: float = 1, opacity: float = 1, dashed: bool = False
    ) -> None:
        checkpoint()
        if path := _path(np.asarray(x, np.float64), np.asarray(y, np.float64)):
            pen = self._pen(colour, width, opacity)
            pen.set_capstyle("butt" if dashed or width == 1 else "round")
            if dashed:
                pen.set_dashes(0, [5, 4])
            self.renderer.draw_path(pen, path, self.upside_down)

    def segments(
        self, x0: Any, y0: Any, x1: Any, y1: Any, colour: Colour, width: float = 1, opacity: float = 1
    ) -> None:
        ends = np.broadcast_arrays(x0, x1, np.nan, y0, y1, np.nan)
        self.stroke(np.column_stack(ends[:3]).ravel(), np.column_stack(ends[3:]).ravel(), colour, width, opacity)

    def dots(self, x: Any, y: Any, colour: Colour, diameter: float, opacity: float = 1) -> None:
        """Each is the round caps of a very short stroke, the smallest way to write one in SVG."""
        self.segments(x - 0.1, y, x + 0.1, y, colour, diameter, opacity)

    def fill(self, x: Any, y: Any, colour: Colour, opacity: float = 1, outline: float = 0) -> None:
        """Polygons, separated by NaN."""
        if path := _path(np.asarray(x, np.float64), np.asarray(y, np.float64)):
            pen = self._pen(colour, outline, opacity)
            pen.set_capstyle("round")
            self.renderer.draw_path(pen, path, self.upside_down, to_rgba(self.colours[colour], opacity))

    def rectangle(
        self, left: float, top: float, right: float, bottom: float, colour: Colour, opacity: float = 1
    ) -> None:
        self.fill([left, right, right, left], [top, top, bottom, bottom], colour, opacity)

    @abstractmethod
    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        """One line, never read as markup or mathematics."""

    @abstractmethod
    def name_below(self, top: float, name: str) -> None:
        """Let a page show the part under `top` alone, where the format can say so."""

    @abstractmethod
    def finish(self) -> bytes: ...


class Png(Canvas):
    renderer: RendererAgg
    # Agg holds every pixel that a stroke crosses in memory at once, so a long one is drawn in pieces.
    PIECE = 600

    def __init__(self, width: int, height: int, theme: str) -> None:
        super().__init__(RendererAgg(width, height, 72), width, height, theme)
        self.lines: list[tuple[str, tuple[int, int], NDArray[np.uint8]]] = []

    def stroke(
        self, x: Any, y: Any, colour: Colour, width: float = 1, opacity: float = 1, dashed: bool = False
    ) -> None:
        for start in range(0, len(x), self.PIECE):
            piece = slice(start, start + self.PIECE + 1)
            super().stroke(x[piece], y[piece], colour, width, opacity, dashed)

    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        text = printable(text)
        x -= width_of(text, font) * {"start": 0, "middle": 0.5, "end": 1}[anchor]
        self.lines.append((self.colours[colour], (round(x) - font.em, round(baseline) - font.ascent), ink(text, font)))

    def name_below(self, top: float, name: str) -> None:
        pass

    def finish(self) -> bytes:
        picture, file = Image.fromarray(np.asarray(self.renderer.buffer_rgba())).convert("RGB"), io.BytesIO()
        for colour, corner, mask in self.lines:
            picture.paste(colour, corner, Image.fromarray(mask))
        picture.save(file, "png", compress_level=2)
        return file.getvalue()


class Svg(Canvas):
    renderer: RendererSVG

    def __init__(self, width: int, height: int, theme: str, title: str) -> None:
        self.file = io.StringIO()
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        super().__init__(RendererSVG(width, height, self.file, metadata=metadata), width, height, theme)
        self.renderer.writer.element("title", printable(title))
        self.renderer.writer.start("g", attrib={"font-family": FONTS})

    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        # The renderer's own text is outlines, unless a global setting says otherwise.
        attributes = {"x": f"{x:.1f}", "y": f"{baseline:.1f}", "fill": self.colours[colour], "text-anchor": anchor}
        attributes |= {"font-size": f"{font.size:g}", "font-weight": "600" if font.bold else "400"}
        self.renderer.writer.element("text", printable(text), attrib=attributes)

    def name_below(self, top: float, name: str) -> None:
        self.renderer.writer.element("view", id=name, viewBox=f"0 {top:.0f} {self.width} {self.height - top:.0f}")

    def finish(self) -> bytes:
        self.renderer.finalize()
        document = self.file.getvalue()
        # matplotlib sizes the picture in points, and names a DTD that some XML parsers would try to fetch.
        return document[document.index("<svg") :].replace('pt"', '"', 2).encode()
