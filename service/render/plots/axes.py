"""One panel in its box: title, legend, grid, ticks and marks."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.series.step import DAY
from service.render.plots.drawing.canvas import Canvas
from service.render.plots.drawing.lettering import Font, shortened, width_of
from service.render.plots.drawing.scales import Scale, Ticks, date_ticks, limits, number_ticks, power_ticks
from service.render.plots.marks import Frame, Mark
from service.render.plots.sheet import Panel

TITLE, SMALL = Font(12, bold=True), Font(11)
MARGIN_ACROSS, MARGIN_DOWN = 0.015, 0.07  # around the marks, as shares of their range
# All the rest are in pixels.
LINE = 17
SWATCH, BETWEEN = 19, 14  # before and after a label of the legend
PIXELS_A_DATE, PIXELS_A_NUMBER, PIXELS_A_LEVEL = 72, 56, 25  # the least between ticks
UNDER_AXIS, UNDER_LABELLED_AXIS = 20, 36
LEAST_GUTTER = 38  # wide enough for most labels, so that stacked panels line up
ROOMY = 140  # a lower box has no legend and no label under its axis


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def is_roomy(self) -> bool:
        return self.bottom - self.top >= ROOMY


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
    return len(_legend_lines(panel, box.width)) if box.is_roomy else 1


def _draw_heading(canvas: Canvas, panel: Panel, box: Box, note: str) -> None:
    width, baseline = box.width, box.top + 12
    lines = _legend_lines(panel, width)[: heading_lines(panel, box)]
    beside = sum(size for _, size in lines[0])
    note = f", {note}" if note else ""
    # The heights cannot be read without the note, so it is the title that gives way.
    title = shortened(panel.title, TITLE, width - beside - width_of(note, TITLE)) + note
    canvas.text(box.left, baseline, shortened(title, TITLE, width - beside), TITLE, "ink")
    for number, line in enumerate(lines):
        x = box.left if number else box.right - beside + BETWEEN
        y = baseline + number * LINE
        for mark, size in line:
            mark.swatch(canvas, x, y - 4)
            canvas.text(x + SWATCH, y, shortened(mark.label, SMALL, width - SWATCH), SMALL, "muted")
            x += size


def _ticks_across(panel: Panel, x: Scale) -> Ticks:
    if panel.axis.origin is not None:
        return date_ticks(panel.axis.origin, x.low, x.high, x.length / PIXELS_A_DATE)
    return number_ticks(x.low, x.high, x.length / PIXELS_A_NUMBER, panel.axis.whole)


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


def _scale_across(panel: Panel, y: Scale, left: float, right: float) -> Scale:
    first, last = _extent(mark.x for mark in panel.marks)
    if first == last and panel.axis.origin is not None:
        first, last = first - DAY * 1e6, last + DAY * 1e6
    x = Scale(*limits(first, last, MARGIN_ACROSS), left, right)
    if panel.square and x.length > y.length:
        spare = (y.high / 2 - y.low / 2) * (x.length / y.length - 1)
        if math.isfinite(abs(y.low) + abs(y.high) + spare):
            return Scale(y.low - spare, y.high + spare, left, right)
    return x


def _draw_grid(frame: Frame, ticks: Ticks) -> None:
    canvas, x, y = frame
    levels = y(ticks.values).round() + 0.5
    canvas.segments(x.start, levels, x.stop, levels, "grid")
    for level, label in zip(levels, ticks.labels, strict=True):
        canvas.text(x.start - 7, level + 3.5, label, SMALL, "muted", "end")


def draw_panel(canvas: Canvas, panel: Panel, box: Box, lines: int) -> None:
    """`lines` of heading are left above the plotting area, the same for each panel of a row."""
    floor = box.bottom - (UNDER_LABELLED_AXIS if box.is_roomy else UNDER_AXIS)
    ceiling = min(box.top + lines * LINE + 7, floor - 10)
    heights = [np.array(panel.reach, np.float64), *(values for mark in panel.marks for values in mark.heights())]
    y = Scale(*limits(*_extent(heights), MARGIN_DOWN), floor, ceiling)
    find_ticks = power_ticks if panel.logarithmic else number_ticks
    ticks = find_ticks(y.low, y.high, y.length / PIXELS_A_LEVEL)
    gutter = max([LEAST_GUTTER, *(width_of(label, SMALL) + 8 for label in ticks.labels)])
    frame = Frame(canvas, _scale_across(panel, y, box.left + gutter, box.right), y)

    _draw_heading(canvas, panel, box, ticks.note)
    _draw_grid(frame, ticks)
    _draw_axis(frame, panel, box.is_roomy)
    for mark in panel.marks:
        mark.draw(frame)
