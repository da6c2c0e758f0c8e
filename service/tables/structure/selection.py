"""From a table and the names in a request to series on their grid."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.names import Names
from service.tables.structure.catalogue import Catalogue, Offer
from service.tables.structure.cells import DATE
from service.tables.structure.pivots import upright
from service.tables.table import Place, Rows, Table, as_text
from service.tables.times.column import RowTimes
from service.tables.times.grid import Grid, make_grid
from service.tables.values.missing import without_codes
from service.tables.values.numbers import Numbers, read_numbers
from service.tables.values.readings import Readings, read_together, readings_of
from service.tables.values.signs import with_marks_beside


class _Builder:
    """Builds the series of one request, which share their times, grids and regressors, and one limit."""

    def __init__(self, catalogue: Catalogue, limits: Limits, regressors: Sequence[str]) -> None:
        self._catalogue, self._table, self._limits = catalogue, catalogue.table, limits
        self._regressors = [self._regressor(name) for name in catalogue.rejoined(regressors)]
        self._grids: dict[bytes | int, Grid] = {}
        self._readings: dict[int, Readings] = {}
        self._whole_columns: dict[int, Numbers | None] = {}
        self._values = 0

    def _regressor(self, name: str) -> Offer:
        """A column goes row by row with the series; another label of a long table goes by time."""
        index = self._catalogue.columns.find(name)
        return self._catalogue.find(name, "/regressors") if index is None else Offer(self._table.names[index], index)

    def offers(self, with_empty: bool = False) -> list[Offer]:
        """The series that are not regressors."""
        taken = {regressor.name for regressor in self._regressors}
        found = [offer for offer in self._catalogue.offers(with_empty) if offer.name not in taken]
        if not found:
            raise Unanswerable("no_values", "The table has no column of numbers left to analyse. Add one, or name it.")
        return found

    def prepare(self, offers: Sequence[Offer]) -> None:
        """Read in one pass what many series will need, and convert their text together."""
        table = self._table
        indexes = {offer.column for offer in (*offers, *self._regressors)}
        sources = {self._catalogue.source_for(index) for index in indexes}
        table.load(indexes.union(*(source.indexes for source in sources if source)))
        texts = {index: column for index in indexes if isinstance(column := table.column(index), pl.Series)}
        self._readings.update(read_together(texts))

    def _place(self, rows: Rows | None, height: int) -> Place:
        place = self._table.place
        if isinstance(rows, slice):
            return lambda position: place(range(height)[rows][position])
        return place if rows is None else lambda position: place(int(rows[position]))

    def _read_whole(self, index: int) -> Numbers:
        table = self._table
        cells = self._readings.get(index) or table.column(index)
        return read_numbers(cells, table.title(index), table.place, self._catalogue.locale)

    def _read_signed(self, index: int) -> Numbers:
        numbers = self._read_whole(index)
        values, notes = with_marks_beside(numbers.values, self._table, index)
        return Numbers(values, numbers.unit, numbers.notes + notes)

    def _read_label(self, index: int, rows: Rows, place: Place) -> Numbers:
        """All labels together settle the decimal mark, unless they differ in it or have units."""
        if index not in self._whole_columns:
            try:
                numbers = self._read_whole(index)
                self._whole_columns[index] = None if numbers.unit else numbers
            except Unanswerable:
                self._whole_columns[index] = None
        if whole := self._whole_columns[index]:
            return whole._replace(values=whole.values[rows])
        if index not in self._readings:
            self._readings[index] = readings_of(as_text(self._table.column(index)))
        return read_numbers(self._readings[index][rows], self._table.title(index), place, self._catalogue.locale)

    def _numbers(self, index: int, rows: Rows | None) -> Numbers:
        checkpoint()
        title = self._table.title(index)
        if self._table.kinds[index] == DATE:
            raise Unanswerable("not_a_number", f"The {title} has times, not values. Name a column of numbers.")
        place = self._place(rows, len(self._table.column(index)))
        numbers = self._read_signed(index) if rows is None else self._read_label(index, rows, place)
        # Prometheus leaves a missing sample out, so a 999 there is a reading, and may be the one to alert on.
        is_prometheus = self._table.newest is not None
        return numbers if is_prometheus else without_codes(numbers, title, place)

    def _aligned(self, regressor: Offer, offer: Offer) -> Numbers:
        """A regressor's value for each row of a series."""
        catalogue, times = self._catalogue, self._catalogue.times
        if regressor.name == offer.name:
            detail = f"{quoted(offer.name)} is both the series and a regressor. Leave it out of regressors."
            raise Unanswerable("regressor_is_series", detail, "/regressors")
        if catalogue.source_for(regressor.column) != catalogue.source_for(offer.column):
            detail = f"{quoted(regressor.name)} has its own column of times. Name the time_column that both share."
            raise Unanswerable("no_times", detail, "/regressors")
        if regressor.rows is None:
            return self._numbers(regressor.column, offer.rows)
        if times is None:
            raise Unanswerable("no_times", "Labels of a long table are matched by time. Name the time_column.")
        numbers = self._numbers(regressor.column, regressor.rows)
        own, wanted = times.points[regressor.rows], times.points[slice(None) if offer.rows is None else offer.rows]
        if not len(own):
            return numbers._replace(values=np.full(len(wanted), np.nan))
        order = np.argsort(own, kind="stable")
        nearest = order[np.minimum(np.searchsorted(own[order], wanted), len(own) - 1)]
        return numbers._replace(values=np.where(own[nearest] == wanted, numbers.values[nearest], np.nan))

    def _grid(self, times: RowTimes, rows: Rows | None, values: Floats) -> Grid:
        own = times if rows is None else times.take(rows)
        if own.absent is not None and (untimed := own.absent & ~np.isnan(values)).any():
            place = self._place(rows, len(times.points))(int(untimed.argmax()))
            raise Unanswerable("bad_time", f"There is a value but no time in {place}. Give it one, or remove the row.")
        # The labels of a long table mostly have the same times.
        parts = (own.points, own.absent, own.summaries, own.offsets)
        key = id(times) if rows is None else b"".join(part.tobytes() for part in parts if part is not None)
        if key not in self._grids:
            self._grids[key] = make_grid(own, self._limits)
        return self._grids[key]

    def _remarks(self, offer: Offer) -> list[Note]:
        return [note for note in self._catalogue.notes if not (offer.label and note.code == "labels_merged")]

    def build(self, offer: Offer) -> Series:
        table = self._table
        values, unit, notes = self._numbers(offer.column, offer.rows)
        regressors = {}
        for regressor in self._regressors:
            aligned = self._aligned(regressor, offer)
            regressors[regressor.name] = aligned.values
            notes += aligned.notes
        source, remarks = self._catalogue.source_for(offer.column), self._remarks(offer)
        if source and source.guessed and offer.column in source.indexes:  # asked for as values, so the guess was wrong
            source, remarks = None, []
        series = Series(
            values,
            regressors=regressors,
            column=None if len(table.names) == len(table.unnamed) == 1 else offer.name,
            time_column=source.name(table) if source else None,
            unit=unit,
            notes=(*table.notes, *remarks, *notes),
            labels=offer.label.tags if offer.label else None,
        )
        if source and (times := self._catalogue.times_of(source)):
            series = self._grid(times, offer.rows, values).series(series)
        self._values += len(series.values) * (1 + len(regressors))
        self._limits.require("max_values", self._values, "values")
        return series


def _has_any(catalogue: Catalogue, names: Sequence[str]) -> bool:
    for name in catalogue.rejoined(names):
        try:
            catalogue.find(name)
        except Unanswerable as refusal:
            if refusal.code == "unknown_column":
                continue
        return True
    return False


def _catalogue(
    table: Table, limits: Limits, wanted: Sequence[str] | None, time_column: str | None, regressors: Sequence[str]
) -> Catalogue:
    """Of the table or, if it has none of the series that are wanted, of the first other sheet that has one."""
    limits.require("max_regressors", len(regressors), "regressors")
    names = wanted or ()

    def opened(sheet: Table) -> Catalogue:
        return Catalogue(upright(sheet, [*names, *regressors], limits), limits, wanted, time_column, regressors)

    def candidates() -> Iterator[Catalogue]:
        # A name among the cells of another sheet may be no more than an entry in a list of codes.
        for sheet in table.other_sheets() if table.other_sheets else ():
            columns = Names(sheet.names, sheet.aliases)
            if sheet.times_across or any(columns.get(name) is not None for name in names):
                with suppress(Unanswerable):
                    yield opened(sheet)

    first = opened(table)
    if not names or not table.other_sheets or _has_any(first, names):
        return first
    return next((other for other in candidates() if _has_any(other, names)), first)


def select(
    table: Table, limits: Limits, column: str | None, time_column: str | None, regressors: Sequence[str]
) -> Series:
    """One series. `column` may be left out where the table offers only one."""
    catalogue = _catalogue(table, limits, [] if column is None else [column], time_column, regressors)
    builder = _Builder(catalogue, limits, regressors)
    offers = builder.offers() if column is None else [catalogue.find(column)]
    if len(offers) > 1:
        names = listed(offer.short_name for offer in offers)
        detail = f"The table has {len(offers):,} series. Choose one with column: {names}."
        if len(table.unnamed) == len(table.names) == len(offers):
            detail += " If it is one list of numbers, put it on one line, or one number on each."
        raise Unanswerable("column_required", detail, "/column")
    builder.prepare(offers)
    return builder.build(offers[0])


def select_many(
    table: Table, limits: Limits, columns: Sequence[str] | None, time_column: str | None, regressors: Sequence[str]
) -> dict[str, Series | Refusal]:
    """Some series, or all, by name. What is wrong with one alone is returned in its place."""
    limits.require("max_batch_series", len(columns or ()), "series")
    catalogue = _catalogue(table, limits, columns or None, time_column, regressors)
    builder = _Builder(catalogue, limits, regressors)
    columns = catalogue.rejoined(columns or ())
    offers = {} if columns else {offer.name: offer for offer in builder.offers(with_empty=True)}
    limits.require("max_batch_series", len(offers), "series")
    names = list(dict.fromkeys(columns or offers))
    results: dict[str, Series | Refusal] = {}
    for name in columns:
        try:
            offers[name] = catalogue.find(name, "/columns")
        except Unanswerable as refusal:
            results[name] = refusal.with_traceback(None)
    builder.prepare(list(offers.values()))
    for name, offer in offers.items():
        try:
            results[name] = builder.build(offer)
        except Unanswerable as refusal:
            results[name] = refusal.with_traceback(None)
    return {name: results[name] for name in names}
