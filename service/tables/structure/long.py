"""Long tables, which have a label, a time and a value on each row."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.series.schedule.spacing import JITTER
from service.domain.series.step import US_PER_DAY
from service.settings import Limits
from service.tables.grouping import Groups
from service.tables.names import distinct
from service.tables.structure.cells import NUMBER, TEXT
from service.tables.table import Label, Rows, Table
from service.tables.times.column import RowTimes
from service.tables.times.patterns import names_time
from service.tables.times.stamps import Integers

_MOST_LABEL_COLUMNS = 40
_MOST_SCHEDULES = 2000
# A label on fewer rows is an entry in a list of codes, not a series.
_FEWEST_ROWS = 3
# Shares, by judgement: of a label's steps that are alike, if it has a schedule; of the labels that have one, if each is
# a series; and of the rarer labels' rows at which the label changes, if they take turns.
_STEADY_STEPS, _STEADY_LABELS, _TURNS_TAKEN = 0.7, 0.8, 0.9
_UNDER_A_DAY = 0.9 * US_PER_DAY  # a day may lose an hour to summer time, and more to jitter
_MIXER = 0x2545F4914F6CDD1D  # large and odd, so that it puts near keys far apart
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


def _repeats(keys: Integers) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def separating_columns(table: Table, candidates: Sequence[int], times: RowTimes) -> list[int]:
    """The fewest columns that account for the repeated times; none if times rarely repeat or nothing does."""
    points = times.points
    if not candidates or (points[1:] > points[:-1]).all() or (points[1:] < points[:-1]).all():
        return []
    timed: Rows = slice(None)
    if untimed := [mask for mask in (times.absent, times.summaries) if mask is not None]:
        timed = ~np.logical_or.reduce(untimed)
    key = points[timed].view(np.int64)
    repeats = left = _repeats(key)
    if repeats < max(2, len(key) / 20) or (2 * repeats < len(key) and times.repeats_one_hour()):
        return []
    table.load(candidates)
    codes = {index: table.label_groups(index).codes[timed] for index in candidates}
    codes = {index: own for index, own in codes.items() if 1 < np.count_nonzero(np.bincount(own)) <= len(key) / 2}
    chosen: list[int] = []
    while codes and left:
        checkpoint()
        key = (key ^ (key >> 31)) * _MIXER
        # Of equally good columns, a name is better than a number, and an earlier one than a later.
        remaining, _, best = min(
            (_repeats(key + own), table.kinds[index] != TEXT, index) for index, own in codes.items()
        )
        if remaining == left or (left <= repeats / 100 and remaining):
            break
        key, left = key + codes.pop(best), remaining
        chosen.append(best)
    return sorted(chosen) if left <= repeats / 10 else []


def _is_steady(points: NDArray[Any]) -> bool:
    steps = np.diff(points)
    return len(steps) > 1 and bool(
        (np.abs(steps - np.median(steps)) < JITTER * np.median(steps)).mean() >= _STEADY_STEPS
    )


def alternating_column(table: Table, candidates: Sequence[int], times: RowTimes) -> tuple[int, bool] | None:
    """A column whose labels take turns at different times, and whether each label has a schedule of its own."""
    points = times.points
    if not candidates:
        return None
    in_order = (points[1:] >= points[:-1]).all() or (points[1:] <= points[:-1]).all()
    # In a file in time order, the first rows show whether a column is worth reading.
    candidates = [at for at in candidates if not in_order or len(set(table.samples[at])) > 1]
    candidates = [at for at in candidates if not names_time(table.names[at])]
    if not candidates:
        return None
    table.load(candidates)
    order = np.argsort(points, kind="stable")
    points, found = points[order], None
    # Labels that take turns by the day or the month are the calendar's own, such as weekdays.
    within_days = times.is_calendar and np.diff(points).min(initial=US_PER_DAY) < _UNDER_A_DAY
    for index in candidates:
        checkpoint()
        labels = table.label_groups(index)
        # A column with blanks has remarks or flags.
        if not 1 < len(labels) <= min(len(points) / 3, _MOST_SCHEDULES) or "" in labels.cells(labels.firsts):
            continue
        codes = labels.codes[order]
        counts = np.bincount(codes)
        if np.count_nonzero(codes[1:] != codes[:-1]) < max(_TURNS_TAKEN * (len(codes) - counts.max()), 2 * len(counts)):
            continue
        schedules = np.split(points[np.argsort(codes, kind="stable")], counts.cumsum()[:-1])
        if within_days and sum(map(_is_steady, schedules)) >= _STEADY_LABELS * len(schedules):
            return index, True
        found = found or (index, False)
    return found


def labelled(table: Table, indexes: Sequence[int], others: Sequence[int], limits: Limits) -> list[Label]:
    """The rows of each label in some columns. A label's first cell in the `others` is another name for it."""
    groups, *rest = map(table.label_groups, indexes)
    if rest:
        groups = Groups(reduce(lambda names, more: names + "/" + more.text, rest, groups.text))
    limits.require("max_columns", len(groups), "labels in the long table")
    # NumPy sorts the smallest integers by radix.
    order = np.argsort(groups.codes.astype(np.min_scalar_type(len(groups))), kind="stable")
    rows = np.split(order, np.bincount(groups.codes).cumsum()[:-1])
    aliases = [table.label_groups(index).cells(groups.firsts) for index in others]
    return [
        Label(name, rows[at], [cells[at] for cells in aliases if cells[at]])
        for at, name in enumerate(distinct(name or "(blank)" for name in groups.cells(groups.firsts)))
    ]


def columns_by_label(table: Table, candidates: Sequence[int], limits: Limits) -> dict[str, int]:
    """For each label in lower case, the first column that has it, where the times did not show a table to be long."""
    table.load(candidates)
    found: dict[str, int] = {}
    for index in reversed(candidates):
        checkpoint()
        counts = table.label_groups(index).text.str.to_lowercase().alias("label").value_counts()
        labels = counts.filter(pl.col("count") >= _FEWEST_ROWS)["label"].head(limits.max_columns)
        found.update(dict.fromkeys(labels, index))
    return found
