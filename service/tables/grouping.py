"""Cells of text in groups that are alike, so that a question is asked once of each group and not of every cell.

A column of labels has few distinct cells. A column of times has few shapes, once its digits are made alike.
"""

import re
import secrets
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import takewhile

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import INT, kernel
from service.tables.times.stamps import BYTES, END, Bytes, Integers, joined_cells

Mask = NDArray[np.bool_]

_INTEGERS = numba.int64[::1]
_AS_THEY_ARE = np.arange(256, dtype=np.uint8)
_TWOS = bytes.maketrans(b"0123456789", b"2" * 10)
# It is drawn at each start, so that a file cannot be written to make its cells collide.
_MULTIPLIER = secrets.randbits(62) | 1
# Twelve months by seven weekdays, in a few widths. Python's patterns can be slow on a cell longer than any time.
_MOST_SHAPES, _LONGEST = 400, 100
_compiled = cache(re.compile)


@kernel(BYTES, BYTES, INT, _INTEGERS, _INTEGERS, _INTEGERS, _INTEGERS)
def _group(
    cells: Bytes, alike: Bytes, multiplier: int, starts: Integers, codes: Integers, firsts: Integers, hashes: Integers
) -> int:
    """Number the cells by their 64-bit hashes, in order of appearance. Returns how many numbers that took."""
    table, count, at = np.zeros(64, np.int64), 0, 0  # each entry is a code and one, or 0 where it is free
    for row in range(len(codes)):
        starts[row], mixed = at, multiplier
        while cells[np.uint64(at)] != END:
            mixed = (mixed ^ (mixed >> 29) ^ alike[cells[np.uint64(at)]]) * multiplier
            at += 1
        at += 1
        place = (mixed >> 32) & (len(table) - 1)
        while table[place] and hashes[table[place] - 1] != mixed:
            place = (place + 1) & (len(table) - 1)
        if not table[place]:
            firsts[count], hashes[count] = row, mixed
            count += 1
            table[place] = count
        codes[row] = table[place] - 1
        if 4 * count > len(table):
            table = np.zeros(4 * len(table), np.int64)
            for code in range(count):
                place = (hashes[code] >> 32) & (len(table) - 1)
                while table[place]:
                    place = (place + 1) & (len(table) - 1)
                table[place] = code + 1
    return count


class Groups:
    """`codes` has each cell's group, numbered in order of appearance, and `firsts` each group's first row."""

    _ALIKE = _AS_THEY_ARE

    def __init__(self, text: pl.Series) -> None:
        checkpoint()
        self.text, self.joined = text, joined_cells(text)
        self._starts, self.codes, firsts, hashes = (np.empty(len(text), np.int64) for _ in range(4))
        self.firsts = firsts[: _group(self.joined, self._ALIKE, _MULTIPLIER, self._starts, self.codes, firsts, hashes)]

    def __len__(self) -> int:
        return len(self.firsts)

    def cells(self, rows: Integers) -> list[str]:
        """The text of a few rows, without a call to polars."""
        ends = np.where(rows + 1 < len(self.codes), self._starts.take(rows + 1, mode="clip"), len(self.joined))
        spans = zip(self._starts[rows].tolist(), ends.tolist(), strict=True)
        return [str(self.joined.data[start : end - 1], "utf-8") for start, end in spans]


class Shapes(Groups):
    """Cells that differ only in their digits. Patterns are in the syntax that Python and polars share."""

    _ALIKE = np.frombuffer(_TWOS, np.uint8)

    @cached_property
    def examples(self) -> list[str]:
        """The first cell of each shape, up to the first that is too many or too long for Python to search."""
        return list(takewhile(lambda cell: len(cell) <= _LONGEST, self.cells(self.firsts[:_MOST_SHAPES])))

    @cached_property
    def shapes(self) -> list[str]:
        """The examples, with a 2 for every digit."""
        return [cell.encode().translate(_TWOS).decode() for cell in self.examples]

    def _searched(self, pattern: str, groups: Mask) -> Mask:
        """Which cells of some groups match."""
        found = np.zeros(len(self.codes), bool)
        if groups.any():
            rows = groups[self.codes]
            found[rows] = self.text.filter(rows).fill_null("").str.contains(pattern).to_numpy()
        return found

    def _matches(self, pattern: str, cells: list[str], others: bool) -> Mask:
        """Whether the one of `cells` that stands for each group matches; `others` for the groups that have none."""
        search, found = _compiled(pattern).search, np.full(len(self), others)
        found[: len(cells)] = [search(cell) is not None for cell in cells]
        return found

    def where(self, pattern: str) -> Mask:
        """The cells that match a pattern which, wherever it takes some digit, takes a 2."""
        return self._searched(pattern, self._matches(pattern, self.shapes, others=True))

    def has(self, pattern: str) -> bool:
        """Whether there is any such cell."""
        checkpoint()
        search = _compiled(pattern).search
        if len(self.shapes) == len(self) and not any(map(search, self.shapes)):
            return False
        return any(map(search, self.examples)) or bool(self.where(pattern).any())

    def unlike(self, pattern: str) -> Mask:
        """The cells that do not match, nor have the shape of an example that does."""
        doubtful = ~self._matches(pattern, self.examples, others=False)
        return doubtful[self.codes] & ~self._searched(pattern, doubtful)

    def numbers(self, spans: Integers) -> Integers:
        """The digits of each cell between the two byte positions that `spans` has for its shape."""
        numbers, widths = np.zeros(len(self.codes), np.int64), (spans[:, 1] - spans[:, 0])[self.codes]
        starts = self._starts + spans[:, 0][self.codes]
        for at in range(widths.max(initial=0)):
            digits = self.joined.take(starts + at, mode="clip") - ord("0")
            numbers = np.where(at < widths, 10 * numbers + digits, numbers)
        return numbers

    def rewritten(self, rules: Iterable[tuple[str, str]]) -> "Shapes":
        cells = self
        for pattern, replacement in rules:
            if cells.has(pattern):
                cells = Shapes(cells.text.str.replace_all(pattern, replacement))
        return cells
