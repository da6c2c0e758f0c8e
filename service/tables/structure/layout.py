"""Finding the table among the first rows of a file.

The table is the first long run of rows that have a date, or else a number, in one column: its anchor. The header is
the row above that best covers the columns. Whatever else lies above is a title or metadata.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from math import isclose
from typing import NamedTuple

from service.domain.deadline import checkpoint
from service.tables.structure.cells import (
    DATE,
    EMPTY,
    MARK,
    NUMBER,
    TEXT,
    is_comment,
    is_rule,
    kinds_of,
    names_time,
    prevailing,
)

# A run of this many rows is taken for the table without looking further.
CONVINCING = 10
_MOST_SAMPLED_CELLS = 4000
_DECIMAL = re.compile(r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?").fullmatch
_YEAR = re.compile(r"(1[6-9]|2[01])[0-9]{2}( \[\w+\])?").fullmatch


class Row(NamedTuple):
    """Stripped cells and their kinds. A blank row, a comment and a ruled line have no kinds."""

    cells: list[str]
    kinds: str
    raw: Sequence[str] = ()

    @property
    def text(self) -> str:
        return "".join(self.cells).lstrip("\ufeff")

    def kind(self, column: int) -> str:
        return self.kinds[column : column + 1] or EMPTY


class Run(NamedTuple):
    """Rows of data, by their positions among the rows seen."""

    seen: list[Row]
    members: list[int]
    strength: int
    across: bool = False  # the one member is a header of times, above rows that are each a series


class Layout(NamedTuple):
    """Where the data starts, and what is above it. `headers` has the header first, then rows of other names."""

    start: int
    width: int
    anchor: int | None
    kinds: list[str]
    samples: list[Sequence[str]]
    headers: list[list[str]]
    skipped: int
    above: frozenset[str] = frozenset()  # the text of each row above the data


def classified(raw: Sequence[str]) -> Row:
    cells = list(map(str.strip, raw))
    if not any(cells) or (cells[0][:1] in "#/-=_+" and (is_comment(cells[0]) or is_rule(cells))):
        return Row(cells, "", raw)
    return Row(cells, kinds_of(cells), raw)


def _anchor(kinds: str) -> int:
    return kinds.find(DATE) if DATE in kinds else kinds.find(NUMBER)


def times_across(row: Row) -> range:
    """The columns of a row that is a label or more and then three or more dates, or successive years."""
    stop = start = len(row.kinds.rstrip(EMPTY))
    while start and (row.kinds[start - 1] == DATE or _YEAR(row.cells[start - 1])):
        start -= 1
    if not start or stop - start < 3:
        return range(0)
    years = [int(cell[:4]) for cell in row.cells[start:stop] if _YEAR(cell)]
    steps = {after - before for before, after in pairwise(years)}
    return range(start, stop) if not years or steps in ({1}, {-1}, {5}, {10}) else range(0)


def _heads_series(above: Row | None, row: Row, below: Row) -> bool:
    if len(row.kinds) < 4 or row.kinds[0] not in (TEXT, EMPTY) or below.kinds[0] != TEXT:
        return False
    columns = times_across(row)
    named = above is not None and all(above.kind(column) == TEXT for column in columns[:3])
    return bool(columns) and not named and DATE not in below.kinds[columns.start :]


def find_run(rows: Iterable[Sequence[str]], aligned: bool = False) -> Run:
    """The first convincing run, or else the longest. `aligned` rows must have equally many cells."""
    seen: list[Row] = []
    best: list[int] = []
    members: list[int] = []
    anchor, anchor_kind, width = 0, NUMBER, 0
    previous, before = -1, None
    headings: set[str] = set()
    for position, raw in enumerate(rows):
        row = classified(raw)
        seen.append(row)
        if position % 256 == 255:
            checkpoint()
        if not (kinds := row.kinds):
            continue
        if len(members) < 2 and previous >= 0 and _heads_series(before, seen[previous], row):
            return Run(seen, [previous], CONVINCING, across=True)
        previous, before = position, seen[previous] if previous >= 0 else None
        kind = kinds[anchor : anchor + 1] or EMPTY
        fits = kind == DATE if anchor_kind == DATE else kind != TEXT and DATE not in kinds
        if members and kind == EMPTY and NUMBER in kinds:  # under a merged cell
            fits = fits or kinds[anchor + 1 :] == seen[members[-1]].kinds[anchor + 1 :]
        if not (members and fits and (not aligned or len(kinds) == width)):
            if members and not fits and row.text in headings:  # files that were joined repeat their headings
                continue
            headings.add(row.text)
            members, anchor, width = [], _anchor(kinds), len(kinds)
            if anchor < 0:
                anchor = 0
                continue
            anchor_kind = kinds[anchor]
        members.append(position)
        if len(members) >= len(best):
            best = members
        if len(members) >= CONVINCING or (len(members) >= 3 and len(members) * width > _MOST_SAMPLED_CELLS):
            return Run(seen, members, CONVINCING)
    return Run(seen, best, len(best))


def _first_row(run: Run, kinds: list[str], anchor: int, aligned: bool) -> int:
    """Walk up from the run, so that a bad or missing cell near the top does not cut off the rows above it."""
    seen, width = run.seen, len(run.seen[run.members[0]].kinds)
    numeric = [column for column, kind in enumerate(kinds) if kind == NUMBER and column != anchor]

    def is_data(row: Row) -> bool:
        if aligned and len(row.kinds) != width:
            return False
        if row.kind(anchor) in (kinds[anchor], NUMBER):
            return kinds[anchor] != DATE or row.kind(anchor) == DATE or bool(_YEAR(row.cells[anchor]))
        blank_anchor = kinds[anchor] == NUMBER and row.kind(anchor) in (EMPTY, MARK)
        return blank_anchor and not any(row.kind(column) == TEXT for column in numeric) and any(row.cells[anchor:])

    def has_values(row: Row) -> bool:
        return bool(numeric) and len(row.kinds) == width and all(row.kind(column) == NUMBER for column in numeric)

    # A header such as "Year, 1 Mo, 2 Mo" has numbers too, but not at the anchor.
    start = next((member for member in run.members if is_data(seen[member])), run.members[0])
    for position in range(start - 1, -1, -1):
        row = seen[position]
        if not row.kinds:
            continue
        above = seen[position - 1] if position else Row([], "")
        if is_data(row):
            start = position
        elif position + 1 == start and above.kinds and len(row.kinds) <= width:
            between_data = is_data(above) and above.kind(anchor) == kinds[anchor] and not names_time(row.cells[0])
            below_header = has_values(row) and all(above.kind(column) == TEXT for column in numeric)
            # Of two bare words that open a single column, the second may be a bad cell, so it is not passed over.
            second_word = width == position == 1 and all(word.isalnum() for word in (*above.cells, *row.cells))
            if not (between_data or below_header or second_word):
                break
            start = position
        else:
            break
    return _with_rows_cut_off(seen, start, kinds) + _is_numbered_header(run, start)


def _with_rows_cut_off(seen: list[Row], start: int, kinds: list[str]) -> int:
    """The first row that is like the data, unless a break and a new header set the table apart from it."""
    usual = "".join(kinds)
    if TEXT in usual and DATE not in usual:  # metadata is a word and a number too
        return start
    alike = [at for at in range(start) if seen[at].kinds == usual]
    if len(alike) < (1 if DATE in usual and NUMBER in usual else 2):
        return start
    between = seen[alike[-1] + 1 : start]
    known = {row.text for row in seen[: alike[0]]}
    headed = any(len(row.kinds) == len(usual) and row.text not in known for row in between)
    return start if headed and not all(row.kinds for row in between) else alike[0]


def _is_numbered_header(run: Run, start: int) -> bool:
    """Whether a row is 0, 1, …, as pandas heads unnamed columns, or successive years, over cells unlike them."""
    cells = run.seen[start].cells
    if len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]:
        return True
    if not re.fullmatch("[0-9]{1,4}", cells[0]) or (len(cells) == 1 and cells != ["0"]):
        return False
    numbers = range(int(cells[0]), int(cells[0]) + len(cells))
    if cells != list(map(str, numbers)) or any(row.kinds or any(row.cells) for row in run.seen[:start]):
        return False

    def is_unlike(column: int) -> bool:
        rows = (run.seen[member] for member in run.members if member > start)
        below = [row.cells[column] for row in rows if row.kind(column) == NUMBER]
        values = [float(cell.replace(",", ".")) for cell in below if _DECIMAL(cell)]
        if len(values) < 3 or isclose(values[0] - numbers[column], values[1] - values[0], rel_tol=1e-3):
            return False
        far = min(abs(value - numbers[column]) for value in values) > 3 * (max(values) - min(values)) > 0
        return far or not any(cell.lstrip("-").isdigit() for cell in below)

    return all(map(is_unlike, range(len(cells))))


def _as_header(cells: list[str], kinds: list[str], counter: bool, aligned: bool) -> list[str] | None:
    """The cells as the names of the columns, if there are names for most."""
    width = len(kinds)
    if len(cells) == width + 1 and aligned and cells[0].endswith(":"):
        cells = cells[1:]
    elif len(cells) == width - 1 and (counter or (aligned and width > 2)) and not names_time(cells[0]):
        cells = ["", *cells]  # R leaves out the name of its row names
    if aligned and len(cells) != width:
        return None
    filled = [column for column, kind in enumerate(kinds) if kind != EMPTY]
    filled = filled[1:] or filled
    named = sum(bool(cells[column]) for column in filled if column < len(cells))
    return cells if 2 * named >= len(filled) else None


def _headers(above: list[Row], kinds: list[str], anchor: int, counter: bool, aligned: bool) -> list[list[str]]:
    block: list[list[str]] = []
    for row in reversed(above):
        if row.kinds:
            block.insert(0, row.cells)
        elif block:
            break
    headers = [header for cells in block if (header := _as_header(cells, kinds, counter, aligned))]
    if not headers:
        # numpy and many instruments write the header as the last comment.
        comments = [row.cells for row in above if not row.kinds and any(row.cells) and not is_rule(row.cells)]
        for first, *rest in comments[-2:][::-1]:
            cells = [first.lstrip("#/ "), *rest]
            cells = cells[1:] if aligned and not cells[0] else cells
            if len(cells) == len(kinds) and cells[-1] and (len(cells) > 1 or " " not in cells[0]):
                headers.append(cells)
        has_units = headers and any(re.search(r"[/%°]|^[(\[]", cell) for cell in headers[0])
        return headers[::-1] if has_units else headers
    if len(headers) < 2:
        return headers

    def rank(position: int) -> tuple[bool, bool, int, int]:
        cells = headers[position]
        name = cells[anchor] if anchor < len(cells) else ""
        units = all(cell[:1] in "([" for cell in cells[1:] or cells)
        for_time = len(name.split()) <= 2 and names_time(name) and not name.endswith(":")
        named = sum(kind == TEXT for kind in kinds_of(cells[1:]))
        # Above a column of times, rows that do not name it are keys and values, and the first key is the series' name.
        keyed = for_time or kinds[anchor] == DATE or len(headers) > 3
        return not units, for_time and named > 0, named, -position if keyed else position

    best = max(range(len(headers)), key=rank)
    return [headers[best], *headers[:best], *headers[best + 1 :]]


def lay_out(run: Run, aligned: bool = False) -> Layout:
    """The layout of the table that a run of one row or more belongs to."""
    seen, first = run.seen, run.members[0]
    if run.across:
        header, times = seen[first].cells, times_across(seen[first])
        kinds = [NUMBER if column in times else TEXT for column in range(times.stop)]
        skipped = sum(bool(row.kinds) for row in seen[:first])
        return Layout(first + 1, times.stop, None, kinds, [() for _ in kinds], [header], skipped)
    rows = [seen[member] for member in run.members]
    columns = zip_longest(*(row.kinds for row in rows), fillvalue=EMPTY)
    kinds = [prevailing("".join(column)) for column in columns]
    anchor = _anchor("".join(kinds))
    if anchor < 0:
        anchor = _anchor(rows[0].kinds)
        kinds[anchor] = rows[0].kinds[anchor]
    start = _first_row(run, kinds, anchor, aligned)
    data = [seen[member].cells for member in run.members if member >= start]
    samples: list[Sequence[str]] = list(zip_longest(*data, fillvalue=""))
    counter = len(kinds) > 1 and [cells[0] for cells in data[:3]] == ["1", "2", "3"]
    headers = _headers(seen[:start], kinds, anchor, counter, aligned)
    width = max(len(headers[0]), anchor + 1) if headers else len(kinds)
    kinds = (kinds + [EMPTY] * width)[:width]
    samples = (samples + [()] * width)[:width]
    skipped = max(sum(bool(row.kinds) for row in seen[:start]) - bool(headers), 0)
    above = frozenset(row.text for row in seen[:start] if row.kinds)
    return Layout(start, width, anchor, kinds, samples, headers, skipped, above)
