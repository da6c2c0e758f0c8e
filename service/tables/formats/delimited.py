"""Delimited text: which delimiter it has, and where its table is."""

import re
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from service.domain.deadline import checkpoint
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import BLOCK, NO_DELIMITER, split_rows, tab_separated, text_blocks
from service.tables.formats.lists import NO_TABLE, read_one_line, read_wrapped, unwrapped
from service.tables.structure.cells import DATE, NUMBER, TEXT, kind_of
from service.tables.structure.layout import lay_out
from service.tables.structure.rows import ALIGNED, DataRows
from service.tables.structure.runs import CONVINCING, Run, find_run
from service.tables.table import Table
from service.tables.times.patterns import names_time

# Rarer characters come first: a comma is also found inside the numbers of a file that semicolons divide.
_DELIMITERS = "\t;|,"
_FOUND_IN_NUMBERS = (",", ALIGNED)
_HEAD = 1 << 12
_LONGEST_PREAMBLE = BLOCK
_MOST_HEAD_ROWS = 5000
# Text that is laid out for people to read is no longer than this.
_LONGEST_REPORT = 1 << 18
# Of digits in one number, as in 1,000,000,000,000.
_MOST_GROUPS = 6
_DECLARATION = re.compile(rb'"?sep=(.)"?[,;]*\r?\n').match
_TWO_INTEGERS = re.compile(r"-?[0-9]+,[0-9]+").fullmatch
_ONE_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]{3})*(,[0-9]+)?( ?[%€])?").fullmatch
# What follows the comma in a name such as "Umsatz, EUR" or "Menge, in t".
_UNIT = re.compile(r"[A-Z]{3}|in .+|.*[%€$£°/.].*|[kMG]?Wh?|kg|km|mm").fullmatch


class _Found(NamedTuple):
    run: Run
    delimiter: str


def _head(data: bytes, size: int, limits: Limits) -> bytes:
    """Whole lines from the start."""
    end = data.find(b"\n", size) + 1 or len(data)
    if end > limits.max_columns:
        start = data.rfind(b"\n", 0, end - 1) + 1
        for delimiter in _DELIMITERS.encode():
            limits.require("max_columns", data.count(delimiter, start, end), "columns")
    if end > size + 4 * BLOCK:
        raise Unreadable("unreadable_table", "A line is megabytes long. Send a table with a row on each line.")
    return data[:end]


def _run(head: bytes, delimiter: str) -> Run:
    if delimiter == ALIGNED:
        return find_run(
            islice(split_rows(tab_separated(_with_blanks_marked(head)), "\t"), _MOST_HEAD_ROWS), aligned=True
        )
    return find_run(islice(split_rows(head, delimiter), _MOST_HEAD_ROWS))


def _counts_rows(lines: list[str]) -> bool:
    """Whether what comes before the comma of each line goes up or down in equal steps."""
    steps = {float(after.partition(",")[0]) - float(before.partition(",")[0]) for before, after in pairwise(lines)}
    return len(steps) == 1 and steps != {0}


def _is_one_name(header: list[str], whole: Run) -> bool:
    """Whether a header of two cells is a name with a comma in it, above numbers with decimal commas."""
    lines = [row.cells[0] for row in whole.rows]
    if len(header) != 2 or not all(map(_ONE_NUMBER, lines)):
        return False
    # The comma of a name has a space after it; a delimiter would have one in every row or in none.
    if not any(row.cells == [", ".join(header)] for row in whole.seen) or names_time(header[0]):
        return False
    decimals = [line.partition(",")[2] for line in lines]
    fixed = len(set(map(len, decimals))) == 1 and not _counts_rows(lines)
    return fixed or bool(_UNIT(header[1])) or any(not digits or re.match("0[0-9]", digits) for digits in decimals)


def _is_one_column(whole: Run, split: _Found) -> bool:
    """Whether lines that read as one number each, such as 1,5 or 980 MiB, are not two cells."""
    lines = [row.cells[0] for row in whole.rows]
    if whole.strength < split.run.strength or any(kind_of(line) == DATE for line in lines):
        return False
    layout = lay_out(split.run, split.delimiter == ALIGNED)
    if split.delimiter == ALIGNED:
        return layout.kinds.count(NUMBER) < 2 or (bool(layout.skipped) and not layout.headers)
    header = layout.headers[0] if layout.headers else []
    beside_row_names = len(header) == 2 and not header[0] and any(row.cells == header[1:] for row in split.run.seen)
    if len(header) > 1 and not beside_row_names:
        return _is_one_name(header, whole)
    if header or layout.skipped or not all(map(_TWO_INTEGERS, lines)):
        return True
    if any(re.match("-0,|.*,0[0-9]", line) for line in lines):  # no whole number is written so
        return True
    if len(lines) > 5 and _counts_rows(lines):
        return False
    raise Unanswerable(
        "ambiguous_number",
        f"With no header, row {whole.members[0] + 1}, {quoted(lines[0])}, could be two columns or one number with a "
        "decimal comma. Add a header line that names the column or columns.",
    )


def _best_split(head: bytes, delimiters: str) -> _Found:
    """The first delimiter that divides a convincing run, or else the one that divides the longest."""
    best = _Found(Run([], [], 0), NO_DELIMITER)
    for delimiter in delimiters + ALIGNED:
        if delimiter.encode() not in head:
            continue
        run = _run(head, delimiter)
        divided = sum(1 for row in run.rows if len(row.cells) > 1)
        if 2 * divided >= len(run.members) and run.strength > best.run.strength:
            best = _Found(run, delimiter)
            if run.strength >= CONVINCING:
                break
    return best


def _is_surely_divided(split: _Found) -> bool:
    """Whether the delimiter of a convincing run cannot be a part of its numbers, as in 1,5 or 1 200."""
    rows = split.run.rows
    if split.delimiter not in _FOUND_IN_NUMBERS or rows[-1].kinds[0] == DATE or len(rows[-1].kinds) > _MOST_GROUPS:
        return True
    return all(kind_of(split.delimiter.join(row.cells)) == TEXT for row in rows)


def _find(head: bytes, delimiters: str) -> _Found:
    """The table in some lines, which are divided unless each reads better as one cell."""
    split = _best_split(head, delimiters)
    if split.run.strength >= CONVINCING and _is_surely_divided(split):
        return split
    could_be_in_a_number = split.delimiter in _FOUND_IN_NUMBERS
    # A quote ends a cell, not a number's digits.
    if could_be_in_a_number and b'"' + split.delimiter.encode() in head[-200:]:
        return split
    whole = _run(head, NO_DELIMITER)
    if whole.strength > split.run.strength or (could_be_in_a_number and _is_one_column(whole, split)):
        return _Found(whole, NO_DELIMITER)
    return split


def _search(data: bytes, limits: Limits) -> _Found:
    """The table in the first lines, or in more of them if it is not there."""
    declared = _DECLARATION(data)
    delimiters = declared[1].decode() if declared and declared[1] in b"\t;|,:~^" else _DELIMITERS
    size = _HEAD
    while True:
        head = _head(data, size, limits)
        found = _find(head, delimiters)
        if found.run.strength >= CONVINCING or len(head) == len(data) or size >= _LONGEST_PREAMBLE:
            return found
        size *= 16


def _offset_of_row(data: bytes, run: Run, row: int) -> int:
    """Where a row starts; a quoted cell above it may span lines."""
    offset = 0
    for _ in range(row + sum(cell.count("\n") for above in run.seen[:row] for cell in above.raw)):
        offset = data.find(b"\n", offset) + 1 or len(data)
    return offset


def _cells_by_end(line: bytes) -> dict[int, bytes]:
    return {cell.end(): cell[0] for cell in re.finditer(rb"\S+", line)}


def _with_blanks_marked(data: bytes) -> bytes:
    """Text in columns of fixed width, with NA for each cell that a row leaves blank before its last."""
    if len(data) > _LONGEST_REPORT:
        return data
    lines = data.split(b"\n")
    rows = [number for number, line in enumerate(lines) if line.lstrip()[:1].isdigit()]
    # Where the cells of the last full row end. The first row has none above it, and goes by the second.
    ends = [end for number in rows[1:2] for end in _cells_by_end(lines[number])]
    for number in rows:
        checkpoint()
        line = lines[number]
        cells = _cells_by_end(line)
        if cells.keys() < set(ends) and ends[0] in cells:
            lines[number] = b" ".join(cells.get(end, b"NA") for end in ends if end <= len(line.rstrip()))
        else:
            ends = list(cells)
    return b"\n".join(lines)


def _is_one_line(data: bytes) -> bool:
    """But for a few blank lines at either end."""
    start = min(len(data), _HEAD) - len(data[:_HEAD].lstrip())
    stop = len(data) - min(len(data), _HEAD) + len(data[-_HEAD:].rstrip())
    return data.find(b"\n", start, stop) < 0


def read_delimited(data: bytes, limits: Limits) -> Table:
    """A table from UTF-8 text."""
    if b"\r" in data[:_LONGEST_PREAMBLE] and re.search(rb"\r[^\n]", data[: 16 * _HEAD]):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = unwrapped(data)
    if _is_one_line(data):
        return read_one_line(data, limits)
    if table := read_wrapped(data, limits):
        return table
    run, delimiter = _search(data, limits)
    if not run.members:
        raise Unanswerable("no_values", NO_TABLE)
    aligned = delimiter == ALIGNED
    layout = lay_out(run, aligned, quoted=data.startswith(b'"', _offset_of_row(data, run, run.members[-1])))
    limits.require("max_cells", (count_lines(data) - layout.start) * layout.width, "cells")
    text, separator = (tab_separated(_with_blanks_marked(data)), "\t") if aligned else (data, delimiter)
    blocks = partial(text_blocks, text, _offset_of_row(text, run, layout.start), separator, layout.width)
    return DataRows(blocks, layout, limits, delimiter).table()
