"""What must be settled before calamine is given a workbook.

calamine lays a sheet out as a full rectangle, so one stray cell in XFD1 can cost gigabytes. It copies a shared string
into each cell that uses it. And it gives a formula's saved result, which may be only a placeholder.
"""

import io
import re
import zipfile
import zlib
from string import ascii_uppercase, digits

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint, reserve
from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, Unsupported
from service.settings import Limits
from service.tables.structure.cells import UNCALCULATED
from service.tables.times.stamps import Integers

_PREFIX = r"(?:[^\s<>:/]+:)?"
_OPEN_CELL = rf"""<{_PREFIX}c(?:\s(?:[^<>"'/]|"[^"<]*"|'[^'<]*')*)?>"""
_CELL = rf"(?s){_OPEN_CELL}.*?</{_PREFIX}c\s*>"
_REFERENCE = r"""^[^>]*\sr\s*=\s*["'](?P<column>[A-Za-z]+)(?P<row>[0-9]+)"""
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([1-9][0-9]{0,6})"').search
_FORMULA = rf"<{_PREFIX}f[\s>/]"
_WITHOUT_RESULT = r"(?:f>|[<:]f\s[^>]*/>)\s*(?:</|<(?:\w+:)?v\s*(?:/>|></))"
_RESULT = rf"<{_PREFIX}v(?:\s[^>]*)?>([^<]+)<"
_SHARED = r"""^[^>]*\st\s*=\s*["']s["']"""
# A writer that does not calculate asks the spreadsheet to, or says nothing of calculation.
_CALCULATED = re.compile(rb"""calcPr\b(?![^>]*fullCalcOnLoad=["'](?:1|true))""").search
# A sheet's rectangle may have this many cells for each filled one, and some more.
_SPANNED_A_CELL, _FREE_CELLS = 8, 800_000
_CORNER = "H", "99999"  # of a sheet that has that many
_USUAL_CELL = len('<c r="B12"><v>123.4</v></c>')
# Memory for each byte of XML, through its copies and its cells; and for each cell of a rectangle.
_BYTES_A_BYTE, _BYTES_A_CELL = 12, 32
# A cell beyond this many empty columns or rows is not part of the table.
_WIDEST_GAP = 200


def damaged() -> Unreadable:
    return Unreadable("unreadable_workbook", "The workbook is damaged or encrypted. Save it again, or send it as CSV.")


def _inflated(data: bytes, limits: Limits) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
                raise Unsupported("unsupported_file", "This zip archive is not an xlsx workbook. Send the file in it.")
            size = sum(member.file_size for member in members)
            limits.require("max_body_bytes", size, "bytes in the inflated workbook")
            reserve(_BYTES_A_BYTE * size + _BYTES_A_CELL * _FREE_CELLS)
            parts = {}
            for member in members:
                checkpoint()
                with archive.open(member) as part:
                    # One byte past the declared size fails the checksum of a part that understates it.
                    parts[member.filename] = part.read(member.file_size + 1)
            return parts
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise damaged() from error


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
    allowed = _SPANNED_A_CELL * len(cells) + _FREE_CELLS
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
    formula, result = cell.str.contains(_FORMULA), cell.str.extract(_RESULT)
    absent = result.is_null() & ~cell.str.contains(r"""^[^>]*\st=["'](?:str|inlineStr)""")  # text may be empty
    placeholders = (~formula | (result.fill_null("0") == "0")).all().over(cell.str.extract(_REFERENCE))
    return frame.select(formula & (absent if calculated else absent | placeholders)).to_series()


def _beyond(last: str, alphabet: str) -> str:
    """The pattern of columns' letters or rows' digits that are longer than `last`, or as long and start later."""
    longer, later = f"[{alphabet}]{{{len(last) + 1}}}", alphabet.partition(last[0])[2]
    return f"{longer}|[{later}][{alphabet}]{{{len(last) - 1}}}" if later else longer


def _is_plain(part: bytes, xml: pl.Series, calculated: bool) -> bool:
    """Whether one quick search shows no doubtful formula, and no cell far outside the size that the sheet claims."""
    claimed = _DIMENSION(part, 0, 2000)
    column, row = (claimed[1].decode(), claimed[2].decode()) if claimed else _CORNER
    # The search lets through up to twice the height and twice the width.
    if claimed and 4 * _column_number(column) * int(row) > _SPANNED_A_CELL * len(part) // _USUAL_CELL + _FREE_CELLS:
        return False
    outside = f"[^A-Z]|{_beyond(column, ascii_uppercase)}|[A-Z]+(?:[^A-Z0-9]|{_beyond(row, digits)})"
    misplaced = rf'[<:]c(?:>|\s(?:[^r]|r[^=]|r=[^"]|r="(?:{outside})))'
    return not xml.str.contains(f"{misplaced}|{_WITHOUT_RESULT if calculated else _FORMULA}").item()


def _mended(part: bytes, calculated: bool) -> tuple[bytes, tuple[Note, ...]]:
    """A sheet without its stray cells, and with a mark in place of each formula that has no result."""
    xml = pl.Series([part]).cast(pl.String)
    if _is_plain(part, xml, calculated):
        return part, ()
    cells = xml.str.extract_all(_CELL).explode().drop_nulls()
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
    between = xml.str.replace_all(_CELL, "\0").str.split("\0").explode()
    mended = between + marks.zip_with(marked, cells).set(strays, "").extend_constant("", 1)
    message = f"Cells far from any table were left out: {strays.sum()}."
    return mended.str.join().cast(pl.Binary).item(), (Note("stray_cells", message),) if strays.any() else ()


def _require_short_strings(strings: bytes, sheets: list[bytes], filled: int, limits: Limits) -> None:
    if len(strings) * filled <= limits.max_body_bytes:
        return
    lengths = pl.Series([strings]).cast(pl.String).str.extract_all(r"(?s)si(?:/>|>.*?si>)").explode().str.len_bytes()
    if int(lengths.fill_null(0).to_numpy().max()) * filled <= limits.max_body_bytes:
        return
    cells = pl.Series(sheets).cast(pl.String).str.extract_all(_CELL).explode()
    used = cells.filter(cells.str.contains(_SHARED)).str.extract(_RESULT).str.strip_chars().cast(pl.Int64)
    limits.require(
        "max_body_bytes", int(lengths.gather(used).cast(pl.Int64).sum()), "bytes of text in the workbook's cells"
    )


def guarded(data: bytes, limits: Limits) -> tuple[bytes, tuple[Note, ...]]:
    """A workbook that calamine reads in memory proportionate to its filled cells, or a refusal."""
    parts = _inflated(data, limits)
    by_name = {name.lower(): part for name, part in parts.items()}
    sheets = {name: part for name, part in parts.items() if b"sheetData" in part}
    filled = sum(map(len, sheets.values())) // len("<c><v>1</v></c>")  # at most
    if filled > limits.max_spreadsheet_cells:
        filled = sum(part.count(b"c>") for part in sheets.values())
    limits.require("max_spreadsheet_cells", filled, "filled cells in the workbook")
    if strings := by_name.get("xl/sharedstrings.xml"):
        _require_short_strings(strings, list(sheets.values()), filled, limits)
    calculated = bool(_CALCULATED(by_name["xl/workbook.xml"]))
    notes: tuple[Note, ...] = ()
    for name, part in sheets.items():
        checkpoint()
        parts[name], more = _mended(part, calculated)
        notes = notes or more
    # Stored, not deflated: calamine then reads just the bytes that were checked, and need not inflate them again.
    repacked = io.BytesIO()
    with zipfile.ZipFile(repacked, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return repacked.getvalue(), notes
