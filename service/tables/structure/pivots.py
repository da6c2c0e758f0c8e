"""Tables that have times in their header, turned so that times run down a column."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from service.domain.results import Note
from service.errors import Unanswerable, quoted
from service.settings import Limits
from service.tables.structure.cells import MONTHS, NUMBER, TEXT
from service.tables.table import Column, Labels, Table, as_text, distinct, in_memory, joined
from service.tables.times.column import read_times
from service.tables.times.stamps import NO_OFFSET, Stamps
from service.tables.values.numbers import Locale

_QUARTER = re.compile(r"(?i)q(?:tr)? ?([1-4])").fullmatch


def _has_number(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return ~np.isnan(column)
    return as_text(column).str.contains(r"^\W*[0-9]").fill_null(False).to_numpy()


def _row_names(labels: Sequence[pl.Series]) -> list[str]:
    """The cells of the fewest label columns, from the left, that tell the rows apart."""
    frame = pl.DataFrame({str(at): column for at, column in enumerate(labels)})
    chosen = next(([name] for name in frame.columns if frame[name].n_unique() == len(frame)), [])
    if not chosen:
        for name in frame.columns:
            if frame.n_unique([*chosen, name]) > (frame.n_unique(chosen) if chosen else 1):
                chosen.append(name)
    return distinct("/".join(filter(None, row)) or "(blank)" for row in frame.select(chosen or ["0"]).iter_rows())


def series_in_rows(table: Table, limits: Limits) -> Table:
    """A table with a series on each row and a time above each column, as a long table."""
    periods = [index for index, kind in enumerate(table.kinds) if kind == NUMBER]
    table.load(range(len(table.names)))
    height = len(table.column(0))
    kept = np.flatnonzero(np.logical_or.reduce([_has_number(table.column(index)) for index in periods]))
    if not len(kept):
        raise Unanswerable("no_values", "No row below the header of times has a number. Send a table with values.")
    limits.require("max_columns", len(kept), "series in the rows of the table")
    labels = [
        as_text(table.column(index))[kept].str.strip_chars().fill_null("")
        for index, kind in enumerate(table.kinds)
        if kind == TEXT
    ]
    header = pl.Series([table.names[index].partition(" [")[0] for index in periods])
    times = read_times(header, "the header", lambda position: f"cell {periods[position] + 1}", Locale())
    points = np.repeat(times.points, height)
    offsets = np.full(len(points), 0 if times.utc else NO_OFFSET, np.int16)
    aliases = [
        (alias, at)
        for column in labels
        for at, cell in enumerate(column)
        for alias in {cell, cell.rpartition(",")[2]}  # Eurostat joins its labels with commas, the place last
    ]
    note = Note("series_in_rows", "The header has the times, so each row was read as a series.")
    rows = [slice(row, None, height) for row in kept.tolist()]
    turned = in_memory(
        {
            "time": Stamps(points, offsets) if times.is_calendar else points,
            "value": joined([table.column(index) for index in periods]),
        },
        lambda at: f"{table.place(at % height)} under {quoted(table.names[periods[at // height]])}",
        Labels(_row_names(labels), rows, aliases, (note, *times.notes)),
    )
    turned.notes, turned.delimiter, turned.kinds[1] = table.notes, table.delimiter, NUMBER
    return turned


def years_by_periods(table: Table) -> Table | None:
    """A table with a year on each row and a column for each month or quarter, as one series; None for any other."""
    if not 5 <= len(table.names) <= 30:
        return None
    names = [name.lower().rstrip(".") for name in table.names]
    periods = {MONTHS[name]: index for index, name in enumerate(names) if name in MONTHS}
    if len(table.unnamed) == len(names) == 13:
        periods = {month: month for month in range(1, 13)}
    elif len(periods) < 12:
        periods = {3 * int(found[1]) - 2: index for index, name in enumerate(names) if (found := _QUARTER(name))}
    years = table.samples[0]
    if len(periods) not in (4, 12) or not years or not all(re.fullmatch("[12][0-9]{3}", cell) for cell in years):
        return None
    if len(table.unnamed) == len(names) and len(set(years)) < len(years):
        return None
    indexes, first = list(periods.values()), next(iter(periods))
    # A water year or a fiscal year runs on into the next; columns in any other order are of one calendar year.
    runs_on = first > 1 and list(periods) == sorted(periods, key=lambda month: (month - first) % 12)
    table.load([0, *indexes])
    year = as_text(table.column(0)).str.strip_chars()
    following = (year.cast(pl.Int32, strict=False) + 1).cast(pl.String).fill_null(year) if runs_on else year
    turned = in_memory(
        {
            table.names[0]: pl.concat([(following if at < first else year) + f"-{at:02}" for at in periods]),
            "value": joined([table.column(index) for index in indexes]),
        },
        lambda at: f"{table.place(at % len(year))} under {quoted(table.names[indexes[at // len(year)]])}",
    )
    order = np.arange(len(year) * len(indexes)).reshape(len(indexes), -1).T.ravel()
    message = "The table has a row for each year and a column for each period, which were read as one series."
    if runs_on:
        message += f" Each row was taken to start in its year, with {quoted(table.names[indexes[0]])}."
    turned.labels = Labels(["value"], [order], notes=(Note("periods_in_columns", message),))
    turned.notes, turned.delimiter, turned.kinds[1] = table.notes, table.delimiter, NUMBER
    return turned
