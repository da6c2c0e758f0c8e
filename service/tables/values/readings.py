"""Every way that each cell of some text could be read as a number.

A call to polars costs as much as a thousand cells do, so short columns are put end to end and read together.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.tables.structure.cells import (
    BOUND_PATTERN,
    CURRENCY_PATTERN,
    GROUPING,
    MISSING,
    UNIT_PATTERN,
    ZERO_PATTERN,
)
from service.tables.table import Mask, Rows, sample_of
from service.tables.values.digits import read_digits

_CELLS_AT_ONCE = 100_000
_DECORATED = (
    rf"^(?P<bound>{BOUND_PATTERN})?(?P<sign>[-+]?)(?P<currency>{CURRENCY_PATTERN})?\s*(?P<inner_sign>-?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,_]*[0-9])?\.?(?:[eEdD][-+]?[0-9]+)?)(?P<last_sign>-?)"
    rf"(?P<suffix> ?{UNIT_PATTERN})?$"
)
_DURATION = r"^(?P<hours>[0-9]+):(?P<minutes>[0-5][0-9]):(?P<seconds>[0-5][0-9](?:\.[0-9]+)?)$"


@dataclass(frozen=True, kw_only=True)
class Readings:
    """An array for each fact about the cells. A value is NaN where the cell cannot have that decimal mark."""

    text: pl.Series
    with_point: Floats
    with_comma: Floats
    filled: Mask  # not a mark for missing
    below: Mask  # as in <1
    above: Mask
    suffixes: NDArray[np.uint32]  # the currency or unit, as a position in `spellings`
    spellings: list[str]

    @property
    def has_comma(self) -> bool:
        """A few cells mostly show it."""
        return any("," in cell for cell in sample_of(self.text)) or bool(_having(self.text, ",").any())

    def __getitem__(self, rows: Rows) -> "Readings":
        return Readings(
            text=self.text[rows],
            with_point=self.with_point[rows],
            with_comma=self.with_comma[rows],
            filled=self.filled[rows],
            below=self.below[rows],
            above=self.above[rows],
            suffixes=self.suffixes[rows],
            spellings=self.spellings,
        )


def _durations_in_seconds(text: pl.Series) -> pl.Series:
    if not text.str.contains(_DURATION).any():
        return text
    parts = text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64)
    seconds = 3600 * parts["hours"] + 60 * parts["minutes"] + parts["seconds"]
    return (seconds.cast(pl.String) + " s").fill_null(text)


def _undecorated(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The signed digits of each cell, null where it has none; its currency or suffix; and its sign for a bound."""
    text = _durations_in_seconds(text).str.replace_all(r"[\u2212\u2013]", "-").str.replace_all(r"\s+", " ")
    text = text.str.replace(f"^(?:{ZERO_PATTERN})$", "0")
    for _ in range(2):  # a match takes the digit that the next one starts with
        text = text.str.replace_all(rf"([0-9])[{GROUPING}]([0-9]{{3}})", "${1}_${2}")
    # Accountants put a negative amount in brackets.
    text = text.str.replace(r"^([^0-9(]*)\(([^()]*[0-9][^()]*)\)([^0-9]*)$", "-${1}${2}${3}")
    parts = text.str.extract_groups(_DECORATED).struct.unnest()
    digits = parts["sign"] + parts["inner_sign"] + parts["last_sign"] + parts["digits"].str.replace("[dD]", "e")
    return digits, parts["currency"].fill_null("") + parts["suffix"].fill_null(""), parts["bound"]


def _having(text: pl.Series, pattern: str) -> Mask:
    found = text.str.contains(pattern)
    return (found.fill_null(False) if found.has_nulls() else found).to_numpy()


def readings_of(text: pl.Series) -> Readings:
    checkpoint()
    with_point, with_comma = read_digits(text)
    filled = ~(np.isnan(with_point) & np.isnan(with_comma))
    spellings, suffixes = [""], np.zeros(len(text), np.uint32)
    below, above = np.zeros((2, len(text)), bool)
    if np.count_nonzero(filled) < text.count():
        others = np.flatnonzero(~filled)
        cells = text[others].str.strip_chars().fill_null("")
        is_written = ~_having(cells, MISSING)
        if len(rows := others[is_written]):
            checkpoint()
            digits, written, bounds = _undecorated(cells.filter(is_written))
            with_point[rows], with_comma[rows] = read_digits(digits)
            spellings = sorted({"", *written.unique()})
            suffixes[rows] = written.cast(pl.Enum(spellings)).to_physical().to_numpy()
            filled[rows], below[rows], above[rows] = True, _having(bounds, "[<≤]"), _having(bounds, "[>≥]")
    return Readings(
        text=text,
        with_point=with_point,
        with_comma=with_comma,
        filled=filled,
        below=below,
        above=above,
        suffixes=suffixes,
        spellings=spellings,
    )


def read_together(columns: Mapping[int, pl.Series]) -> Iterator[tuple[int, Readings]]:
    """The readings of those of some equally long columns that are short enough to gain from it."""
    indexes = list(columns)
    height = len(columns[indexes[0]]) if indexes else 0
    count = _CELLS_AT_ONCE // height if height else 0
    if min(count, len(indexes)) < 2:
        return
    for first in range(0, len(indexes), count):
        group = indexes[first : first + count]
        readings = readings_of(pl.concat([columns[index] for index in group], rechunk=True))
        for at, index in enumerate(group):
            yield index, readings[at * height : (at + 1) * height]
