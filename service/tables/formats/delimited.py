"""Delimited text: which delimiter it has, and where its table is."""

import re
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import BLOCK, NO_DELIMITER, SMALL, split_rows, tab_separated, text_blocks
from service.tables.structure.cells import DATE, EMPTY, MARK, NUMBER, TEXT, kind_of
from service.tables.structure.layout import CONVINCING, Layout, Run, find_run, lay_out
from service.tables.structure.rows import DataRows
from service.tables.table import Table
from service.tables.values.numbers import Locale

# Rarer characters come first: a comma is also found inside the numbers of a file that semicolons divide.
_DELIMITERS = "\t;|,"
_SPACES = " "
_HEAD = 1 << 12
_LONGEST_PREAMBLE = BLOCK
_MOST_HEAD_ROWS = 5000
_DECLARATION = re.compile(rb'"?sep=(.)"?[,;]*\r?\n').match
_TWO_INTEGERS = re.compile(r"-?[0-9]+,[0-9]+").fullmatch
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?").fullmatch
NO_TABLE = "No rows of numbers were found. Send a table with a column of numbers, or JSON with a series."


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
    if delimiter == _SPACES:
        return find_run(islice(split_rows(tab_separated(head), "\t"), _MOST_HEAD_ROWS), aligned=True)
    return find_run(islice(split_rows(head, delimiter), _MOST_HEAD_ROWS))


def _is_one_column(whole: Run, split: _Found) -> bool:
    """Whether lines that read as one number each, such as 1,5 or 980 MiB, are not two cells."""
    lines = [whole.seen[member].cells[0] for member in whole.members]
    if whole.strength < split.run.strength or any(kind_of(line) == DATE for line in lines):
        return False
    layout = lay_out(split.run, split.delimiter == _SPACES)
    if split.delimiter == _SPACES:
        return layout.kinds.count(NUMBER) < 2 or (bool(layout.skipped) and not layout.headers)
    header = layout.headers[0] if layout.headers else []
    one_name = len(header) == 2 and not header[0] and any(row.cells == header[1:] for row in split.run.seen)
    if len(header) > 1 and not one_name:
        return False
    if header or layout.skipped or not all(map(_TWO_INTEGERS, lines)):
        return True
    firsts, seconds = zip(*(line.split(",") for line in lines), strict=True)
    if "-0" in firsts or any(len(second) > 1 and second[0] == "0" for second in seconds):
        return True
    steps = {float(after) - float(before) for before, after in pairwise(firsts)}
    if len(lines) > 5 and len(steps) == 1 and steps != {0}:
        return False
    raise Unanswerable(
        "ambiguous_number",
        f"With no header, row {whole.members[0] + 1}, {quoted(lines[0])}, could be two columns or one number with a "
        "decimal comma. Add a header line that names the column or columns.",
    )


def _find(head: bytes, delimiters: str) -> _Found:
    best = _Found(Run([], [], 0), NO_DELIMITER)
    for delimiter in delimiters + _SPACES:
        if delimiter.encode() not in head:
            continue
        run = _run(head, delimiter)
        divided = run.members and 2 * sum(len(run.seen[at].cells) > 1 for at in run.members) >= len(run.members)
        if divided and run.strength > best.run.strength:
            best = _Found(run, delimiter)
            if run.strength >= CONVINCING:
                break
    if best.run.members and best.delimiter not in (",", _SPACES) and best.run.strength >= CONVINCING:
        return best
    if best.run.strength >= CONVINCING and best.run.seen[best.run.members[-1]].kinds[0] == DATE:
        return best
    if (
        best.run.members and best.delimiter == "," and b'",' in head[-200:]
    ):  # a quote ends a cell, not a number's digits
        return best
    whole = _run(head, NO_DELIMITER)
    if whole.strength > best.run.strength or (best.delimiter in (",", _SPACES) and _is_one_column(whole, best)):
        return _Found(whole, NO_DELIMITER)
    return best


def _one_line(data: bytes, limits: Limits) -> Table:
    """Numbers pasted on one line, as a table of one column."""
    head = data[:_HEAD].strip()
    spaced = re.search(rb"[^,\s]\s+[^,\s]", head) or b", " in head
    if b";" in head or not spaced:
        lines = data.strip().replace(b";" if b";" in head else b",", b"\n")
    else:
        lines = tab_separated(data.replace(b", ", b" , ")).replace(b"\t,\t", b"\n").replace(b"\t", b"\n")
    cells = [cell.strip() for cell in lines[:_HEAD].decode(errors="replace").split("\n")[:100]]
    wrong = next((cell for cell in cells if kind_of(cell) not in (NUMBER, MARK, EMPTY)), None)
    if wrong is not None or len(cells) < 2:
        if data.endswith(b"\n") and kind_of(cells[0]) == TEXT:
            raise Unanswerable("no_values", NO_TABLE)
        raise Unreadable(
            "newlines_stripped",
            f"The body is one line, and {quoted(wrong or cells[0], 30)} is not a list of numbers. curl -d @file strips "
            "a file's newlines: send it with --data-binary @file or -F file=@file.",
        )
    limits.require("max_values", count_lines(lines), "values")
    layout = Layout(0, 1, None, [NUMBER], [cells[:CONVINCING]], [[""]], 0)
    table = DataRows(partial(text_blocks, lines, 0, NO_DELIMITER, 1), layout, limits, NO_DELIMITER, 1).table()
    message = "The body is one line, and was read as a list of numbers. To send a file with curl, use --data-binary."
    table.notes += (Note("one_line", message),)
    return table


def _offset_of_row(data: bytes, run: Run, row: int) -> int:
    """Where a row starts; a quoted cell above it may span lines."""
    offset = 0
    for _ in range(row + sum(cell.count("\n") for above in run.seen[:row] for cell in above.raw)):
        offset = data.find(b"\n", offset) + 1 or len(data)
    return offset


def _plain_columns(layout: Layout, delimiter: str) -> frozenset[int]:
    """Columns that start with numbers as programs write them. The anchor's text is needed to find odd rows."""
    if Locale(layout.samples, delimiter).points_may_group:
        return frozenset()
    plain = (at for at, sample in enumerate(layout.samples) if sample and all(map(_PLAIN_NUMBER, sample)))
    return frozenset(plain) - {layout.anchor}


def read_delimited(data: bytes, limits: Limits) -> Table:
    """A table from UTF-8 text."""
    if b"\r" in data[:_LONGEST_PREAMBLE] and re.search(rb"\r[^\n]", data[: 16 * _HEAD]):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.find(b"\n", 0, len(data) - 1) < 0:
        return _one_line(data, limits)
    declared = _DECLARATION(data)
    delimiters = declared[1].decode() if declared and declared[1] in b"\t;|,:~^" else _DELIMITERS
    size = _HEAD
    while True:
        head = _head(data, size, limits)
        run, delimiter = _find(head, delimiters)
        if run.strength >= CONVINCING or len(head) == len(data) or size >= _LONGEST_PREAMBLE:
            break
        size *= 16
    if not run.members:
        raise Unanswerable("no_values", NO_TABLE)
    aligned = delimiter == _SPACES
    layout = lay_out(run, aligned)
    limits.require("max_cells", (count_lines(data) - layout.start) * layout.width, "cells")
    floats = frozenset() if aligned or len(data) < SMALL else _plain_columns(layout, delimiter)
    if aligned:
        data, delimiter = tab_separated(data), "\t"
    blocks = partial(text_blocks, data, _offset_of_row(data, run, layout.start), delimiter, layout.width, floats)
    return DataRows(blocks, layout, limits, _SPACES if aligned else delimiter, layout.start + 1).table()
