"""Debit and credit marks, which stand for signs: after an amount, or in the column beside it."""

import re
from collections.abc import Collection

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.errors import quoted
from service.tables.structure.cells import NUMBER, TEXT
from service.tables.table import Mask, Table, as_text

# The debit first. English and the Romance languages, then German and Dutch.
_PAIRS = (
    *(("d", "c"), ("dr", "cr"), ("db", "cr"), ("dbit", "crdt"), ("debit", "credit")),
    *(("débit", "crédit"), ("débito", "crédito"), ("s", "h"), ("soll", "haben"), ("af", "bij")),
)
_LAST_WORD = re.compile(r" ?([^\W\d]+)\.?$").search


def pair_of(marks: Collection[str]) -> tuple[str, str] | None:
    """The debit and the credit mark, in lower case, if some marks are all one or the other."""
    words = {mark.lower().rstrip(".") for mark in marks}
    return next((pair for pair in _PAIRS if words and words <= set(pair)), None)


def split_mark(suffix: str) -> tuple[str, str]:
    """What follows a number, less its last word, and that word if it could be a mark."""
    found = _LAST_WORD(suffix)
    # Statistical offices flag numbers with small letters, and s and h are units.
    if found and pair_of([found[1]]) and not (len(found[1]) == 1 and found[1].islower()):
        return suffix[: found.start()], found[1]
    return suffix, ""


def signed(values: Floats, negative: Mask, mark: str, title: str) -> tuple[Floats, tuple[Note, ...]]:
    """The values with some made negative, unless the file has done so itself."""
    if not (values[negative] > 0).any():
        return values, ()
    note = Note("units", f"In {title}, the amounts that are marked {quoted(mark)} were read as negative.")
    return np.where(negative, 0 - values, values), (note,)


def _marks_beside(table: Table, index: int) -> int | None:
    """A column of marks belongs to the amounts before it, or else to those after it."""
    kinds = table.kinds
    beside = [index + 1] if index + 1 < len(kinds) else []
    if index == 1 or (index > 1 and kinds[index - 2] != NUMBER):
        beside.append(index - 1)
    return next((at for at in beside if kinds[at] == TEXT and pair_of(set(table.samples[at]) - {""})), None)


def with_marks_beside(values: Floats, table: Table, index: int) -> tuple[Floats, tuple[Note, ...]]:
    """A column of amounts, signed by the next column if that has debit and credit marks and nothing else."""
    if (at := _marks_beside(table, index)) is None:
        return values, ()
    cells = as_text(table.column(at)).str.strip_chars().fill_null("")
    marks = sorted(set(cells.unique()) - {""})
    pair = pair_of(marks)
    debits = [mark for mark in marks if pair and mark.lower().rstrip(".") == pair[0]]
    if not 0 < len(debits) < len(marks):
        return values, ()
    return signed(values, cells.is_in(debits).to_numpy(), debits[0], table.title(index))
