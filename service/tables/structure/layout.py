"""Where the data of a table starts, what its columns hold and what they are called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import isclose

from service.tables.structure.cells import (
    DATE,
    EMPTY,
    MARK,
    NUMBER,
    TEXT,
    is_comment,
    is_error,
    is_plain_number,
    prevailing,
    year_in,
)
from service.tables.structure.headers import Below, find_headers
from service.tables.structure.runs import NO_ROW, Row, Run, anchor_of
from service.tables.times.outlines import is_period
from service.tables.times.patterns import names_time

_BARE = re.compile(r"[-+]?[0-9.,]+").fullmatch
# A number with a word before it, or in other digits. A year or a scale, as in Sales 2024, belongs to a name.
_SPOILT_NUMBER = re.compile(r"(\S+ )?(?!(1[6-9]|2[01])\d\d$|10+$)\d[\d.,\uff0e]*").fullmatch
_FORMAT = re.compile("[0-9]*[A-Za-z]").fullmatch


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns of a table, as its first rows show them."""

    start: int  # the first row of data, from 0
    anchor: int | None  # None where every row is kept
    kinds: list[str]
    samples: list[Sequence[str]]
    headers: list[list[str]]  # the header first, then rows of other names
    above: tuple[Row, ...] = ()  # the filled rows above the data
    times_across: Mapping[int, str] | None = None

    @property
    def width(self) -> int:
        return len(self.kinds)

    @property
    def skipped(self) -> int:
        """How many rows of titles or metadata there are."""
        return len(self.above[1:]) if self.headers else len(self.above)


class _Top:
    """Finds the first row of data, so that a bad or missing cell near the top does not cut off the rows above it."""

    def __init__(self, run: Run, kinds: list[str], anchor: int, aligned: bool) -> None:
        self._run, self._kinds, self._anchor, self._aligned = run, kinds, anchor, aligned
        self._model = run.rows[0]
        self._numeric = [column for column, kind in enumerate(kinds) if kind == NUMBER and column != anchor]

    def _is_data(self, row: Row) -> bool:
        if self._aligned and not row.lines_up_with(self._model):
            return False
        anchor, kind = self._anchor, row.kind(self._anchor)
        if self._kinds[anchor] == DATE:
            return kind == DATE or (kind == NUMBER and year_in(row.cells[anchor]) is not None)
        if self._kinds[0] == TEXT and is_period(self._model.cells[0]) and is_period(row.text):
            return True  # a year above its months, with no subtotal
        if kind in (EMPTY, MARK):
            return any(row.cells[anchor:]) and all(row.kind(column) != TEXT for column in self._numeric)
        return kind == NUMBER

    def _is_bad_row(self, position: int) -> bool:
        """Whether a row just above the data is data with a bad anchor, to be refused rather than passed over."""
        seen, width = self._run.seen, len(self._model.kinds)
        row, above = seen[position], seen[position - 1] if position else NO_ROW
        if not above.kinds or len(row.kinds) > width or is_comment(row.cells[0]):
            return False
        if self._is_data(above) and above.kind(self._anchor) == self._kinds[self._anchor]:
            return not names_time(row.cells[0])
        if width == 1 and (is_error(row.cells[0]) or _SPOILT_NUMBER(row.cells[0])):
            return True
        if width == position == 1:  # of two bare words that open a single column, the second may be a bad cell
            return all(word.isalnum() for word in (*above.cells, *row.cells))
        if self._aligned and set(row.kinds) == {NUMBER} and 1 < len(row.kinds) < width:  # it has blank cells
            return set(above.kinds) == {TEXT} and width - 1 <= len(above.kinds) <= width
        under_names = all(above.kind(column) == TEXT and row.kind(column) == NUMBER for column in self._numeric)
        return under_names and bool(self._numeric) and len(row.kinds) == width

    def _with_rows_cut_off(self, start: int) -> int:
        """The first row that is like the data, unless a break and a new header set the table apart from it."""
        seen, usual = self._run.seen, "".join(self._kinds)
        if TEXT in usual and DATE not in usual:  # metadata is a word and a number too
            return start
        alike = [position for position in range(start) if seen[position].kinds == usual]
        if len(alike) < (1 if DATE in usual and NUMBER in usual else 2):
            return start
        between = seen[alike[-1] + 1 : start]
        known = {row.text for row in seen[: alike[0]]}
        headed = any(len(row.kinds) == len(usual) and row.text not in known for row in between)
        return start if headed and not all(row.kinds for row in between) else alike[0]

    def _is_row_of_units(self, start: int) -> bool:
        """Whether a row's numbers are formats or units, as in 20d 14n or 1000 t, over columns of bare numbers."""
        row, last = self._run.seen[start], self._run.rows[-1]
        if DATE in row.kinds or len(row.cells) < 2 or any(map(_BARE, row.cells)) or not any(map(_BARE, last.cells)):
            return False
        return self._kinds[self._anchor] == DATE or all(map(_FORMAT, row.cells))

    def _is_numbered_header(self, start: int) -> bool:
        """Whether a row is 0, 1, …, as pandas heads unnamed columns, or successive years, over cells unlike them."""
        cells = self._run.seen[start].cells
        if len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]:
            return True
        if not re.fullmatch("[0-9]{1,4}", cells[0]) or (len(cells) == 1 and cells != ["0"]):
            return False
        numbers = range(int(cells[0]), int(cells[0]) + len(cells))
        if cells != list(map(str, numbers)) or any(any(row.cells) for row in self._run.seen[:start]):
            return False
        rows = [self._run.seen[member] for member in self._run.members if member > start]
        return all(
            _is_unlike(number, [row.cells[column] for row in rows if row.kind(column) == NUMBER])
            for column, number in enumerate(numbers)
        )

    def find(self) -> int:
        seen, members = self._run.seen, self._run.members
        # A header such as "Year, 1 Mo, 2 Mo" has numbers too, but not at the anchor.
        start = next((member for member in members if self._is_data(seen[member])), members[0])
        for position in reversed(range(start)):
            if not seen[position].kinds:
                continue
            if not (self._is_data(seen[position]) or (position + 1 == start and self._is_bad_row(position))):
                break
            start = position
        if self._is_numbered_header(start) or self._is_row_of_units(start):
            return start + 1
        return self._with_rows_cut_off(start)


def _is_unlike(number: int, cells: list[str]) -> bool:
    """Whether a whole number neither starts the count below it nor could be one of its values."""
    pointed = (cell.replace(",", ".") for cell in cells)
    values = [float(cell) for cell in pointed if is_plain_number(cell)]
    if len(values) < 3 or isclose(values[0] - number, values[1] - values[0], rel_tol=1e-3):
        return False
    far = min(abs(value - number) for value in values) > 3 * (max(values) - min(values)) > 0
    return far or not any(cell.lstrip("-").isdigit() for cell in cells)


def _across(run: Run, times: Mapping[int, str]) -> Layout:
    """Labels, then a column for each time. The columns between the times have flags, and are not read."""
    start, labels = run.members[0] + 1, min(times)
    header = run.rows[0].cells
    kinds = [TEXT] * labels + [NUMBER if column in times else EMPTY for column in range(labels, len(header))]
    return Layout(
        start=start,
        anchor=None,
        kinds=kinds,
        samples=[() for _ in kinds],
        headers=[header],
        above=tuple(row for row in run.seen[:start] if row.kinds),
        times_across=times,
    )


def lay_out(run: Run, aligned: bool = False, quoted: bool = False) -> Layout:
    """The layout of the table that a run of one row or more belongs to. `quoted` rows start with a quote."""
    if run.times_across:
        return _across(run, run.times_across)
    rows = run.rows
    kinds = [prevailing("".join(column)) for column in zip_longest(*(row.kinds for row in rows), fillvalue=EMPTY)]
    anchor = anchor_of("".join(kinds))
    if anchor < 0:
        anchor = anchor_of(rows[0].kinds)
        kinds[anchor] = rows[0].kinds[anchor]
    start = _Top(run, kinds, anchor, aligned).find()
    data = [run.seen[member].cells for member in run.members if member >= start]
    samples: list[Sequence[str]] = list(zip_longest(*data, fillvalue=""))
    samples += [()] * (len(kinds) - len(samples))
    below = Below(kinds=kinds, samples=samples, anchor=anchor, aligned=aligned, quoted=quoted)
    headers = find_headers(run.seen[:start], below)
    width = max(len(headers[0]), anchor + 1) if headers else len(kinds)
    return Layout(
        start=start,
        anchor=anchor,
        kinds=(kinds + [EMPTY] * width)[:width],
        samples=(samples + [()] * width)[:width],
        headers=headers,
        above=tuple(row for row in run.seen[:start] if row.kinds),
    )
