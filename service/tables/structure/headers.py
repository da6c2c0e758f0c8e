"""Which of the rows above the data names its columns."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from service.tables.structure.cells import DATE, EMPTY, NUMBER, TEXT, is_rule, kinds_of, year_in
from service.tables.structure.runs import Row
from service.tables.times.patterns import names_time

_HAS_UNIT = re.compile(r"[/%°]|^[(\[]").search
_IS_UNIT = re.compile(r"[(\[%]|in |[0-9]{4} ?= ?100").match


class Below(NamedTuple):
    """What a header must fit: the first rows of the data, by column."""

    kinds: list[str]
    samples: list[Sequence[str]]
    anchor: int
    aligned: bool  # spaces divide the cells
    quoted: bool  # rows start with a quoted cell

    def has_times(self, column: int) -> bool:
        return self.kinds[column] == DATE or all(map(year_in, self.samples[column]))

    def has_row_names(self, names: list[str]) -> bool:
        """Whether names that are one too few leave out the first column, as R does with its row names."""
        first = self.samples[0]
        if len(names) != len(self.kinds) - 1 or self.kinds[-1] == EMPTY or len(set(first)) < len(first):
            return False
        timed = next((column for column, name in enumerate(names) if names_time(name)), None)
        if timed is not None and self.has_times(timed) != self.has_times(timed + 1):
            return self.has_times(timed + 1)
        if self.quoted:
            return self.aligned or not names_time(names[0])
        numbers = [int(cell) for cell in first[:3] if cell.isdecimal()]
        counts = [after - before for before, after in pairwise(numbers)] == [1, 1] and not self.has_times(0)
        return not names_time(names[0]) and (counts or (self.aligned and len(names) > 1 and self.kinds[-1] != TEXT))


def _as_header(cells: list[str], below: Below) -> list[str] | None:
    """The cells as the names of the columns, if there are names for most."""
    width = len(below.kinds)
    if below.aligned and len(cells) == width + 1 and cells[0].endswith(":"):
        cells = cells[1:]
    if below.aligned and not len("".join(below.kinds).rstrip(TEXT)) <= len(cells) <= width:
        return None
    filled = [column for column, kind in enumerate(below.kinds) if kind != EMPTY]
    filled = filled[1:] or filled
    named = sum(1 for column in filled if column < len(cells) and cells[column])
    numeric = [column for column in filled if below.kinds[column] == NUMBER]
    names_values = len(cells) >= width and bool(numeric) and all(cells[column] for column in numeric)
    return cells if 2 * named >= len(filled) or names_values else None


def _in_comments(above: list[Row], below: Below) -> list[list[str]]:
    """NumPy and many instruments write the header as the last comment, or the last but one above the units."""
    comments = [row.cells for row in above if not row.kinds and any(row.cells) and not is_rule(row.cells)]
    headers = []
    for first, *rest in reversed(comments[-2:]):
        cells = [first.lstrip("#/ "), *rest]
        if below.aligned and not cells[0]:
            cells = rest
        if len(cells) == len(below.kinds) and cells[-1] and (len(cells) > 1 or " " not in cells[0]):
            headers.append(cells)
    return headers[::-1] if headers and any(map(_HAS_UNIT, headers[0])) else headers


class _Merit(NamedTuple):
    """How like a header a row is, the weightiest sign first."""

    is_not_units: bool
    names_the_time: bool
    words: int
    precedence: int


def _merit(headers: list[list[str]], position: int, below: Below) -> _Merit:
    cells = headers[position]
    name = cells[below.anchor] if below.anchor < len(cells) else ""
    for_time = len(name.split()) <= 2 and names_time(name) and not name.endswith(":")
    words = kinds_of(cells[1:]).count(TEXT)
    # Above a column of times, rows that do not name it are keys and values, and the first key is the series' name.
    keyed = for_time or below.kinds[below.anchor] == DATE or len(headers) > 3
    return _Merit(
        is_not_units=not all(not cell or _IS_UNIT(cell) for cell in cells[1:] or cells),
        names_the_time=for_time and words > 0,
        words=words,
        precedence=-position if keyed else position,
    )


def find_headers(above: list[Row], below: Below) -> list[list[str]]:
    """The header, then the rows beside it that give the columns other names."""
    paragraph: list[list[str]] = []
    for row in reversed(above):
        if row.kinds:
            paragraph.append(row.cells)
        elif paragraph:
            break
    if all(len(cells) != len(below.kinds) for cells in paragraph):
        paragraph = [["", *cells] if below.has_row_names(cells) else cells for cells in paragraph]
    headers = [header for cells in reversed(paragraph) if (header := _as_header(cells, below))]
    if len(headers) < 2:
        return headers or _in_comments(above, below)
    best = max(range(len(headers)), key=lambda position: _merit(headers, position, below))
    return [headers[best], *headers[:best], *headers[best + 1 :]]
