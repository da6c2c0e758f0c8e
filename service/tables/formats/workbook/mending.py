"""The cells of a sheet's XML that calamine must not be given as they are.

It lays a sheet out as a full rectangle, so one stray cell in XFD1 can cost gigabytes. And it gives a formula's saved
result, which may be only a placeholder.
"""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import kernel
from service.domain.numerics.packs import uncounted
from service.domain.results import Note
from service.errors import Unanswerable
from service.tables.structure.cells import UNCALCULATED
from service.tables.times.stamps import BYTES, Bytes, Integers

_PREFIX = r"(?:[^\s<>:/]+:)?"
_OPEN_CELL = rf"""<{_PREFIX}c(?:\s(?:[^<>"'/]|"[^"<]*"|'[^'<]*')*)?>"""
CELL = rf"(?s){_OPEN_CELL}.*?</{_PREFIX}c\s*>"
_REFERENCE = r"""^[^>]*\sr\s*=\s*["'](?P<column>[A-Za-z]+)(?P<row>[0-9]+)"""
_FORMULA = rf"<{_PREFIX}f[\s>/]"
_WITHOUT_RESULT = r"(?:f>|[<:]f\s[^>]*/>)\s*(?:</|<(?:\w+:)?v\s*(?:/>|></))"
RESULT = rf"<{_PREFIX}v(?:\s[^>]*)?>([^<]+)<"
# A sheet's rectangle may have this many cells for each filled one, and some more.
_SPANNED_A_CELL, FREE_CELLS = 8, 800_000
# A cell beyond this many empty columns or rows is not part of the table.
_WIDEST_GAP = 200

_SPACE, _QUOTE, _SLASH, _ZERO, _NINE, _COLON, _OPEN, _EQUALS, _CLOSE, _A, _Z, _C, _F, _R = b' "/09:<=>AZcfr'
_LONGEST_PLACE = len(' r="XFD1048576"')


@uncounted
def _place(xml: Bytes, at: int) -> tuple[int, int]:
    """The row and column in ` r="B12"`; zeros where the bytes at a position are anything else."""
    row = column = 0
    stop = at + _LONGEST_PLACE - 1
    if stop >= len(xml) or xml[at + 1] != _R or xml[at + 2] != _EQUALS or xml[at + 3] != _QUOTE:
        return 0, 0
    at += 4
    while at < stop and _A <= xml[at] <= _Z:
        column, at = 26 * column + xml[at] - _A + 1, at + 1
    while at < stop and _ZERO <= xml[at] <= _NINE:
        row, at = 10 * row + xml[at] - _ZERO, at + 1
    return (row, column) if xml[at] == _QUOTE else (0, 0)


@kernel(BYTES)
def _survey(xml: Bytes) -> tuple[int, int, int, bool]:
    """The last row and column, how many cells are filled, and whether one has a formula.

    The row is -1 if a cell does not give its place first and in the usual way, as in `<c r="B12"`.
    A search by pattern takes four times as long.
    """
    height = width = filled = 0
    has_formula = False
    for at in range(1, len(xml) - 1):
        letter = xml[np.uint64(at)]  # an unsigned index is not tested for wrapping
        if letter != _C and letter != _F:
            continue
        before, after = xml[at - 1], xml[at + 1]
        opens = (before == _OPEN or before == _COLON) and (after <= _SPACE or after == _CLOSE or after == _SLASH)
        if letter == _F:
            has_formula = has_formula or opens
        elif before == _SLASH and after == _CLOSE:
            filled += 1
        elif opens:
            row, column = _place(xml, at + 1)
            if after > _SPACE or not (row and column):
                return -1, 0, 0, True
            height, width = max(height, row), max(width, column)
    return height, width, filled, has_formula


def _most_spanned(filled: int) -> int:
    return _SPANNED_A_CELL * filled + FREE_CELLS


def _places(xml: pl.Series, cells: pl.Series) -> tuple[Integers, Integers]:
    """The row and column of each cell. One that does not give its place is put as far off as it could be."""
    places = cells.str.extract_groups(_REFERENCE).struct.unnest()
    letters = places["column"].fill_null("A").str.to_uppercase()
    numbers = {name: _column_number(name) for name in letters.unique()}
    columns = letters.replace_strict(numbers, return_dtype=pl.Int64).to_numpy()
    rows = places["row"].str.head(9).cast(pl.Int64).fill_null(1).to_numpy()
    if not (unplaced := places["row"].is_null().to_numpy()).any():
        return rows, columns
    lines = xml.str.split("row>").explode()
    numbered = lines.str.extract(r"""row\s[^>]*?\br\s*=\s*["']([0-9]{1,9})""").cast(pl.Int64).fill_null(0).to_numpy()
    last_row = max(rows.max(), numbered.max()) + len(lines)
    last_column = columns.max() + lines.str.count_matches(r"[<:]c[\s>/]").to_numpy().max()
    return np.where(unplaced, last_row, rows), np.where(unplaced, last_column, columns)


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:5]:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _end_of_table(positions: Integers) -> int:
    """The last row or column before the first wide gap that follows the middle cell."""
    taken = np.unique(positions[positions >= np.median(positions)])
    gaps = np.flatnonzero(np.diff(taken) > _WIDEST_GAP)
    return int(taken[gaps[0] if len(gaps) else -1])


def _strays(xml: pl.Series, cells: pl.Series) -> pl.Series:
    """The cells to leave out, so that the rectangle is in proportion to the others."""
    rows, columns = _places(xml, cells)
    allowed = _most_spanned(len(cells))
    if rows.max() * columns.max() <= allowed:
        return pl.Series(np.zeros(len(cells), bool))
    height, width = _end_of_table(rows), _end_of_table(columns)
    if height * width > allowed:
        detail = f"A sheet's {len(cells):,} cells are scattered over {height:,} rows and {width:,} columns. "
        raise Unanswerable("sparse_sheet", detail + "Delete those far from the table, or move the table to A1.")
    return pl.Series((rows > height) | (columns > width))


def _uncalculated(cells: pl.Series, calculated: bool) -> pl.Series:
    """Formulas with no result, and columns of formulas that all give 0 in a workbook that was never calculated."""
    frame = pl.DataFrame({"cell": cells})
    cell = pl.col("cell")
    formula, result = cell.str.contains(_FORMULA), cell.str.extract(RESULT)
    absent = result.is_null() & ~cell.str.contains(r"""^[^>]*\st=["'](?:str|inlineStr)""")  # text may be empty
    placeholders = (~formula | (result.fill_null("0") == "0")).all().over(cell.str.extract(_REFERENCE))
    return frame.select(formula & (absent if calculated else absent | placeholders)).to_series()


def _text(part: bytes) -> pl.Series:
    return pl.Series([part]).cast(pl.String)


def _is_sound(part: bytes, calculated: bool) -> bool:
    """Whether a quick look shows that no cell is far from the others, and no formula is in doubt."""
    height, width, filled, has_formula = _survey(np.frombuffer(part, np.uint8))
    if height < 0 or height * width > _most_spanned(filled):
        return False
    return not has_formula or (calculated and not _text(part).str.contains(_WITHOUT_RESULT).item())


def mended(part: bytes, calculated: bool) -> tuple[bytes, tuple[Note, ...]]:
    """A sheet without its stray cells, and with a mark in place of each formula that has no result."""
    if _is_sound(part, calculated):
        return part, ()
    xml = _text(part)
    cells = xml.str.extract_all(CELL).explode().drop_nulls()
    if not len(cells):
        return part, ()
    checkpoint()
    strays = _strays(xml, cells)
    marked = _uncalculated(cells, calculated) if xml.str.contains(_FORMULA).item() else strays & False
    if not (strays.any() or marked.any()):
        return part, ()
    mark = f'<c ${{1}} t="inlineStr"><is><t>{UNCALCULATED}</t></is></c>'
    marks = cells.str.replace(r"""(?s)^(?:[^>]*\s(r\s*=\s*["']\w+["']))?.*""", mark)
    checkpoint()
    between = xml.str.replace_all(CELL, "\0").str.split("\0").explode()
    pieces = between + marks.zip_with(marked, cells).set(strays, "").extend_constant("", 1)
    message = f"Cells far from any table were left out: {strays.sum()}."
    return pieces.str.join().cast(pl.Binary).item(), (Note("stray_cells", message),) if strays.any() else ()
