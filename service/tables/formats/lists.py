"""A list of numbers as people paste it: on one line, or wrapped over several."""

import re
from functools import partial
from itertools import pairwise
from statistics import mode

from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import NO_DELIMITER, tab_separated, text_blocks
from service.tables.structure.cells import EMPTY, MARK, NUMBER, TEXT, is_plain_number, kind_of, kinds_of, year_in
from service.tables.structure.layout import Layout
from service.tables.structure.rows import DataRows
from service.tables.structure.runs import CONVINCING
from service.tables.table import Table

NO_TABLE = "No rows of numbers were found. Send a table with a column of numbers, or JSON with a series."
_HEAD = 1 << 12
_JUDGED_CELLS = 100
# Lines that end unevenly further down than this are a damaged table, not pasted text.
_LONGEST_WRAPPED = 1 << 18
_VALUE_KINDS = (NUMBER, MARK, EMPTY)
_LEADING_NUMBERS = re.compile(rb"\s*(?:\[1\] +)?[-+.]*[0-9][-+0-9.eE]*[,; \t]+[-+.0-9N]").match
_LITERAL = re.compile(rb"\s*(?:c\(([^()]+)\)|array\(\[([^][]+)\]\))\s*").fullmatch
# R starts each line of a vector with the position of its first value.
_R_POSITION = re.compile(rb"^ *\[[0-9]+\] ", re.MULTILINE)


def unwrapped(data: bytes) -> bytes:
    """The numbers inside R's c(…) or NumPy's array([…]) on one line; other text as it is."""
    found = _LITERAL(data) if len(data) <= _LONGEST_WRAPPED else None
    return b" ".join((found[1] or found[2]).split()) if found else data


def _separator(head: bytes) -> bytes:
    """Rarer characters first, since commas and spaces are also found inside numbers."""
    for separator in (b"\t", b";", b"|", b", "):
        if separator in head:
            return separator
    return b" " if re.search(rb"[^,\s] +[^,\s]", head) else b","


def _one_a_line(line: bytes, separator: bytes) -> bytes:
    if separator == b" ":
        return tab_separated(line).replace(b"\t", b"\n")
    return line.replace(separator, b"\n")


def _cells(lines: bytes) -> list[str]:
    return [cell.strip().strip('"') for cell in lines.decode(errors="replace").split("\n")]


def _table(lines: bytes, note: Note, limits: Limits, name: str = "") -> Table:
    limits.require("max_values", count_lines(lines), "values")
    sample = _cells(lines[:_HEAD])[:CONVINCING]
    layout = Layout(start=0, anchor=0, kinds=[NUMBER], samples=[sample], headers=[[name]])
    table = DataRows(partial(text_blocks, lines, 0, NO_DELIMITER, 1), layout, limits, NO_DELIMITER).table()
    table.notes += (note,)
    return table


def read_one_line(data: bytes, limits: Limits) -> Table:
    """Numbers on one line, after their name if they have one."""
    line = _R_POSITION.sub(b"", data.strip(b" \r\n"), 1)
    separator = _separator(line[:_HEAD])
    lines = _one_a_line(line, separator)
    if separator == b", " and TEXT in kinds_of(_cells(lines[:_HEAD])[:_JUDGED_CELLS]):  # spaces may divide it too
        lines = _one_a_line(lines, b" ")
    name, *cells = _cells(lines[:_HEAD])[:_JUDGED_CELLS]
    # A row copied from a spreadsheet may start with its label.
    if separator == b"\t" and kind_of(name) == TEXT and len(cells) > 1:
        lines = lines.partition(b"\n")[2]
    else:
        name, cells = "", [name, *cells]
    wrong = next((cell for cell in cells if kind_of(cell) not in _VALUE_KINDS), None)
    if wrong is not None or len(cells) < 2:
        if data.endswith(b"\n") and kind_of(cells[0]) == TEXT:
            raise Unanswerable("no_values", NO_TABLE)
        raise Unreadable(
            "newlines_stripped",
            f"The body is one line, and {quoted(wrong or cells[0], 30)} is not a list of numbers.",
        )
    message = "The body is one line, and was read as a list of numbers."
    return _table(lines, Note("one_line", message), limits, name)


def _lie_apart(left: list[float], right: list[float]) -> bool:
    """Whether neighbouring columns differ in size as the neighbours in a list do not. Few rows may, a little."""
    gap = max(min(left) - max(right), min(right) - max(left))
    spread = max(max(left) - min(left), max(right) - min(right))
    return len(left) > 2 and gap > (spread if len(left) < CONVINCING else 0)


def _are_one_sequence(rows: list[list[str]]) -> bool:
    """Whether rows of numbers lack what a table would have: a column that counts, or columns of different sizes."""
    usual = mode(map(len, rows))
    cells = zip(*(row[:3] for row in rows if len(row) == usual), strict=True)
    pointed = ([cell.replace(",", ".") for cell in column] for column in cells)
    columns = [[float(cell) for cell in column if is_plain_number(cell)] for column in pointed]
    steps = {after - before for before, after in pairwise(columns[0])}
    counts = steps == {1} and (len(columns[0]) > 2 or year_in(rows[0][0]) is not None)
    return not counts and not any(_lie_apart(left, right) for left, right in pairwise(filter(None, columns)))


def read_wrapped(data: bytes, limits: Limits) -> Table | None:
    """Numbers that run on from line to line, as a separator at each end or a short last line shows; else None."""
    if len(data) > _LONGEST_WRAPPED or not _LEADING_NUMBERS(data):
        return None
    text, from_r = _R_POSITION.subn(b"", data.strip())
    separator = _separator(text[:_HEAD])
    lines = [line.strip() for line in text.split(b"\n") if line.strip()]
    mark = separator.strip()
    dangling = bool(mark) and all(line.endswith(mark) for line in lines[:-1]) and not lines[-1].endswith(mark)
    lines = [_one_a_line(line.removesuffix(mark), separator) for line in lines]
    widths = [line.count(b"\n") + 1 for line in lines]
    # Tabs come from spreadsheets, and two commas or fewer may be a number's own.
    uneven = len(set(widths)) > 1 and min(widths[:-1]) > 2 and separator != b"\t"
    if not (from_r or dangling or uneven):
        return None
    rows = [_cells(line) for line in lines[:_JUDGED_CELLS]]
    numbers = all(kind_of(cell) in (NUMBER, MARK) for row in rows for cell in row[:_JUDGED_CELLS])
    if not (numbers and (from_r or _are_one_sequence(rows))):
        return None
    note = Note("wrapped_list", "The lines were read as one list of numbers. If they are a table, add a header.")
    return _table(b"\n".join(lines), note, limits)
