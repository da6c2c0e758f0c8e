"""Finding the table among the first rows of a file.

The table is the first long run of rows that have a date, or else a number, in one column: its anchor. Or it is the
rows below a header of times.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from service.domain.deadline import checkpoint
from service.tables.structure.cells import DATE, EMPTY, NUMBER, TEXT, is_comment, is_rule, kind_of, kinds_of, year_in
from service.tables.times.patterns import names_time

# A run of this many rows is taken for the table without looking further.
CONVINCING = 10
# Fewer times or rows than this may be metadata.
_FEWEST = 3
_MOST_SAMPLED_CELLS = 4000
_USUAL_YEAR_STEPS = (1, -1, 5, 10)
_IS_HASHTAG = re.compile(r"#\w").match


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

    def lines_up_with(self, other: "Row") -> bool:
        """Whether rows that spaces divide have the same columns. Either may end in a remark."""
        return len(self.kinds) == len(other.kinds) or len(self.kinds.rstrip(TEXT)) == len(other.kinds.rstrip(TEXT))


NO_ROW = Row([], "")


class Run(NamedTuple):
    """Rows of data, by their positions among the rows seen."""

    seen: list[Row]
    members: list[int]
    strength: int
    # By column, where the one member is a header of times above rows that are each a series.
    times_across: Mapping[int, str] | None = None

    @property
    def rows(self) -> list[Row]:
        return [self.seen[member] for member in self.members]

    @property
    def holds_series(self) -> bool:
        """False for a list of codes or of contents: words with no times, or with no numbers."""
        if self.times_across:
            return True
        if len(self.members) < _FEWEST:
            return False
        rows = self.rows
        kinds = "".join(row.kinds for row in rows)
        if TEXT not in rows[-1].kinds:
            return True
        above = self.seen[max(self.members[0] - 2, 0) : self.members[0]]
        named = any(names_time(cell) for row in above for cell in row.cells)
        return NUMBER in kinds and (DATE in kinds or named or all(any(map(year_in, row.cells)) for row in rows))


def classified(raw: Sequence[str]) -> Row:
    cells = list(map(str.strip, raw))
    if not any(cells) or (cells[0][:1] in "#/`-=_+" and (is_comment(cells[0]) or is_rule(cells))):
        return Row(cells, "", raw)
    return Row(cells, kinds_of(cells), raw)


def _as_labelled(comment: Row, previous: Row) -> Row:
    """A row such as `#general,2024-01-31,5` is data, with a label that only looks like a comment."""
    label, *others = comment.cells or [""]
    if not _IS_HASHTAG(label) or NUMBER not in (kinds := kinds_of(others)) or kind_of(label[1:]) == DATE:
        return comment
    is_under_labels = previous.kind(0) == TEXT and len(previous.cells) == len(comment.cells)
    if DATE in kinds:
        is_label = is_under_labels or previous is NO_ROW
    else:  # #1,5 is a row that was commented out
        is_label = is_under_labels and kind_of(label[1:]) == TEXT
    return comment._replace(kinds=TEXT + kinds) if is_label else comment


def anchor_of(kinds: str) -> int:
    """The first column of dates, or else of numbers; -1 if there is neither."""
    return kinds.find(DATE) if DATE in kinds else kinds.find(NUMBER)


def _times_in(row: Row) -> dict[int, str]:
    """The dates or years of a header, by column. Columns of flags may lie between them, and totals after them."""
    times = {}
    for column, (cell, kind) in enumerate(zip(row.cells, row.kinds, strict=True)):
        if time := (cell if kind == DATE else year_in(cell)):
            times[column] = time
        elif kind == NUMBER:
            return {}
    years = [int(time) for time in times.values() if time.isdigit()]
    steps = [after - before for before, after in pairwise(years) if after != before]
    usual = sum(step in _USUAL_YEAR_STEPS for step in steps)
    if years and (0 in times or 2 * usual <= len(steps)):
        return {}
    # Two years are enough beside a word such as Month.
    return times if len(set(times.values())) >= (2 if years and names_time(row.cells[0]) else _FEWEST) else {}


def _periods_under_years(above: Row, row: Row) -> dict[int, str]:
    """The times of a header in two rows: months or quarters, with each year written above its first."""
    times, year = {}, None
    for column, cell in enumerate(row.cells):
        if above.kind(column) != EMPTY:
            year = year_in(above.cells[column])
        if year and row.kind(column) == TEXT and kind_of(f"{year} {cell}") == DATE:
            times[column] = f"{year} {cell}"
    return times if len(times) >= _FEWEST else {}


def _header_of_times(above: Row, row: Row, below: Row) -> dict[int, str]:
    """The times in a row, if it is a header and not a record with several dates."""
    if len(row.kinds) < _FEWEST or DATE in below.kinds[1:] or _periods_under_years(row, below):
        return {}
    times = _periods_under_years(above, row) or _times_in(row)
    if not times or below.kind(min(times)) == DATE or all(above.kind(column) == TEXT for column in times):
        return {}
    return times


@dataclass
class _Growing:
    """A run that may go on."""

    first: Row = NO_ROW
    last: Row = NO_ROW
    anchor: int = -1
    members: list[int] = field(default_factory=list)

    def fits(self, row: Row) -> bool:
        if not self.members:
            return False
        kind, after = row.kind(self.anchor), self.anchor + 1
        if kind == EMPTY and NUMBER in row.kinds and row.kinds[after:] == self.last.kinds[after:]:
            return True  # under a merged cell
        if self.first.kind(self.anchor) == DATE:
            return kind == DATE
        return kind != TEXT and DATE not in row.kinds

    @property
    def is_convincing(self) -> bool:
        count = len(self.members)
        return count >= CONVINCING or (count >= _FEWEST and count * len(self.first.kinds) > _MOST_SAMPLED_CELLS)


def find_run(rows: Iterable[Sequence[str]], aligned: bool = False) -> Run:
    """The first convincing run, or else the longest. A list of codes gives way to a series below it.

    `aligned` rows were divided by spaces, so they must have equally many cells.
    """
    seen: list[Row] = []
    run = best = _Growing()
    code_list = None
    above = previous = NO_ROW
    previous_position = 0
    headings: set[str] = set()
    for position, raw in enumerate(rows):
        checkpoint()
        row = classified(raw)
        if not row.kinds:
            row = _as_labelled(row, previous)
        seen.append(row)
        if not row.kinds:
            continue
        if (len(run.members) < 2 or code_list) and (times := _header_of_times(above, previous, row)):
            return Run(seen, [previous_position], CONVINCING, times)
        above, previous, previous_position = previous, row, position
        fits = run.fits(row)
        if run.members and not fits and row.text in headings:  # files that were joined repeat their headings
            continue
        if not fits or (aligned and not row.lines_up_with(run.first)):
            if code_list and run.is_convincing and NUMBER in row.kinds and seen[-2].kinds:
                break  # with no header or blank row between them, these rows belong to the list
            headings.add(row.text)
            run = _Growing(row, row, anchor_of(row.kinds))
        if run.anchor < 0 or run.is_convincing:
            continue
        run.members.append(position)
        run.last = row
        if len(run.members) >= len(best.members):
            best = run
        if run.is_convincing:
            found = Run(seen, run.members, CONVINCING)
            if found.holds_series:
                return found
            code_list = code_list or found
    return code_list or Run(seen, best.members, len(best.members))
