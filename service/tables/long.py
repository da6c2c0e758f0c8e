"""Long tables, which have a label, a time and a value on each row."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import listed
from service.settings import Limits
from service.tables.cells import NUMBER, TEXT
from service.tables.table import Labels, Table, as_text, distinct
from service.tables.times import Times

_MOST_LABEL_COLUMNS = 40
_IDENTIFIER = re.compile(
    r"(?i:(^|[ _.])(id|code|key)$|^(store|item|sensor|station|series|site|group|unit)$)|[a-z]I[Dd]$"
)


def label_columns(table: Table, times: Sequence[int]) -> list[int]:
    """The columns that could tell series apart: text, and numbers named as identifiers."""
    found = [
        index
        for index, kind in enumerate(table.kinds)
        if index not in times and (kind == TEXT or (kind == NUMBER and _IDENTIFIER.search(table.names[index])))
    ]
    return found[:_MOST_LABEL_COLUMNS]


def _text(table: Table, index: int) -> pl.Series:
    return as_text(table.column(index)).str.strip_chars().fill_null("").alias(str(index))


def separating_columns(table: Table, candidates: Sequence[int], times: Times) -> list[int]:
    """The fewest columns that account for the repeated times; none if times rarely repeat or nothing does."""
    points = times.points
    if not candidates or (points[1:] > points[:-1]).all() or (points[1:] < points[:-1]).all():
        return []
    timed = np.ones(len(points), bool)
    for mask in (times.absent, times.summaries):
        timed &= True if mask is None else ~mask
    key = pl.Series(points[timed]).hash()
    repeats = left = len(key) - key.n_unique()
    if repeats < max(2, len(key) / 20):
        return []
    table.load(candidates)
    hashes = {index: _text(table, index).filter(timed).hash() for index in candidates}
    hashes = {index: column for index, column in hashes.items() if 1 < column.n_unique() <= len(key) / 2}
    chosen: list[int] = []
    while hashes and left:
        checkpoint()
        # Of equally good columns, a name is better than a number, and an earlier one than a later.
        remaining, _, best = min(
            (len(key) - (key ^ column).n_unique(), table.kinds[index] != TEXT, index)
            for index, column in hashes.items()
        )
        if remaining == left or (left <= repeats / 100 and remaining):
            break
        key, left = (key ^ hashes.pop(best)).hash(), remaining
        chosen.append(best)
    return sorted(chosen) if left <= repeats / 10 else []


def labelled(table: Table, indexes: Sequence[int], others: Sequence[int], limits: Limits) -> Labels:
    """The rows of each label in some columns. A label's first cell in the `others` is another name for it."""
    frame = pl.DataFrame([_text(table, index) for index in indexes])
    names = frame.select(pl.concat_str(pl.all(), separator="/").alias("name"))
    limits.require("max_columns", names["name"].n_unique(), "labels in the long table")
    groups = names.with_row_index("row").group_by("name", maintain_order=True).agg("row")
    ends = groups["row"].list.len().to_numpy().cumsum()
    rows = np.split(groups["row"].explode().to_numpy(), ends[:-1])
    firsts = np.array([some[0] for some in rows])
    aliases = [(cell, at) for index in others for at, cell in enumerate(_text(table, index)[firsts]) if cell]
    columns = listed(table.names[index] for index in indexes)
    note = Note("long_table", f"The table is long: each label in {columns} was read as a series.")
    return Labels(distinct(name or "(blank)" for name in groups["name"]), rows, aliases, (note,))


def column_with_label(table: Table, candidates: Sequence[int], label: str) -> int | None:
    """The column that has a label, in a table whose times did not show it to be long."""
    table.load(candidates)
    wanted = label.strip().lower()
    return next((index for index in candidates if (_text(table, index).str.to_lowercase() == wanted).any()), None)
