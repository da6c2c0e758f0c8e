"""A sheet at a given size: the heading, then as many rows of panels as fit."""

from typing import NamedTuple

from service.render.plots.axes import Box, draw_panel, heading_lines
from service.render.plots.drawing.canvas import Canvas
from service.render.plots.drawing.lettering import Font, wrapped
from service.render.plots.drawing.png import Png
from service.render.plots.drawing.style import Colour
from service.render.plots.drawing.svg import Svg
from service.render.plots.sheet import Panel, Sheet

# In pixels.
SIDE_BY_SIDE = 620  # the least width that takes two panels in a row
NARROW = 420  # text no wider than this has a smaller title
LOWEST_ROW, NATURAL_ROW, NATURAL_ONLY_ROW = 105, 235, 350
LOWEST_HEADING, TALLEST_HEADING = 26, 300
GAP_ACROSS, GAP_DOWN = 28, 14

HEADING_SHARE = 0.26  # of the height, at most
LEADING = 1.55


class Text(NamedTuple):
    words: str
    font: Font
    colour: Colour

    @property
    def height(self) -> float:
        return self.font.size * LEADING


def _heading(sheet: Sheet, width: float, room: float) -> list[Text]:
    """The lines that fit in `room`. The title comes first, then the verdict, then the facts."""
    blocks_and_most_lines = [
        (Text(sheet.title, Font(17 if width > NARROW else 14, bold=True), "ink"), 2),
        (Text(sheet.verdict, Font(12.5), "ink"), 9),
        (Text(sheet.facts, Font(11), "muted"), 3),
    ]
    lines = []
    for block, most in blocks_and_most_lines:
        for words in wrapped(block.words, block.font, width, min(most, int(room / block.height))):
            lines.append(block._replace(words=words))
            room -= block.height
    return lines


def _rows(sheet: Sheet, width: int) -> list[list[Panel]]:
    if width < SIDE_BY_SIDE:
        return [[panel] for row in sheet.rows for panel in row]
    return [row for row in sheet.rows if row]


def _natural_height(sheet: Sheet, width: int, margin: int) -> int:
    rows = len(_rows(sheet, width))
    heading = sum(line.height for line in _heading(sheet, width - 2 * margin, TALLEST_HEADING))
    panels = NATURAL_ONLY_ROW if rows == 1 else NATURAL_ROW * rows
    return int(round(2 * margin + heading + panels, -1))


def _draw_row(canvas: Canvas, row: list[Panel], box: Box) -> None:
    across = (box.width + GAP_ACROSS) / len(row)
    lefts = [box.left + number * across for number in range(len(row))]
    boxes = [box._replace(left=left, right=left + across - GAP_ACROSS) for left in lefts]
    lines = max(map(heading_lines, row, boxes))
    for panel, own_box in zip(row, boxes, strict=True):
        draw_panel(canvas, panel, own_box, lines)


def render(sheet: Sheet, kind: str, width: int, height: int | None, tallest: int, theme: str) -> bytes:
    margin = 22 if width >= SIDE_BY_SIDE else 12
    height = height or min(_natural_height(sheet, width, margin), tallest)
    canvas: Canvas = Png(width, height, theme) if kind == "png" else Svg(width, height, theme, sheet.title)
    canvas.rectangle(0, 0, width, height, "paper")

    top, bottom = margin - 5.0, height - margin / 2
    for line in _heading(sheet, width - 2 * margin, max(height * HEADING_SHARE, LOWEST_HEADING)):
        top += line.height
        canvas.text(margin, top - line.font.size * 0.4, line.words, line.font, line.colour)

    most_rows = max(int((bottom - top) / (LOWEST_ROW + GAP_DOWN)), 1)
    rows = _rows(sheet, width)[:most_rows]
    down = (bottom - top) / len(rows)
    canvas.name_strip("panels", top, height)
    canvas.name_strip("first-row", top, top + down)
    for row in rows:
        _draw_row(canvas, row, Box(left=margin, top=top + GAP_DOWN, right=width - margin, bottom=top + down))
        top += down
    return canvas.finish()
