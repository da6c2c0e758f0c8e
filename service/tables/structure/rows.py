"""The rows below a header, read a block at a time into the columns that are asked for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from service.domain.results import Note
from service.errors import Unanswerable, quoted
from service.settings import Limits
from service.tables.names import distinct
from service.tables.structure.cells import DATE, NUMBER, TEXT
from service.tables.structure.layout import Layout
from service.tables.structure.sieve import Block, Sieve
from service.tables.table import EVERY_ROW, Column, Loaded, Rows, Table, as_text, joined
from service.tables.times import stamps
from service.tables.times.stamps import Integers
from service.tables.values.digits import proven_marks
from service.tables.values.numbers import Locale, plain_floats

ALIGNED = " "
_MOST_ROWS_OF_NAMES = 20
# A full table has a byte or more for each cell. These allow for rows that leave out their last, empty cells.
_MOST_CELLS_A_BYTE = 4
_FREE_CELLS = 100_000
# In shorter columns, marks for missing are left to `readings`, which looks for them in many columns at once.
_LONG_COLUMN = 1000


def compact(column: Column, kind: str) -> Column:
    """A column of plain numbers or ISO times in its small form, and any other as it is."""
    if not isinstance(column, pl.Series) or kind == TEXT:
        return column
    if kind == DATE:
        times = stamps.parse_joined(stamps.joined_cells(column), len(column))
        return column if times is None else times
    floats = plain_floats(column, with_marks=len(column) >= _LONG_COLUMN)
    return column if floats is None else floats


def require_filled(height: int, width: int, size: int) -> None:
    """Refuse to pad `size` bytes of short rows to columns that would take far more memory than they do."""
    if height * width > _MOST_CELLS_A_BYTE * size + _FREE_CELLS:
        detail = f"The table names {width:,} columns or more, but most rows have far fewer cells. Make them match."
        raise Unanswerable("ragged_row", detail)


@dataclass(frozen=True)
class DataRows:
    """`blocks` starts again from the first row of data each time it is called."""

    blocks: Callable[[], Iterable[Block]]
    layout: Layout
    limits: Limits
    delimiter: str | None = None

    def table(self, margin: int = 0) -> Table:
        layout = self.layout
        self.limits.require("max_columns", layout.width, "columns")
        rows = layout.headers[:_MOST_ROWS_OF_NAMES] or [[]]
        header, *others = [(cells + [""] * layout.width)[: layout.width] for cells in rows]
        unnamed = frozenset(index for index, name in enumerate(header) if not name)
        notes = self._notes(header)
        if len(set(header) - {""}) < layout.width - len(unnamed) and not layout.times_across:
            header = _qualified(header, others[0]) if others else header
            notes.append(Note("repeated_names", "Some columns have the same name, and were told apart by a suffix."))
        # A row that leaves some values unnamed is a title, whose words happen to lie above the columns.
        values = [index for index, kind in enumerate(layout.kinds) if kind == NUMBER and index != layout.anchor]
        others = [cells for cells in others if all(cells[index] for index in values)]
        aliases = [(name, index) for cells in others for index, name in enumerate(cells) if name]
        aliases += [(part, index) for index, name in enumerate(header) if ": " in name for part in name.split(": ", 1)]
        return Table(
            names=distinct(name or f"column_{margin + index + 1}" for index, name in enumerate(header)),
            kinds=layout.kinds,
            samples=layout.samples,
            reader=self._read,
            notes=tuple(notes),
            unnamed=unnamed,
            aliases=aliases,
            delimiter=self.delimiter,
            margin=margin,
            times_across=layout.times_across,
        )

    def _notes(self, header: list[str]) -> list[Note]:
        layout, notes = self.layout, []
        if layout.skipped:
            message = f"The data starts at row {layout.start + 1}. Rows of titles or metadata skipped: "
            notes.append(Note("preamble_skipped", f"{message}{layout.skipped}."))
        if not layout.headers and layout.above:
            names = sum(1 for cell in layout.above[-1].cells if cell)
            message = f"The row above the data has {names} names and the rows have {layout.width} cells"
            notes.append(Note("no_header", f"{message}, so it was not read as the header."))
        elif not layout.headers:
            notes.append(Note("no_header", "The table has no header, so its first row was read as data."))
        elif all(name.isdigit() for name in header):
            message = "The first row, of whole numbers, was read as the header. If it is data, add a header above it."
            notes.append(Note("header_assumed", message))
        return notes

    def _compact_kind(self, index: int, locale: Locale) -> str:
        """`TEXT` where there are commas, or 1.234 could be a whole number, which only the whole column can settle."""
        kind, sample = self.layout.kinds[index], self.layout.samples[index]
        if kind in (DATE, TEXT):
            return kind
        doubtful = locale.points_may_group and "." not in proven_marks(sample)
        return TEXT if doubtful or "," in "".join(sample) else kind

    def _read(self, indexes: Sequence[int], values_per_row: int) -> Loaded:
        layout, anchor = self.layout, self.layout.anchor
        locale = Locale(layout.samples, self.delimiter)
        kinds = {index: self._compact_kind(index, locale) for index in indexes}
        parts: dict[int, list[Column]] = {index: [] for index in indexes}
        sieve = Sieve(layout, self.delimiter == ALIGNED)
        dropped: list[Integers] = []
        place = partial(_place, layout.start + 1, dropped)
        seen = kept = 0
        for block in self.blocks():
            require_filled(block.height, len(indexes), block.size)
            rows: Rows = EVERY_ROW
            height, ready = block.height, {}
            if anchor is not None:
                anchors = block.column(anchor, layout.kinds[anchor])
                if (odd := sieve.odd_rows(block, anchors)) is not None:
                    require_filled(block.height, layout.width, block.size)
                    rows = keep = sieve.sift(block, odd, layout.start + 1 + seen)
                    dropped.append(np.flatnonzero(~keep) + seen)
                    height -= len(dropped[-1])
                elif kinds.get(anchor) != TEXT:
                    ready[anchor] = anchors
            if self.delimiter and (fault := self._long_row(block, rows) or self._short_row(block, rows)):
                position, problem = fault
                raise Unanswerable("ragged_row", f"{place(kept + position).capitalize()} {problem}")
            seen, kept = seen + block.height, kept + height
            self.limits.require("max_values", kept * values_per_row, "values")
            for index in indexes:
                parts[index].append(ready[index] if index in ready else block.column(index, kinds[index], rows))
            if sieve.ending:
                break
        return Loaded({index: joined(parts.pop(index)) for index in indexes}, place, sieve.notes)

    def _long_row(self, block: Block, rows: Rows) -> tuple[int, str] | None:
        """The first row with a number past the last name, so that its cells may be under the wrong names."""
        width = self.layout.width
        if block.width <= width:
            return None
        beyond = as_text(block.column(width, rows=rows))
        if not beyond.count() or not len(long := beyond.str.contains(r"^\s*-?[0-9]").arg_true()):
            return None
        return long[0], (
            f"has more cells than the header has names, {width}: {quoted(beyond[long[0]])} is left over. "
            "Name every column, and quote any number that has the delimiter in it."
        )

    def _short_row(self, block: Block, rows: Rows) -> tuple[int, str] | None:
        """The first row that spaces divide into too few numbers."""
        width, kinds = self.layout.width, self.layout.kinds
        if self.delimiter != ALIGNED or kinds[-1] != NUMBER or kinds.count(NUMBER) < 2:
            return None
        # The last row of a table of years by months is often unfinished.
        short = as_text(block.column(width - 1, rows=rows)).is_null()[: -1 if block.last else None].arg_true()
        problem = f"has fewer than {width} cells, and spaces do not show which is missing. Write NA in its place."
        return (short[0], problem) if len(short) else None


def _qualified(names: list[str], groups: list[str]) -> list[str]:
    """Each name with its group. A merged cell names every column up to the next group."""
    qualified, group = [], ""
    for name, written in zip(names, groups, strict=True):
        group = written or group
        qualified.append(f"{name}/{group}" if group else name)
    return qualified


def _place(first_row: int, dropped: list[Integers], position: int) -> str:
    """The file's row for a position among those that were kept."""
    gone = np.concatenate([np.empty(0, np.int64), *dropped])
    kept_before_each = gone - np.arange(len(gone))
    return f"row {first_row + position + np.searchsorted(kept_before_each, position, 'right')}"
