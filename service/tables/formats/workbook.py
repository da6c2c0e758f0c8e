"""An xlsx workbook: the sheet that has the table.

calamine is fast, but lays a sheet out as a full rectangle, so one stray cell in XFD1 can cost gigabytes. The sheets'
XML is therefore measured first, and a workbook that is mostly empty space is streamed by openpyxl instead.
"""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numba
import numpy as np
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import kernel
from service.domain.results import Note
from service.errors import Refusal, Unanswerable, Unreadable, Unsupported, listed, quoted
from service.settings import Limits
from service.tables.structure.layout import CONVINCING, Run, find_run, lay_out
from service.tables.structure.rows import Block, DataRows
from service.tables.table import Column, Names, Table, cell_text, column_of
from service.tables.times.stamps import BYTES, Bytes, Integers

SheetRows = Iterator[Sequence[Any]]

_HEAD_ROWS = 500
_BLOCK_CELLS = 100_000
_MOST_SHEETS = 50
_FILLED, _LAST_ROW, _LAST_COLUMN, _LONGEST_TEXT, _PROMISED = range(5)
_SPACE, _QUOTE, _APOSTROPHE, _SLASH, _ZERO, _NINE, _COLON, _OPEN, _EQUALS, _CLOSE = b" \"'/09:<=>"
_A, _C, _I, _R, _S, _T, _V, _W, _Z = b"acirstvwz"


@kernel(BYTES, numba.int64[::1])
def _measure(xml: Bytes, sizes: Integers) -> None:
    """Bound from above what calamine would allocate for one XML part, whatever its prefixes and quoting."""
    row = column = text_start = 0
    for at in range(4, len(xml) - 4):
        byte, before = xml[at], xml[at - 1]
        ends_name = xml[at + 1] <= _SPACE or xml[at + 1] == _CLOSE or xml[at + 1] == _SLASH
        if ends_name and (before == _OPEN or before == _COLON) and byte == _C:
            column += 1
        elif ends_name and byte == _W and xml[at - 2] == _R and (xml[at - 3] == _OPEN or xml[at - 3] == _COLON):
            row, column = row + 1, 0
        elif ends_name and byte == _I and before == _S:
            sizes[_LONGEST_TEXT] = max(sizes[_LONGEST_TEXT], at - text_start if text_start else 0)
            text_start = at
        elif ends_name and (before == _OPEN or before == _COLON) and (byte == _V or byte == _T):
            sizes[_FILLED] += 1
            sizes[_LAST_ROW], sizes[_LAST_COLUMN] = max(sizes[_LAST_ROW], row), max(sizes[_LAST_COLUMN], column)
        elif xml[at + 1] == _EQUALS or xml[at + 1] <= _SPACE:
            is_reference = byte == _R and (before <= _SPACE or before == _QUOTE or before == _APOSTROPHE)
            is_count = byte == _T and xml[at - 4] == _C - _SPACE
            if not (is_reference or is_count):
                continue
            cursor, letters, digits = at + 1, 0, 0
            while cursor < len(xml) and (xml[cursor] <= _SPACE or xml[cursor] == _EQUALS):
                cursor += 1
            if cursor == len(xml) or (xml[cursor] != _QUOTE and xml[cursor] != _APOSTROPHE):
                continue
            for character in xml[cursor + 1 : cursor + 40]:
                if _ZERO <= character <= _NINE:
                    digits = min(digits * 10 + character - _ZERO, 2**31)
                elif _A <= character | _SPACE <= _Z:
                    letters = min(letters * 26 + (character | _SPACE) - _A + 1, 2**31)
                elif character == xml[cursor]:
                    break
            else:
                digits = 2**31
            if is_count:
                sizes[_PROMISED] = max(sizes[_PROMISED], digits)
            else:
                row, column = digits, letters


def _is_dense(data: bytes, limits: Limits) -> bool:
    """Check the limits, and say whether full rectangles would be in proportion to the filled cells."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower() == "xl/workbook.xml" for part in parts):
            raise Unsupported("unsupported_file", "This zip archive is not an xlsx workbook. Send a CSV or xlsx file.")
        limits.require("max_body_bytes", sum(part.file_size for part in parts), "bytes in the inflated workbook")
        filled = longest = 0
        dense = True
        for part in parts:
            checkpoint()
            sizes = np.zeros(5, np.int64)
            with archive.open(part) as member:
                # One byte past the declared size fails the checksum of a part that understates it.
                _measure(np.frombuffer(member.read(part.file_size + 1), np.uint8), sizes)
            cells, rows, columns, text, promised = sizes.tolist()
            filled, longest = filled + (cells if rows else 0), max(longest, text)
            limits.require("max_spreadsheet_cells", filled, "filled cells in the workbook")
            dense &= rows * columns <= 4 * cells + 250_000 and promised <= part.file_size
    # calamine copies a shared string into every cell that uses it.
    return dense and longest * filled <= max(200 * filled, limits.max_body_bytes)


class _Book(NamedTuple):
    sheets: list[str]
    hidden: set[str]
    open: Callable[[str], Callable[[], SheetRows]]


def _with_calamine(data: bytes) -> _Book:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def open_sheet(name: str) -> Callable[[], SheetRows]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return lambda: sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.height else iter(())

    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    return _Book(book.sheet_names, hidden, open_sheet)


def _with_openpyxl(data: bytes) -> _Book:
    # Slow to import, and rarely needed.
    import openpyxl  # type: ignore[import-untyped]

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)

    def rows(name: str, width: int | None = None) -> SheetRows:
        sheet: Any = book[name]
        sheet.reset_dimensions()
        return islice(sheet.iter_rows(max_col=width, values_only=True), 1 << 20)

    hidden = {sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"}
    return _Book([sheet.title for sheet in book.worksheets], hidden, lambda name: partial(rows, name))


def _guarded(rows: SheetRows) -> SheetRows:
    """Both libraries read lazily, and raise whatever a damaged part leads to."""
    try:
        yield from rows
    except Exception as error:
        raise _damaged() from error


def _damaged() -> Unreadable:
    return Unreadable("unreadable_workbook", "The workbook is damaged or encrypted. Save it again, or send it as CSV.")


def _without_strays(row: Sequence[Any]) -> list[str]:
    """The cells of a row as text, up to a long stretch of empty ones."""
    cells: list[str] = []
    empty = 0
    for value in row:
        empty = empty + 1 if value is None or value == "" else 0
        if empty > 200:
            break
        cells.append(cell_text(value))
    return cells[: len(cells) - min(empty, 200)]


def _columns(columns: list[tuple[Any, ...]], height: int, indexes: Sequence[int]) -> list[Column]:
    def cells(index: int) -> Sequence[object]:
        return columns[index] if index < len(columns) else [None] * height

    return [column_of(cells(index)) for index in indexes]


def row_blocks(rows: Callable[[], SheetRows], start: int, width: int, limits: Limits) -> Iterator[Block]:
    """Blocks of rows of Python values."""
    remaining = (row[:width] for row in islice(rows(), start, None))
    size = max(_BLOCK_CELLS // width, 100)
    block, count = list(islice(remaining, size)), 0
    while block:
        following = list(islice(remaining, size))
        if len(following) < size:  # a footer stays in one block with the rows above it
            block, following = block + following, []
        count += len(block)
        limits.require("max_cells", count * width, "cells")
        yield Block(partial(_columns, list(zip_longest(*block)), len(block)), last=not following)
        block = following


def table_of_rows(rows: Callable[[], SheetRows], limits: Limits, run: Run | None = None) -> Table:
    """The table in rows of Python values."""
    run = run or _first_run(rows)
    if not run.members:
        raise Unanswerable("no_values", "No rows of numbers were found. Send a table with a column of numbers.")
    layout = lay_out(run)
    return DataRows(
        partial(row_blocks, rows, layout.start, layout.width, limits), layout, limits, None, layout.start + 1
    ).table()


def _first_run(rows: Callable[[], SheetRows]) -> Run:
    return find_run(map(_without_strays, islice(rows(), _HEAD_ROWS)))


def _best_sheet(book: _Book, names: Sequence[str]) -> tuple[str, Callable[[], SheetRows], Run]:
    """The first sheet with a convincing table, or else the one that comes nearest. Hidden sheets come last."""
    best = None
    for name in names:
        checkpoint()
        if name in book.hidden and best and best[2].strength > 2:
            break
        opened = book.open(name)
        rows = partial(lambda source: _guarded(source()), opened)
        run = _first_run(rows)
        if best is None or run.strength > best[2].strength:
            best = name, rows, run
        if run.strength >= CONVINCING:
            break
    if best is None:
        raise _damaged()
    return best


def read_workbook(data: bytes, limits: Limits, sheet: str | None) -> Table:
    try:
        book = _with_calamine(data) if _is_dense(data, limits) else _with_openpyxl(data)
        names = sorted(book.sheets, key=book.hidden.__contains__)[:_MOST_SHEETS]
        if sheet is not None:
            index = Names(book.sheets, ((str(at + 1), at) for at in range(len(book.sheets)))).find(sheet)
            if index is None:
                raise Unanswerable("unknown_sheet", f"No sheet is named {quoted(sheet)}. Use one of {listed(names)}.")
            names = [book.sheets[index]]
        name, rows, run = _best_sheet(book, names)
    except Refusal:
        raise
    except Exception as error:
        raise _damaged() from error
    table = table_of_rows(rows, limits, run)
    table.is_workbook = True
    if sheet is None and len(book.sheets) > 1:
        others = listed((other for other in book.sheets if other != name), 5)
        table.notes += (Note("sheet", f"The sheet {quoted(name)} was read. Name another with sheet: {others}."),)
    return table
