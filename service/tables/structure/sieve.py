"""Sorting out the rows that are not data: blank rows, comments, repeated headers, a footer or a second table.

Only rows whose anchor is not a date or a number are read in full. Which rows are kept never depends on the columns
that were asked for.
"""

import re
from collections import Counter
from enum import Enum, auto
from typing import Protocol

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import quoted
from service.tables.grouping import Shapes
from service.tables.structure.cells import DATE, EMPTY, MISSING_PATTERN, NUMBER, NUMBER_PATTERN, TEXT, year_in
from service.tables.structure.layout import Layout
from service.tables.structure.runs import Row, classified
from service.tables.table import EVERY_ROW, Column, Mask, Rows, as_text, is_empty, sample_of
from service.tables.times.patterns import DATE_PATTERN, names_time
from service.tables.times.stamps import Stamps

_VALUE = rf"^\s*(?:{NUMBER_PATTERN}|{DATE_PATTERN}|(?i:{MISSING_PATTERN.removeprefix('|')}))\s*$"
_TOTAL = (
    r"(?i)^\s*((grand |sub)?total(s|e|t)?|totaal|sum|summe|summa|somme|suma|gesamt|insgesamt|mean|average|avg|median"
    r"|min|max|count|rows|\W?[0-9]+ rows?)\b"
)
_IS_TOTAL = re.compile(_TOTAL).match
_SPAN_OF_YEARS = re.compile("[12][0-9]{3}[^0-9].*[12][0-9]{3}").search
_SENTENCE = re.compile(r"[^\W\d]\S*\s+\S|^\(").search
# Past this many bad anchors in a block, the rest stay as they are, to be refused if their column is used.
_MOST_BAD_ROWS = 500
# With this many blank lines for each value, a single column is double spaced and the blanks are not gaps.
_DOUBLE_SPACED = 0.7
_NOTES = {
    "blank_rows": "Blank rows were skipped: {}.",
    "blank_gaps": "Blank lines in the one column were read as gaps: {}.",
    "repeated_header": "Repeats of the header were skipped: {}.",
    "summary_rows": "Rows of totals, which have no time, were skipped: {}.",
}


class Block(Protocol):
    """Consecutive rows."""

    height: int
    width: int  # of the longest row
    size: int  # in bytes, or else in cells
    last: bool

    def column(self, index: int, kind: str = TEXT, rows: Rows = EVERY_ROW) -> Column:
        """Empty past the end of a row. It is in the small form of its `kind` if every cell allows that."""


class _Verdict(Enum):
    KEEP = auto()  # and refuse later, if a column that is asked for needs it
    SKIP = auto()
    HEADER = auto()
    END = auto()


class Sieve:
    """Sifts the blocks of one pass over a table. `ending` is set once the table has ended."""

    def __init__(self, layout: Layout, aligned: bool) -> None:
        self._layout, self._anchor = layout, layout.anchor or 0
        # In a wide table that spaces divide, a line with one word at the end is a footer.
        self._ends_at_one_word = aligned and layout.width > 2
        self._first = next((index for index, kind in enumerate(layout.kinds) if kind != EMPTY), 0)
        self._headings = {row.text for row in layout.above}
        name = "".join(layout.headers[0][self._anchor : self._anchor + 1]) if layout.headers else ""
        self._dated = layout.kinds[self._anchor] == DATE or names_time(name)
        self._counts: Counter[str] = Counter()
        self.ending: Note | None = None

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = tuple(Note(code, _NOTES[code].format(count)) for code, count in self._counts.items() if count)
        return (*notes, self.ending) if self.ending else notes

    def odd_rows(self, block: Block, anchors: Column) -> Mask | None:
        """The rows that may not be data, if there are any."""
        if isinstance(anchors, Stamps):
            return None
        kinds, shapes = self._layout.kinds, None
        if isinstance(anchors, pl.Series):
            shapes = Shapes(anchors)
            odd = shapes.unlike(_VALUE)
        elif (odd := np.isnan(anchors)).any():  # a mark for missing is data
            odd[odd] = is_empty(block.column(self._anchor, rows=odd))
        if block.last and (shapes is not None or (kinds[self._first] == TEXT and DATE not in kinds)):
            if shapes is None or self._first != self._anchor:
                shapes = Shapes(as_text(block.column(self._first)))
            odd = odd | _totals(shapes)
        if block.last and self._ends_at_one_word:
            odd = odd | is_empty(block.column(1))
        return odd if odd.any() else None

    def sift(self, block: Block, odd: Mask, first_row: int) -> Mask:
        """The rows of a block to keep. `first_row` is its place in the file."""
        blank, rows = _in_full(block, odd, self._layout.width)
        usual = np.flatnonzero(~odd)
        tail = int(usual.max(initial=-1)) + 1 if block.last else len(odd)
        keep = ~blank
        after_break, bad = False, 0
        for position, cells in zip(np.flatnonzero(odd & ~blank).tolist(), rows.iter_rows(), strict=True):
            checkpoint()
            row = classified([cell or "" for cell in cells])
            after_break = position > 0 and bool(blank[position - 1] or (after_break and not keep[position - 1]))
            verdict = self._judge(row, after_break, at_end=position >= tail)
            if verdict is _Verdict.KEEP and self._is_total(row, block, position, first_row):
                verdict = _Verdict.SKIP
                self._counts["summary_rows"] += 1
            if verdict is _Verdict.HEADER:
                following = usual[usual.searchsorted(position) :][:1]
                if after_break and not self._goes_on(block.column(self._anchor, rows=following)):
                    verdict = _Verdict.END
                else:
                    self._counts["repeated_header"] += 1
                after_break = False
            if verdict is _Verdict.END:
                keep[position:] = False
                self.ending = _ending(row, first_row + position, more=position < tail)
                break
            keep[position] = verdict is _Verdict.KEEP
            if keep[position] and row.kind(self._anchor) == TEXT:
                bad += 1
            if bad > _MOST_BAD_ROWS:
                break
        if self.ending or block.last:
            blank[np.flatnonzero(keep).max(initial=0) :] = False
        # In a single column an empty cell is a blank line.
        are_gaps = self._layout.width == 1 and blank.sum() < _DOUBLE_SPACED * keep.sum()
        self._counts["blank_gaps" if are_gaps else "blank_rows"] += int(blank.sum())
        return keep | blank if are_gaps else keep

    def _goes_on(self, following: Column) -> bool:
        """Whether the row after a break and a repeated header has a new time, so that it continues the table."""
        cells = sample_of(following)
        return self._dated and bool(cells) and cells[0] not in self._layout.samples[self._anchor][:1]

    def _judge(self, row: Row, after_break: bool, at_end: bool) -> _Verdict:
        if not row.kinds:
            return _Verdict.SKIP
        if row.text in self._headings:
            return _Verdict.HEADER
        ends = self._is_footer(row, after_break) if at_end else self._starts_another_table(row, after_break)
        return _Verdict.END if ends else _Verdict.KEEP

    def _is_total(self, row: Row, block: Block, position: int, first_row: int) -> bool:
        """Whether a row above or among rows with times has a word such as Total in place of one."""
        if not self._dated or row.cells[self._anchor]:
            return self._dated and bool(_IS_TOTAL(row.cells[self._anchor]))
        # Further down, an empty time may be a merged cell. The word may be just past the last column.
        if first_row + position > self._layout.start + 1:
            return False
        beyond = sample_of(block.column(self._layout.width, rows=slice(1))) if block.width > len(row.cells) else []
        return any(map(_IS_TOTAL, row.cells + beyond))

    def _has_values(self, row: Row) -> bool:
        return any(kind == NUMBER and usual != TEXT for kind, usual in zip(row.kinds, self._layout.kinds, strict=True))

    def _has_time(self, row: Row) -> bool:
        """Whether a row has one time in the column of times, and not a span of years or their sum."""
        cell = row.cells[self._anchor]
        if self._layout.kinds[self._anchor] == DATE:
            return row.kind(self._anchor) == DATE and not _SPAN_OF_YEARS(cell)
        return self._dated and all(map(year_in, (cell, *self._layout.samples[self._anchor])))

    def _is_footer(self, row: Row, after_break: bool) -> bool:
        anchor, is_total = self._anchor, bool(_IS_TOTAL(row.cells[self._first]))
        if self._ends_at_one_word and not any(row.cells[1:]):
            return True
        if self._has_time(row) or (row.kind(anchor) != TEXT and not self._dated and not is_total):
            return False
        filled = [cell for cell in row.cells if cell]
        if not row.cells[anchor]:
            # The anchor is blank under a merged cell, and beside a longer table.
            is_data = self._has_values(row) and (DATE in row.kinds or "" in self._layout.samples[anchor])
            return after_break or is_total or not is_data
        if after_break or _IS_TOTAL(filled[0]):
            return True
        reads_as_remark = self._dated or len(filled) < self._layout.width or bool(_SENTENCE(filled[0]))
        return reads_as_remark and not self._has_values(row)

    def _starts_another_table(self, row: Row, after_break: bool) -> bool:
        if self._has_values(row) or TEXT not in row.kinds or not (self._dated or row.kind(self._anchor) == TEXT):
            return False
        return after_break or (self._layout.width > 1 and names_time(row.cells[self._anchor]) and all(row.cells))


def _totals(labels: Shapes) -> Mask:
    """The rows that may sum up the others. A label that recurs names a series, as Max or Total Energies may."""
    totals = labels.where(_TOTAL)
    if np.count_nonzero(totals) > 1:
        totals[totals] = labels.text.filter(totals).is_unique().to_numpy()
    return totals


def _in_full(block: Block, odd: Mask, width: int) -> tuple[Mask, pl.DataFrame]:
    """Which rows of a block are blank, and all the cells of its other odd rows."""
    positions = np.flatnonzero(odd)
    cells = pl.DataFrame({str(at): as_text(block.column(at, rows=positions)) for at in range(width)})
    empty = cells.select(pl.concat_str(pl.all(), ignore_nulls=True).str.strip_chars() == "").to_series()
    blank = np.zeros(len(odd), bool)
    blank[positions] = empty.to_numpy()
    return blank, cells.filter(~empty)


def _ending(row: Row, number: int, more: bool) -> Note:
    start = quoted(next(cell for cell in row.cells if cell), 40)
    if more:
        return Note("second_table", f"From row {number}, {start}, the file was taken for another table and left out.")
    return Note("footer_skipped", f"From row {number}, {start}, the file was taken for a footer and left out.")
