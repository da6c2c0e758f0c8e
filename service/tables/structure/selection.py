"""From a table and the names in a request to series on their grid."""

from collections.abc import Sequence

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.structure.catalogue import Catalogue, Offer
from service.tables.structure.cells import DATE
from service.tables.structure.pivots import series_in_rows, years_by_periods
from service.tables.table import Place, Rows, Table, take
from service.tables.times.column import Times
from service.tables.times.grid import Grid, make_grid
from service.tables.values.numbers import Numbers, checked, read_numbers


class _Builder:
    """Builds the series of one request, which share their times, grids and regressors, and one limit."""

    def __init__(self, catalogue: Catalogue, limits: Limits, regressors: Sequence[str]) -> None:
        self._catalogue, self._table, self._limits = catalogue, catalogue.table, limits
        self.regressors = [self._regressor(name) for name in regressors]
        self._grids: dict[bytes | int, Grid] = {}
        self._whole_columns: dict[int, Numbers | None] = {}
        self._values = 0

    def _regressor(self, name: str) -> Offer:
        """A column goes row by row with the series; another label of a long table goes by time."""
        index = self._catalogue.columns.find(name)
        return self._catalogue.find(name, "/regressors") if index is None else Offer(self._table.names[index], index)

    def _place(self, rows: Rows | None, height: int) -> Place:
        place = self._table.place
        return place if rows is None else lambda position: place(int(np.arange(height)[rows][position]))

    def _whole(self, index: int) -> Numbers | None:
        """A long table's values, read at once so that all labels settle the decimal mark; None if they differ."""
        if index not in self._whole_columns:
            try:
                table = self._table
                numbers = read_numbers(table.column(index), table.title(index), table.place, self._catalogue.locale)
                self._whole_columns[index] = None if numbers.unit else numbers
            except Unanswerable:
                self._whole_columns[index] = None
        return self._whole_columns[index]

    def _numbers(self, index: int, rows: Rows | None) -> Numbers:
        column, title = self._table.column(index), self._table.title(index)
        if self._table.kinds[index] == DATE:
            detail = f"The {title} has times, not values. Name a column of numbers."
            raise Unanswerable("not_a_number", detail)
        place = self._place(rows, len(column))
        if rows is not None and (whole := self._whole(index)):
            return checked(whole._replace(values=whole.values[rows]), title, place)
        cells = column if rows is None else take(column, rows)
        return checked(read_numbers(cells, title, place, self._catalogue.locale), title, place)

    def _aligned(self, regressor: Offer, rows: Rows | None) -> Numbers:
        times = self._catalogue.times
        if regressor.rows is None:
            return self._numbers(regressor.column, rows)
        if times is None:
            raise Unanswerable("no_times", "Labels of a long table are matched by time. Name the time_column.")
        numbers = self._numbers(regressor.column, regressor.rows)
        own, wanted = times.points[regressor.rows], times.points[slice(None) if rows is None else rows]
        if not len(own):
            return numbers._replace(values=np.full(len(wanted), np.nan))
        order = np.argsort(own, kind="stable")
        nearest = order[np.minimum(np.searchsorted(own[order], wanted), len(own) - 1)]
        return numbers._replace(values=np.where(own[nearest] == wanted, numbers.values[nearest], np.nan))

    def _grid(self, times: Times, rows: Rows | None, values: Floats) -> Grid:
        own = times if rows is None else times.take(rows)
        if own.absent is not None and (untimed := own.absent & ~np.isnan(values)).any():
            place = self._place(rows, len(times.points))(int(untimed.argmax()))
            raise Unanswerable("bad_time", f"There is a value but no time in {place}. Give it one, or remove the row.")
        # The labels of a long table mostly have the same times.
        parts = (own.points, own.absent, own.summaries)
        key = id(times) if rows is None else b"".join(part.tobytes() for part in parts if part is not None)
        if key not in self._grids:
            self._grids[key] = make_grid(own, self._limits)
        return self._grids[key]

    def build(self, offer: Offer) -> Series:
        checkpoint()
        catalogue, table = self._catalogue, self._table
        values, unit, notes = self._numbers(offer.column, offer.rows)
        if table.is_workbook and np.isnan(values).all():
            cause = "If it has formulas, their results were not saved: open the workbook in a spreadsheet and save it."
            raise Unanswerable("no_values", f"{quoted(offer.name)} has no values. {cause}")
        regressors = {}
        for regressor in self.regressors:
            if regressor.name == offer.name:
                detail = f"{quoted(offer.name)} is both the series and a regressor. Leave it out of regressors."
                raise Unanswerable("regressor_is_series", detail, "/regressors")
            if catalogue.timing(regressor.column)[1] is not catalogue.timing(offer.column)[1]:
                detail = f"{quoted(regressor.name)} has its own column of times. Name the time_column that both share."
                raise Unanswerable("no_times", detail, "/regressors")
            regressors[regressor.name], _, more = self._aligned(regressor, offer.rows)
            notes += more
        source, times = catalogue.timing(offer.column)
        about: tuple[Note, ...] = (*table.notes, *(catalogue.labels.notes if catalogue.labels else ()))
        name = None if len(table.names) == len(table.unnamed) == 1 else offer.name
        if source and source.guessed and offer.column in source.indexes:
            series = Series(values, None, regressors, name, None, unit, (*about, *notes))
        else:
            remarks = [note for note in catalogue.notes if offer.rows is None or note.code != "labels_merged"]
            timed = source.name(table) if source else None
            series = Series(values, None, regressors, name, timed, unit, (*about, *remarks, *notes))
            if source and times:
                grid = self._grid(times, offer.rows, values)
                series = grid.series(series)
        self._values += len(series.values) * (1 + len(regressors))
        self._limits.require("max_values", self._values, "values")
        return series


def _others(offers: Sequence[Offer], regressors: Sequence[Offer]) -> list[Offer]:
    taken = {regressor.name for regressor in regressors}
    found = [offer for offer in offers if offer.name not in taken]
    if not found:
        raise Unanswerable("no_values", "The table has no column of numbers left to analyse. Add one, or name it.")
    return found


def select(
    table: Table, limits: Limits, column: str | None, time_column: str | None, regressors: Sequence[str]
) -> Series:
    """One series. `column` may be left out where the table offers only one."""
    limits.require("max_regressors", len(regressors), "regressors")
    table = series_in_rows(table, limits) if table.times_in_header else table
    if column in (None, "value") and not regressors and "value" not in table.names:
        table = years_by_periods(table) or table
    catalogue = Catalogue(table, limits, [] if column is None else [column], time_column, regressors)
    builder = _Builder(catalogue, limits, regressors)
    if column is not None:
        return builder.build(catalogue.find(column))
    offers = _others(catalogue.offers(), builder.regressors)
    if len(offers) > 1:
        names = listed(offer.name for offer in offers)
        detail = f"The table has {len(offers):,} series. Choose one with column: {names}."
        raise Unanswerable("column_required", detail, "/column")
    return builder.build(offers[0])


def select_many(
    table: Table, limits: Limits, columns: Sequence[str] | None, time_column: str | None, regressors: Sequence[str]
) -> dict[str, Series | Refusal]:
    """Some series, or all, by name. What is wrong with one alone is returned in its place."""
    limits.require("max_regressors", len(regressors), "regressors")
    table = series_in_rows(table, limits) if table.times_in_header else table
    limits.require("max_batch_series", len(columns or ()), "series")
    catalogue = Catalogue(table, limits, columns, time_column, regressors)
    builder = _Builder(catalogue, limits, regressors)
    offered = {} if columns is not None else {o.name: o for o in _others(catalogue.offers(True), builder.regressors)}
    limits.require("max_batch_series", len(offered), "series")
    results: dict[str, Series | Refusal] = {}
    for name in dict.fromkeys(columns or offered):
        try:
            results[name] = builder.build(offered.get(name) or catalogue.find(name, "/columns"))
        except Unanswerable as refusal:
            results[name] = refusal.with_traceback(None)
    return results
