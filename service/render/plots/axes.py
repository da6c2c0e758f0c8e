"""One panel in its box: title, legend, grid, ticks and marks."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.series.timeline import DAY
from service.render.plots.drawing.canvas import Canvas
from service.render.plots.drawing.lettering import Font, shortened, width_of
from service.render.plots.drawing.scales import Scale, Ticks, date_ticks, limits, number_ticks, power_ticks
from service.render.plots.marks import Frame, Mark
from service.render.plots.sheet import Panel

TITLE, SMALL = Font(12, bold=True), Font(11)
LINE = 17
SWATCH, BETWEEN = 19, 14
LEAST_GUTTER = 38  # wide enough for most labels, so that stacked panels line up
ROOMY = 140  # a lower box has no legend and no label under its axis


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _extent(arrays: Iterable[Floats]) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for values in arrays:
        finite = np.isfinite(values)
        values = values if finite.all() else values[finite]
        low, high = min(low, float(values.min(initial=low))), max(high, float(values.max(initial=high)))
    return low, high


def _legend_lines(panel: Panel, width: float) -> list[list[tuple[Mark, float]]]:
    """The entries and their widths, beside the title if all fit there, and otherwise on lines below it."""
    entries = [(mark, SWATCH + width_of(mark.label, SMALL) + BETWEEN) for mark in panel.marks if mark.label]
    if width_of(panel.title, TITLE) + sum(size for _, size in entries) <= width:
        return [entries]
    lines: list[list[tuple[Mark, float]]] = [[]]
    used = math.inf
    for mark, size in entries:
        if used + size > width + BETWEEN:
            lines.append([])
            used = 0
        lines[-1].append((mark, size))
        used += size
    return lines


def heading_lines(panel: Panel, box: Box) -> int:
    return len(_legend_lines(panel, box.right - box.left)) if box.bottom - box.top >= ROOMY else 1


def _draw_heading(canvas: Canvas, panel: Panel, box: Box, note: str) -> None:
    width, baseline = box.right - box.left, box.top + 12
    lines = _legend_lines(panel, width)[: heading_lines(panel, box)]
    beside, note = sum(size for _, size in lines[0]), note and f", {note}"
    # The heights cannot be read without the note, so it is the title that gives way.
    title = shortened(panel.title, TITLE, width - beside - width_of(note, TITLE)) + note
    canvas.text(box.left, baseline, shortened(title, TITLE, width - beside), TITLE, "ink")
    for number, line in enumerate(lines):
        x, y = box.left if number else box.right - beside + BETWEEN, baseline + number * LINE
        for mark, size in line:
            mark.swatch(canvas, x, y - 4)
            canvas.text(x + SWATCH, y, shortened(mark.label, SMALL, width - SWATCH), SMALL, "muted")
            x += size


def _ticks_across(panel: Panel, x: Scale) -> Ticks:
    if panel.axis.origin is not None:
        return date_ticks(panel.axis.origin, x.low, x.high, x.length / 72)
    return number_ticks(x.low, x.high, x.length / 56, panel.axis.whole)


def _draw_axis(frame: Frame, panel: Panel, labelled: bool) -> None:
    canvas, x, y = frame
    ticks, floor = _ticks_across(panel, x), round(y.start) + 0.5
    places = x(ticks.values).round() + 0.5
    canvas.segments(x.start, floor, x.stop, floor, "axis")
    canvas.segments(places, floor, places, floor + 4, "axis")
    free = 0.0
    for place, label in zip(places, ticks.labels, strict=True):
        half = width_of(label, SMALL) / 2
        if place - half >= free and place + half <= canvas.width:
            canvas.text(place, floor + 17, label, SMALL, "muted", "middle")
            free = place + half + 6
    if labelled:
        label = shortened(", ".join(filter(None, (panel.axis.label, ticks.note))), SMALL, x.length)
        canvas.text((x.start + x.stop) / 2, floor + 33, label, SMALL, "muted", "middle")


def draw_panel(canvas: Canvas, panel: Panel, box: Box, lines: int) -> None:
    """`lines` of heading are left above the plotting area, the same for each panel of a row."""
    labelled = box.bottom - box.top >= ROOMY
    floor = box.bottom - (36 if labelled else 20)
    ceiling = min(box.top + lines * LINE + 7, floor - 10)
    heights = [np.array(panel.reach, np.float64), *(values for mark in panel.marks for values in mark.heights())]
    low, high = limits(*_extent(heights), 0.07)
    ticks = (power_ticks if panel.logarithmic else number_ticks)(low, high, (floor - ceiling) / 25)
    gutter = max([LEAST_GUTTER, *(width_of(label, SMALL) + 8 for label in ticks.labels)])
    first, last = _extent(mark.x for mark in panel.marks)
    if first == last and panel.axis.origin is not None:
        first, last = first - DAY * 1e6, last + DAY * 1e6
    x = Scale(*limits(first, last, 0.015), box.left + gutter, box.right)
    y = Scale(low, high, floor, ceiling)
    if panel.square and x.length > y.length:
        spare = (high / 2 - low / 2) * (x.length / y.length - 1)
        x = x._replace(low=low - spare, high=high + spare) if math.isfinite(abs(low) + abs(high) + spare) else x
    frame = Frame(canvas, x, y)

    _draw_heading(canvas, panel, box, ticks.note)
    levels = y(ticks.values).round() + 0.5
    canvas.segments(x.start, levels, x.stop, levels, "grid")
    for level, label in zip(levels, ticks.labels, strict=True):
        canvas.text(x.start - 7, level + 3.5, label, SMALL, "muted", "end")
    _draw_axis(frame, panel, labelled)
    for mark in panel.marks:
        mark.draw(frame)
