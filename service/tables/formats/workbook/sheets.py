"""An xlsx workbook, read by calamine: the sheet that has the table."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import partial
from types import NoneType
from typing import Any

import numpy as np
import orjson
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.formats.cell_rows import CellRows
from service.tables.formats.workbook.guard import damaged, guarded
from service.tables.names import Names
from service.tables.structure.runs import CONVINCING
from service.tables.table import Column, Table, cell_text, column_of
from service.tables.times import stamps

_MOST_SHEETS = 50
# A clock past 24 hours, in a format made for less, comes as a day counted from here.
_DAY_ZERO = datetime(1899, 12, 31)
_LONGEST_CLOCK = timedelta(days=31)
_ITEMS_TO_CELLS = bytes.maketrans(b",]", bytes([stamps.END, stamps.END])), b'["'


def _clock(elapsed: timedelta) -> str:
    """As a spreadsheet shows a duration: 36:30:00."""
    minutes, seconds = divmod(round(abs(elapsed.total_seconds()), 3), 60)
    sign = "-" if elapsed < timedelta(0) else ""
    return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (CalamineError, OverflowError, ValueError) as error:  # the last two are from dates out of Python's range
        raise damaged() from error


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[Any]]:
    """From row 1, and from the first column that has a cell."""
    if sheet.start is not None:
        with _refusing_damage():
            yield from sheet.iter_rows(preserve_errors=True, empty_as_none=True)


class _Sheet(CellRows):
    """Knows the values that only a spreadsheet has: dates, durations and errors."""

    def _text(self, value: object) -> str:
        if isinstance(value, CellError):
            return value.value
        if isinstance(value, datetime) and timedelta(0) < value - _DAY_ZERO < _LONGEST_CLOCK and value.time() != time():
            return _clock(value - _DAY_ZERO)
        return _clock(value) if isinstance(value, timedelta) else cell_text(value)

    def _column(self, values: Sequence[object]) -> Column:
        types = set(map(type, values))
        if types <= {float, int, str, NoneType}:
            return column_of(values, types)
        if types <= {date, datetime, NoneType}:
            return _dates(values)
        if time in types:
            values = [_as_elapsed(value) for value in values]
        return column_of([self._text(value) for value in values])


def _dates(values: Sequence[object]) -> Column:
    """orjson spells a column of dates several times faster than NumPy or polars takes them."""
    spelled = orjson.dumps(values)
    times = stamps.parse_joined(np.frombuffer(spelled.translate(*_ITEMS_TO_CELLS), np.uint8), len(values))
    return pl.Series(values=orjson.loads(spelled), dtype=pl.String) if times is None else times


def _as_elapsed(value: object) -> object:
    """Among clocks, a date in January 1900 is one of 24 hours or more."""
    if not isinstance(value, date):
        return value
    elapsed = (value if isinstance(value, datetime) else datetime.combine(value, time())) - _DAY_ZERO
    return elapsed if elapsed < _LONGEST_CLOCK else value


class _Book:
    def __init__(self, data: bytes, limits: Limits) -> None:
        data, self._notes = guarded(data, limits)
        self._limits = limits
        with _refusing_damage():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self.names = self._book.sheet_names
        self._hidden = {sheet.name for sheet in self._book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
        self._searched = sorted(self.names, key=self._hidden.__contains__)[:_MOST_SHEETS]

    def sheet(self, name: str) -> _Sheet:
        checkpoint()
        with _refusing_damage():
            cells = self._book.get_sheet_by_name(name, load_merged_cells=False)
        return _Sheet(partial(_rows, cells), self._limits, margin=cells.start[1] if cells.start else 0)

    def table(self, sheet: _Sheet, chosen: str | None = None) -> Table:
        """`chosen` is the sheet's name, if the request did not give it."""
        table = sheet.table()
        table.is_workbook = True
        table.notes += self._notes
        if chosen is not None and len(self.names) > 1:
            others = listed((name for name in self.names if name != chosen), 5)
            table.notes += (Note("sheet", f"The sheet {quoted(chosen)} was read. Name another with sheet: {others}."),)
            table.other_sheets = partial(self._others, chosen)
        return table

    def _others(self, chosen: str) -> Iterator[Table]:
        for name in self._searched:
            if name != chosen and name not in self._hidden and (sheet := self.sheet(name)).run.members:
                yield self.table(sheet, name)

    def best_table(self) -> Table:
        """That of the first sheet with convincing series, or else the nearest to it. Hidden sheets come last."""
        best, merit = None, (False, -1)
        for name in self._searched:
            if name in self._hidden and merit[0]:
                break
            sheet = self.sheet(name)
            if (its_merit := (sheet.run.holds_series, sheet.run.strength)) > merit:
                best, merit = (sheet, name), its_merit
            if merit == (True, CONVINCING):
                break
        if best is None:
            raise damaged()
        return self.table(*best)


def read_workbook(data: bytes, limits: Limits, sheet: str | None) -> Table:
    book = _Book(data, limits)
    if sheet is None:
        return book.best_table()
    index = Names(book.names, ((str(at + 1), at) for at in range(len(book.names)))).find(sheet)
    if index is None:
        detail = f"No sheet is named {quoted(sheet)}. Use one of {listed(book.names)}."
        raise Unanswerable("unknown_sheet", detail, "/sheet")
    return book.table(book.sheet(book.names[index]))
