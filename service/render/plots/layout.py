"""A sheet at a given size: the heading, then as many rows of panels as fit."""

from service.render.plots.axes import Box, draw_panel, heading_lines
from service.render.plots.drawing.canvas import Canvas, Png, Svg
from service.render.plots.drawing.lettering import Font, wrapped
from service.render.plots.drawing.style import Colour
from service.render.plots.sheet import Panel, Sheet

SIDE_BY_SIDE = 620  # the least width that takes two panels in a row
LOWEST_ROW = 105
GAP_ACROSS, GAP_DOWN = 28, 14
LEADING = 1.55


def _heading(sheet: Sheet, width: float, room: float) -> list[tuple[str, Font, Colour]]:
    """The lines that fit in `room`. The title comes first, then the verdict, then the facts."""
    blocks: list[tuple[str, Font, Colour, int]] = [
        (sheet.title, Font(17 if width > 420 else 14, bold=True), "ink", 2),
        (sheet.verdict, Font(12.5), "ink", 9),
        (sheet.facts, Font(11), "muted", 3),
    ]
    lines = []
    for text, font, colour, most in blocks:
        block = wrapped(text, font, width, min(most, int(room / (font.size * LEADING))))
        lines += [(line, font, colour) for line in block]
        room -= len(block) * font.size * LEADING
    return lines


def _rows(sheet: Sheet, width: int) -> list[list[Panel]]:
    if width < SIDE_BY_SIDE:
        return [[panel] for row in sheet.rows for panel in row]
    return [row for row in sheet.rows if row]


def _natural_height(sheet: Sheet, width: int, margin: int) -> int:
    rows = len(_rows(sheet, width))
    heading = sum(font.size * LEADING for _, font, _ in _heading(sheet, width - 2 * margin, 300))
    return int(round(2 * margin + heading + (350 if rows == 1 else 235 * rows), -1))


def render(sheet: Sheet, kind: str, width: int, height: int | None, tallest: int, theme: str) -> bytes:
    margin = 22 if width >= SIDE_BY_SIDE else 12
    height = height or min(_natural_height(sheet, width, margin), tallest)
    canvas: Canvas = Png(width, height, theme) if kind == "png" else Svg(width, height, theme, sheet.title)
    top, bottom = margin - 5.0, height - margin / 2
    for line, font, colour in _heading(sheet, width - 2 * margin, max(height * 0.26, 26)):
        top += font.size * LEADING
        canvas.text(margin, top - font.size * 0.4, line, font, colour)
    canvas.name_below(top, "panels")

    rows = _rows(sheet, width)[: max(int((bottom - top) / (LOWEST_ROW + GAP_DOWN)), 1)]
    down = (bottom - top) / len(rows)
    for row in rows:
        across = (width - 2 * margin + GAP_ACROSS) / len(row)
        lefts = (margin + number * across for number in range(len(row)))
        boxes = [Box(left, top + GAP_DOWN, left + across - GAP_ACROSS, top + down) for left in lefts]
        lines = max(map(heading_lines, row, boxes))
        for panel, box in zip(row, boxes, strict=True):
            draw_panel(canvas, panel, box, lines)
        top += down
    return canvas.finish()
