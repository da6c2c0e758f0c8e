"""A canvas that is an SVG document. Its text stays text, in the viewer's own fonts."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats
from service.render.plots.drawing.canvas import DASHES, Anchor, Canvas, Pen
from service.render.plots.drawing.lettering import Font, printable
from service.render.plots.drawing.style import Colour

NAMESPACE = "http://www.w3.org/2000/svg"
FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, 'DejaVu Sans', sans-serif"


class Svg(Canvas):
    def __init__(self, width: int, height: int, theme: str, title: str) -> None:
        super().__init__(width, height, theme)
        size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
        self.root = Element("svg", {"xmlns": NAMESPACE, **size, "font-family": FONTS, "stroke-linejoin": "round"})
        SubElement(self.root, "title").text = printable(title)

    def _path(self, points: Floats, joined: NDArray[np.bool_], pen: Pen) -> None:
        template = "".join(["L%g %g" if line else "M%g %g" for line in joined.tolist()])
        path = SubElement(self.root, "path", d=template % tuple(points.ravel().tolist()))
        path.set("fill", pen.colour if pen.filled else "none")
        if pen.width:
            path.set("stroke", pen.colour)
            path.set("stroke-width", f"{pen.width:g}")
            path.set("stroke-linecap", pen.cap)
        if pen.dashed:
            path.set("stroke-dasharray", " ".join(map(str, DASHES)))
        if pen.opacity < 1:
            path.set("opacity", f"{pen.opacity:g}")

    def text(self, x: float, baseline: float, text: str, font: Font, colour: Colour, anchor: Anchor = "start") -> None:
        attributes = {
            "x": f"{x:.1f}",
            "y": f"{baseline:.1f}",
            "fill": self.colours[colour],
            "text-anchor": anchor,
            "font-size": f"{font.size:g}",
            "font-weight": "600" if font.bold else "400",
        }
        SubElement(self.root, "text", attributes).text = printable(text)

    def name_strip(self, name: str, top: float, bottom: float) -> None:
        SubElement(self.root, "view", id=name, viewBox=f"0 {top:.0f} {self.width} {bottom - top:.0f}")

    def finish(self) -> bytes:
        return tostring(self.root, encoding="unicode").encode()
