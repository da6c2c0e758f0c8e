"""A canvas on matplotlib's Agg renderer.

It is used without `Figure` and `Axes`, which take most of a plot's time, draw under one process-wide lock, and
overflow on extreme values. A renderer belongs to one request and only reads the global settings.
"""

import io
from typing import NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.render.plots.drawing.canvas import DASHES, Anchor, Canvas, Pen
from service.render.plots.drawing.lettering import DPI, Font, ink, printable, width_of
from service.render.plots.drawing.style import Colour

PIECE = 600  # points of a stroke drawn at once: Agg holds every pixel that they cross in memory
SHARE_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}


class InkedText(NamedTuple):
    colour: str
    corner: tuple[int, int]
    mask: NDArray[np.uint8]


class Png(Canvas):
    def __init__(self, width: int, height: int, theme: str) -> None:
        super().__init__(width, height, theme)
        self.renderer = RendererAgg(width, height, DPI)
        self.upside_down = Affine2D().scale(1, -1).translate(0, height)
        self.texts: list[InkedText] = []

    def _path(self, points: Floats, joined: NDArray[np.bool_], pen: Pen) -> None:
        colour, context = to_rgba(pen.colour, pen.opacity), self.renderer.new_gc()
        context.set_foreground(colour, isRGBA=True)
        context.set_linewidth(pen.width)
        context.set_capstyle(pen.cap)
        context.set_snap(False)
        if pen.dashed:
            context.set_dashes(0, DASHES)
        piece = len(points) if pen.filled else PIECE
        for first in range(0, len(points), piece):
            checkpoint()
            part = slice(first, first + piece + 1)
            codes = np.where(joined[part], Path.LINETO, Path.MOVETO)
            codes[0] = Path.MOVETO
            path = Path(points[part], codes)
            path.should_simplify = False
            self.renderer.draw_path(context, path, self.upside_down, colour if pen.filled else None)

    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        text = printable(text)
        left = x - width_of(text, font) * SHARE_BEFORE_ANCHOR[anchor]
        corner = (round(left) - font.em, round(baseline) - font.ascent)
        self.texts.append(InkedText(self.colours[colour], corner, ink(text, font)))

    def name_strip(self, name: str, top: float, bottom: float) -> None:
        """A PNG has no named parts."""

    def finish(self) -> bytes:
        picture = Image.fromarray(np.asarray(self.renderer.buffer_rgba())).convert("RGB")
        for text in self.texts:
            picture.paste(text.colour, text.corner, Image.fromarray(text.mask))
        file = io.BytesIO()
        picture.save(file, "png", compress_level=2)
        return file.getvalue()
