"""The rows of a table, a block at a time, without blank rows, comments, a footer or a second table.

Only the anchor and the columns asked for are read, until a block has a row whose anchor is not a date or a number.
Which rows are kept never depends on the columns asked for.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, quoted
from service.settings import Limits
from service.tables.structure.cells import DATE, DATE_PATTERN, MISSING_PATTERN, NUMBER, NUMBER_PATTERN, TEXT, names_time
from service.tables.structure.layout import Layout, Row, classified
from service.tables.table import Column, Loaded, Table, as_text, distinct, joined, sample_of, take
from service.tables.times import stamps
from service.tables.times.column import Mask
from service.tables.times.stamps import Integers, Stamps
from service.tables.values.numbers import Locale, decimal_mark, plain_floats

_VALUE = rf"^\s*(?:{NUMBER_PATTERN}|{DATE_PATTERN}|(?i:{MISSING_PATTERN.removeprefix('|')}))\s*$"
_TOTAL = (
    r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|insgesamt|mean|average|avg|median|min|max|count|rows"
    r"|\W?[0-9]+ rows?)\b"
)
_IS_TOTAL = re.compile(_TOTAL).match
_SENTENCE = re.compile(r"[^\W\d]\S*\s+\S|^\(").search
# Past this many bad anchors in a block, the rest stay as they are, to be refused if their column is used.
_MOST_BAD_ROWS = 500
_NOTES = {
    "blank_rows": "Blank rows were skipped: {}.",
    "blank_gaps": "Blank lines in the one column were read as gaps: {}.",
    "repeated_header": "Repeats of the header were skipped: {}.",
}


class Block(NamedTuple):
    """Consecutive rows. `read` gives some columns, which are empty past the end of a row."""

    read: Callable[[Sequence[int]], list[Column]]
    last: bool


class _Sifted(NamedTuple):
    keep: Mask
    ending: Note | None


def compact(column: Column, kind: str) -> Column:
    """A column of plain numbers or ISO times in its small form, and any other as it is."""
    if not isinstance(column, pl.Series) or kind == TEXT:
        return column
    if kind == DATE:
        parsed = stamps.parse(column)
        return parsed if parsed.all_valid else column
    floats = plain_floats(column)
    return column if floats is None else floats


def _is_empty(column: Column) -> Mask:
    if isinstance(column, pl.Series):
        return (column.str.strip_chars() == "").fill_null(True).to_numpy()
    return np.zeros(len(column), bool) if isinstance(column, Stamps) else np.isnan(column)


@dataclass
class DataRows:
    """The rows below a header. `blocks` starts again from the first of them each time it is called."""

    blocks: Callable[[], Iterable[Block]]
    layout: Layout
    limits: Limits
    delimiter: str | None
    first_row: int

    def table(self) -> Table:
        layout = self.layout
        self.limits.require("max_columns", layout.width, "columns")
        header, *others = [(cells + [""] * layout.width)[: layout.width] for cells in layout.headers or [[]]]
        unnamed = frozenset(index for index, name in enumerate(header) if not name)
        notes = []
        if layout.skipped:
            message = f"The data starts at row {self.first_row}. Rows of titles or metadata skipped: {layout.skipped}."
            notes.append(Note("preamble_skipped", message))
        if not layout.headers:
            notes.append(Note("no_header", "The table has no header, so its first row was read as data."))
        elif "".join(header).isdigit() and not unnamed:
            message = "The first row, of whole numbers, was read as the header. If it is data, add a header above it."
            notes.append(Note("header_assumed", message))
        if len(set(header) - {""}) < layout.width - len(unnamed):
            if others:
                header = [f"{name}/{more}" if more else name for name, more in zip(header, others[0], strict=True)]
            notes.append(Note("repeated_names", "Some columns have the same name, and were told apart by a suffix."))
        names = distinct(name or f"column_{index + 1}" for index, name in enumerate(header))
        aliases = [(name, index) for cells in others[:20] for index, name in enumerate(cells) if name]
        aliases += [(name.partition(": ")[2], index) for index, name in enumerate(header) if ": " in name]
        table = Table(names, layout.kinds, layout.samples, self.read, tuple(notes), unnamed, aliases, self.delimiter)
        table.times_in_header = layout.anchor is None and layout.width > 1
        return table

    def _compact_kind(self, index: int, locale: Locale) -> str:
        """`TEXT` where 1.234 could be a whole number, which only the text of the column can settle."""
        kind, sample = self.layout.kinds[index], self.layout.samples[index]
        doubtful = locale.points_may_group and kind != DATE and not any(decimal_mark(cell) == "." for cell in sample)
        return TEXT if doubtful else kind

    def read(self, indexes: Sequence[int], values_per_row: int) -> Loaded:
        layout, anchor = self.layout, self.layout.anchor
        wanted = sorted({*indexes, anchor or 0, *([layout.width] if self.delimiter else [])})
        if self.delimiter == " ":
            wanted = sorted({*wanted, layout.width - 1})
        locale = Locale(layout.samples, self.delimiter)
        kinds = {index: self._compact_kind(index, locale) for index in indexes}
        parts: dict[int, list[Column]] = {index: [] for index in indexes}
        counts: Counter[str] = Counter()
        dropped: list[Integers] = []
        seen = kept = 0
        ending = None
        for block in self.blocks():
            checkpoint()
            columns = dict(zip(wanted, block.read(wanted), strict=True))
            height = len(columns[wanted[0]])
            keep = None
            if anchor is not None:
                raw, small = columns[anchor], compact(columns[anchor], layout.kinds[anchor])
                if (odd := self._odd_rows(block, raw, small)) is not None:
                    keep, ending = self._sift(block, raw, odd, seen, counts)
                    dropped.append(np.flatnonzero(~keep) + seen)
                    columns = {index: take(column, keep) for index, column in columns.items()}
                elif kinds.get(anchor) != TEXT:
                    columns[anchor] = small
            if self.delimiter:
                self._refuse_ragged(columns, block.last, keep, self.first_row + seen)
            seen, kept = seen + height, kept + len(columns[wanted[0]])
            self.limits.require("max_values", kept * values_per_row, "values")
            for index in indexes:
                parts[index].append(compact(columns[index], kinds[index]))
            if ending:
                break
        notes = [Note(code, _NOTES[code].format(count)) for code, count in counts.items() if count]

        def place(position: int) -> str:
            gone = np.concatenate([np.empty(0, np.int64), *dropped])
            return f"row {self.first_row + position + np.searchsorted(gone - np.arange(len(gone)), position, 'right')}"

        whole = {index: joined(parts.pop(index)) for index in indexes}
        return Loaded(whole, place, (*notes, *([ending] if ending else [])))

    def _odd_rows(self, block: Block, anchors: Column, small: Column) -> Mask | None:
        """The rows that may not be data, if there are any."""
        if isinstance(small, Stamps):
            return None
        if isinstance(small, pl.Series):
            odd = ~small.str.contains(_VALUE).fill_null(False).to_numpy()
        else:
            odd = np.isnan(small)
            if odd.any():
                odd = _is_empty(anchors)
        kinds = self.layout.kinds
        if block.last and (isinstance(small, pl.Series) or (kinds[0] == TEXT and DATE not in kinds)):
            odd = odd | as_text(block.read([0])[0]).str.contains(_TOTAL).fill_null(False).to_numpy()
        if block.last and self.delimiter == " " and len(kinds) > 2:
            odd = odd | _is_empty(block.read([1])[0])
        return odd if odd.any() else None

    def _sift(self, block: Block, anchors: Column, odd: Mask, seen: int, counts: Counter[str]) -> _Sifted:
        layout = self.layout
        positions = np.flatnonzero(odd)
        cells = pl.DataFrame({str(i): as_text(c[positions]) for i, c in enumerate(block.read(range(layout.width)))})
        empty = (pl.all().str.strip_chars() == "").fill_null(True)
        blank = np.zeros(len(odd), bool)
        blank[positions] = cells.select(pl.all_horizontal(empty)).to_series().to_numpy()
        good = np.flatnonzero(~odd)
        tail = len(odd) if not block.last else good[-1] + 1 if len(good) else 0
        keep, ending = ~blank, None
        filled = ~blank[positions]
        rows = zip(positions[filled].tolist(), cells.filter(filled).iter_rows(), strict=True)
        after_break, bad = False, 0
        for number, (position, raw) in enumerate(rows):
            if number % 256 == 0:
                checkpoint()
            row = classified([cell or "" for cell in raw])
            after_break = position > 0 and bool(blank[position - 1] or (after_break and not keep[position - 1]))
            verdict = self._judge(row, after_break, at_end=position >= tail)
            if verdict == "header":
                if after_break and not self._goes_on(anchors, good[good.searchsorted(position) :][:1]):
                    verdict = "end"
                after_break = False
            if verdict == "end":
                keep[position:] = False
                ending = self._ending(row, self.first_row + seen + position, more=position < tail)
                break
            keep[position] = verdict == "keep"
            bad += verdict == "keep" and row.kind(layout.anchor or 0) == TEXT
            if bad > _MOST_BAD_ROWS:
                break
            counts["repeated_header"] += verdict == "header"
        if ending or block.last:
            blank[np.flatnonzero(keep)[-1] if keep.any() else 0 :] = False
        # In a single column an empty cell is a blank line, unless the file is double spaced.
        if layout.width == 1 and blank.sum() < 0.7 * keep.sum():
            counts["blank_gaps"] += int(blank.sum())
            return _Sifted(keep | blank, ending)
        counts["blank_rows"] += int(blank.sum())
        return _Sifted(keep, ending)

    @property
    def _is_dated(self) -> bool:
        anchor, header = self.layout.anchor or 0, self.layout.headers[0] if self.layout.headers else []
        return self.layout.kinds[anchor] == DATE or (anchor < len(header) and names_time(header[anchor]))

    def _goes_on(self, anchors: Column, following: Integers) -> bool:
        """Whether the row after a break and a repeated header has a new time, so that it continues the table."""
        anchor = self.layout.anchor or 0
        cells = sample_of(anchors[following])
        return self._is_dated and bool(cells) and cells[0] != self.layout.samples[anchor][0]

    def _judge(self, row: Row, after_break: bool, at_end: bool) -> Literal["keep", "skip", "header", "end"]:
        """What to do with an odd row. One that is kept is refused later, if a column that is asked for needs it."""
        layout, anchor = self.layout, self.layout.anchor or 0
        if not row.kinds:
            return "skip"
        if row.text in layout.above:
            return "header"
        if at_end and self.delimiter == " " and layout.width > 2 and not any(row.cells[1:]):
            return "end"
        has_values = any(kind == NUMBER and usual != TEXT for kind, usual in zip(row.kinds, layout.kinds, strict=True))
        dated = self._is_dated
        if row.kind(anchor) != TEXT and not dated and not (at_end and _IS_TOTAL(row.cells[0])):
            return "keep"
        # The anchor is blank under a merged cell, and beside a longer table.
        if has_values and not row.cells[anchor] and (DATE in row.kinds or "" in layout.samples[anchor]):
            return "end" if at_end and (after_break or _IS_TOTAL(row.cells[0])) else "keep"
        if at_end:
            filled = [cell for cell in row.cells if cell]
            remark = not has_values and (dated or len(filled) < layout.width or bool(_SENTENCE(filled[0])))
            return "end" if after_break or remark or _IS_TOTAL(filled[0]) or not row.cells[anchor] else "keep"
        new_header = layout.width > 1 and names_time(row.cells[anchor]) and all(row.cells)
        return "end" if not has_values and TEXT in row.kinds and (after_break or new_header) else "keep"

    @staticmethod
    def _ending(row: Row, number: int, more: bool) -> Note:
        start = quoted(next(cell for cell in row.cells if cell), 40)
        code, what = ("second_table", "another table") if more else ("footer_skipped", "a footer")
        return Note(code, f"From row {number}, {start}, the file was taken for {what} and left out.")

    def _refuse_ragged(self, columns: dict[int, Column], last: bool, keep: Mask | None, first_row: int) -> None:
        """Refuse a row whose cells may be under the wrong names."""
        width = self.layout.width

        def refusal(position: int, problem: str) -> Unanswerable:
            row = first_row + (position if keep is None else np.flatnonzero(keep)[position])
            return Unanswerable("ragged_row", f"Row {row} does not have the table's {width} cells: {problem}")

        beyond = as_text(columns[width])
        if beyond.null_count() < len(beyond) and len(wrong := beyond.str.contains(r"^\s*-?[0-9]").arg_true()):
            fix = "Name every column, and quote any number that has the delimiter in it."
            raise refusal(wrong[0], f"{quoted(beyond[wrong[0]])} is left over. {fix}")
        if self.delimiter == " " and self.layout.kinds[-1] == NUMBER and self.layout.kinds.count(NUMBER) > 1:
            final = columns[width - 1]
            # The last row of a table of years by months is often unfinished.
            if isinstance(final, pl.Series) and (short := final.is_null()[: -1 if last else None]).any():
                raise refusal(short.arg_true()[0], "spaces do not show which is missing. Write NA in its place.")
