"""Tables that have times in their header, turned so that times run down a column."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.domain.series.step import US_PER_DAY, US_PER_MINUTE
from service.errors import Unanswerable, quoted
from service.settings import Limits
from service.tables.names import distinct
from service.tables.structure.cells import DATE, TEXT
from service.tables.table import Column, Label, Mask, Table, as_text, filled_down, joined, long_table
from service.tables.times.column import RowTimes, read_times
from service.tables.times.patterns import MONTHS
from service.tables.values.numbers import Locale

_QUARTER = re.compile(r"(?:q|qtr|t|quarter|quartal) ?([1-4])|([1-4])(?:q|\. ?quartal)").fullmatch
_NUMBERED_MONTH = re.compile(r"m?(0?[1-9]|1[0-2])月?").fullmatch
_YEAR = re.compile("[12][0-9]{3}").fullmatch
# A year, twelve months with a flag or rank beside each, the seasons and a total.
_WIDEST_YEAR = 40
_MOST_LABEL_COLUMNS = 40
# A time of day, or an interval that starts at one.
_CLOCK = re.compile(r"([012]?[0-9]):([0-5][0-9])(?::00)?(?: ?- ?[0-9:]+)?").fullmatch
# By judgement. A few times of day, such as a morning and an evening reading, are as likely to be separate series.
_FEWEST_CLOCKS = 8


def _has_number(column: Column) -> Mask:
    if isinstance(column, np.ndarray):
        return ~np.isnan(column)
    return as_text(column).str.contains(r"^\W*[0-9]").fill_null(False).to_numpy()


def _row_names(labels: Sequence[pl.Series]) -> list[str]:
    """The cells of the fewest label columns, from the left, that tell the rows apart."""
    frame = pl.DataFrame({str(at): column for at, column in enumerate(labels)})
    chosen = next(([name] for name in frame.columns if frame[name].n_unique() == len(frame)), [])
    if not chosen:
        groups = 1
        for name in frame.columns:
            checkpoint()
            if (more := frame.n_unique([*chosen, name])) > groups:
                chosen, groups = [*chosen, name], more
    return distinct("/".join(filter(None, row)) or "(blank)" for row in frame.select(chosen or ["0"]).iter_rows())


def _in_place_of(table: Table, turned: Table, *notes: Note) -> Table:
    turned.notes, turned.delimiter = (*table.notes, *notes), table.delimiter
    return turned


def _series_in_rows(table: Table, header: Mapping[int, str], as_one: bool, limits: Limits) -> Table:
    """A table with a series on each row and a time above each column, as a long table."""
    periods = list(header)
    label_columns = [index for index, kind in enumerate(table.kinds) if kind == TEXT][:_MOST_LABEL_COLUMNS]
    table.load([*label_columns, *periods])
    values, height = joined([table.column(index) for index in periods]), len(table.column(periods[0]))
    kept = np.flatnonzero(_has_number(values).reshape(len(periods), height).any(axis=0))
    if not len(kept):
        raise Unanswerable("no_values", "No row below the header of times has a number. Send a table with values.")
    limits.require("max_columns", len(kept), "series in the rows of the table")
    cells = [filled_down(as_text(table.column(index))[kept].str.strip_chars().fill_null("")) for index in label_columns]
    cells = cells or [pl.Series([f"row_{row + 1}" for row in range(len(kept))])]

    def place(at: int) -> str:
        return f"{table.place(at % height)} under {quoted(header[periods[at // height]])}"

    months = [MONTHS.get(cell.lower().rstrip(".")) for cell in cells[0][:12]]
    if as_one and months == list(range(1, 13)) and len(kept) <= 13 and all(map(_YEAR, header.values())):
        stamps = pl.Series([f"{year}-{month:02}" for year in header.values() for month in months])
        rows = np.add.outer(height * np.arange(len(periods)), kept[:12]).ravel()
        message = "The table has a row for each month and a column for each year, which were read as one series."
        turned = long_table(stamps, values[rows], lambda at: place(rows[at]), [Label("value", slice(None))])
        return _in_place_of(table, turned, Note("periods_in_columns", message))
    labels = [
        # Eurostat joins its labels with commas, the place last.
        Label(name, slice(row, None, height), [*own, *(cell.rpartition(",")[2] for cell in own)])
        for name, row, *own in zip(_row_names(cells), kept.tolist(), *cells, strict=True)
    ]
    times = read_times(pl.Series(header.values()), "the header", lambda at: f"cell {periods[at] + 1}", Locale())
    turned = long_table(times.as_column()[np.repeat(np.arange(len(periods)), height)], values, place, labels)
    note = Note("series_in_rows", "The header has the times, so each row was read as a series.")
    # Offsets are noted when the new column is read.
    notes = [each for each in times.notes if times.offsets is None or each.code != "time_zone"]
    return _in_place_of(table, turned, note, *notes)


def _periods_of_a_year(table: Table) -> dict[int, int]:
    """The column of each of a year's months or quarters, by its first month. Empty unless all are there."""
    if len(table.unnamed) == len(table.names) == 13:
        return {month: month for month in range(1, 13)}
    months, quarters = {}, {}
    for index, name in enumerate(table.names):
        name = name.lower().rstrip(".")
        if name in MONTHS:
            months[MONTHS[name]] = index
        elif found := _NUMBERED_MONTH(name):
            months[int(found[1])] = index
        elif found := _QUARTER(name):
            quarters[3 * int(found[1] or found[2]) - 2] = index
    if len(months) == 12 and "13" not in table.names:
        return months
    return quarters if len(quarters) == 4 else {}


def _years_by_periods(table: Table) -> Table | None:
    """A table with a year on each row and a column for each month or quarter, as one series; None for any other."""
    periods = _periods_of_a_year(table) if len(table.names) <= _WIDEST_YEAR else {}
    before = enumerate(table.samples[: min(periods.values(), default=0)])
    year_column = next((at for at, cells in before if cells and all(map(_YEAR, cells))), None)
    if year_column is None or len(set(table.samples[year_column])) < len(table.samples[year_column]):
        return None
    indexes, first = list(periods.values()), next(iter(periods))
    table.load([year_column, *indexes])
    year = following = as_text(table.column(year_column)).str.strip_chars()
    message = "The table has a row for each year and a column for each period, which were read as one series."
    # A water year or a fiscal year runs on into the next; columns in any other order are of one calendar year.
    if first > 1 and list(periods) == sorted(periods, key=lambda month: (month - first) % 12):
        following = (year.cast(pl.Int32, strict=False) + 1).cast(pl.String).fill_null(year)
        message += f" Each row was taken to start in its year, with {quoted(table.names[indexes[0]])}."
    by_row = np.arange(len(year) * len(indexes)).reshape(len(indexes), -1).T.ravel()
    turned = long_table(
        pl.concat([(following if month < first else year) + f"-{month:02}" for month in periods]),
        joined([table.column(index) for index in indexes]),
        lambda at: f"{table.place(at % len(year))} under {quoted(table.names[indexes[at // len(year)]])}",
        [Label("value", by_row)],
    )
    turned.names[0] = table.names[year_column]
    return _in_place_of(table, turned, Note("periods_in_columns", message))


def _times_of_day(table: Table) -> dict[int, int]:
    """The microseconds since midnight that head each column. Empty unless they go up through one day."""
    clocks = {index: found for index, name in enumerate(table.names) if (found := _CLOCK(name))}
    times = {index: (60 * int(found[1]) + int(found[2])) * US_PER_MINUTE for index, found in clocks.items()}
    if len(times) < _FEWEST_CLOCKS:
        return {}
    times[max(times)] = times[max(times)] or US_PER_DAY  # a last 00:00 ends the day
    return times if (np.diff(list(times.values())) > 0).all() else {}


def _days_by_times(table: Table) -> Table | None:
    """A table with a day on each row and a column for each time of day, as one series; None for any other."""
    if DATE not in table.kinds or not (clocks := _times_of_day(table)):
        return None
    date, indexes = table.kinds.index(DATE), list(clocks)
    table.load([date, *indexes])
    days = read_times(table.column(date), table.title(date), table.place, Locale())
    height = len(days.points)
    if days.absent is not None or (days.points % US_PER_DAY).any() or len(np.unique(days.points)) < height:
        return None
    by_row = np.add.outer(np.argsort(days.points), height * np.arange(len(indexes))).ravel()
    turned = long_table(
        RowTimes(np.add.outer(list(clocks.values()), days.points).ravel(), days.utc).as_column(),
        joined([table.column(index) for index in indexes]),
        lambda at: f"{table.place(at % height)} under {quoted(table.names[indexes[at // height]])}",
        [Label("value", by_row)],
    )
    turned.names[0] = table.names[date]
    message = "The table has a row for each day and a column for each time of day, which were read as one series."
    return _in_place_of(table, turned, Note("periods_in_columns", message), *days.notes)


def upright(table: Table, names: Sequence[str], limits: Limits) -> Table:
    """The table with its times in a column. One of periods by their parts stays if `names` asks for a column."""
    as_one = set(names) <= {"value"} and "value" not in table.names
    if table.times_across:
        return _series_in_rows(table, table.times_across, as_one, limits)
    return ((_years_by_periods(table) or _days_by_times(table)) if as_one else None) or table
