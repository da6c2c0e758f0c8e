"""The series that a table offers: its columns of numbers, or the labels of a long table."""

from collections.abc import Sequence
from typing import NamedTuple

from service.domain.results import Note
from service.errors import Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.structure import long, roles
from service.tables.structure.cells import DATE, EMPTY, NUMBER, plain_name
from service.tables.table import Labels, Names, Rows, Table, kind_of_column
from service.tables.times.column import Times
from service.tables.times.parts import TimeSource, read_source
from service.tables.values.numbers import Locale

_VALUE_NAMES = frozenset(["value", "obs_value", "_value", "wert", "valeur"])


class Offer(NamedTuple):
    """One series: a column, and in a long table the rows of one label."""

    name: str
    column: int
    rows: Rows | None = None


class Catalogue:
    """Reads the times, and with them in one pass the columns that are likely to be wanted."""

    def __init__(
        self,
        table: Table,
        limits: Limits,
        wanted: Sequence[str] | None,
        time_column: str | None,
        regressors: Sequence[str],
    ) -> None:
        self.table, self._limits = table, limits
        positions = ((str(index + 1), index) for index in range(len(table.names)))
        self.columns = Names(table.names, [*table.aliases, *positions])
        self.locale = Locale(table.samples, table.delimiter)
        self.notes: list[Note] = []
        self.times: Times | None = None
        self.labels = table.labels
        self.source = self._time_source(time_column)
        self._regressors = {self.columns.find(name) for name in regressors} - {None}
        self._label_columns: Sequence[int] = ()
        self._possible_labels = long.label_columns(table, self._time_columns)
        self._load(wanted)
        if self.source:
            self._read_times(self.source)
        elif time_column is None and (unread := roles.unread_times(table)) is not None:
            message = f"The rows are in the file's order: {table.title(unread)} was not read as times. If it has them, "
            self.notes.append(Note("time_column_ignored", message + "write them as in 2024-01-31T09:30:00."))
        self._time_named = time_column is not None
        self._other_times: dict[TimeSource, Times] = {}
        self._set_aside = roles.bookkeeping(table, self._time_columns)
        if self._set_aside:
            names = listed(table.names[index] for index in self._set_aside)
            self.notes.append(Note("index_column", f"Taken for row numbers or parts of the time, not values: {names}."))
        self._offers: tuple[list[Offer], Names] | None = None

    @property
    def _time_columns(self) -> tuple[int, ...]:
        return self.source.indexes if self.source else ()

    def _time_source(self, name: str | None) -> TimeSource | None:
        chosen = None if name is None else self.columns.find(name)
        if self.labels:
            return TimeSource((0,))
        if name is not None and chosen is None:
            if name == "none":
                return None
            detail = f"{self._unknown(name)} Give time_column one of {listed(self.table.names)}, or none."
            raise Unanswerable("unknown_column", detail, "/time_column")
        return roles.find_time(self.table, chosen)

    def _load(self, wanted: Sequence[str] | None) -> None:
        table = self.table
        numeric = [at for at, kind in enumerate(table.kinds) if kind == NUMBER and at not in self._time_columns]
        found = {self.columns.get(name) for name in wanted or ()}
        if wanted is None or (None in found and len(numeric) <= 2) or (not wanted and len(numeric) <= 2):
            found.update(numeric)
        indexes = {index for index in found | self._regressors if index is not None}
        # Only one label of a long table may be wanted, so its rows do not all count.
        values_per_row = 0 if self._possible_labels else max(len(wanted or ()), 1)
        table.load({*indexes, *self._time_columns}, values_per_row)

    def _read_times(self, source: TimeSource) -> None:
        table = self.table
        times = read_source(table, source, self.locale)
        if not self.labels:
            self._label_columns = long.separating_columns(table, self._possible_labels, times) or self._alternating(
                times
            )
        if self._label_columns:
            self.labels = long.labelled(table, self._label_columns, self._possible_labels, self._limits)
        title = table.title(source.indexes[0])
        if source.guessed and not self.labels and not roles.is_believable(times, table.names[source.indexes[0]]):
            self.source = None
            message = f"The rows are in the file's order: {title} does not run like times. If it is, set time_column."
            self.notes.append(Note("time_column_ignored", message))
            return
        self.times = times
        if source.guessed and not times.notes:
            message = f"The numbers in {title} were taken for the times. If they are not, set time_column=none."
            self.notes.append(Note("time_column_assumed", message))

    def _alternating(self, times: Times) -> list[int]:
        index, scheduled = long.alternating_column(self.table, self._possible_labels, times) or (None, False)
        if index is not None and not scheduled:
            message = f"All rows were read as one series, whatever their label in {self.table.title(index)}."
            self.notes.append(Note("labels_merged", f"{message} For the rows of one label, give it as column."))
        return [index] if index is not None and scheduled else []

    def timing(self, column: int) -> tuple[TimeSource | None, Times | None]:
        """The times that go with a column of values."""
        main = None if self.labels or self._time_named else self.source
        source = main and roles.time_beside(self.table, main.indexes[0], column)
        if not source:
            return self.source, self.times
        if source not in self._other_times:
            self._other_times[source] = read_source(self.table, source, self.locale)
        return source, self._other_times[source]

    def _value_columns(self, with_empty: bool = False) -> list[int]:
        table = self.table
        taken = {*self._time_columns, *self._label_columns, *self._set_aside, *self._regressors}
        kinds = {index: kind for index, kind in enumerate(table.kinds) if index not in taken}
        undecided = [index for index, kind in kinds.items() if kind == EMPTY]
        table.load(undecided)
        kinds |= {index: kind_of_column(table.column(index)) for index in undecided}
        found = [
            index
            for index, kind in kinds.items()
            if kind == NUMBER or (with_empty and kind == EMPTY and index not in table.unnamed)
        ]
        # With no column of numbers, reading the last one gives a refusal that names a cell.
        return found or [index for index, kind in kinds.items() if kind != DATE][-1:]

    def _long_offers(self, labels: Labels) -> tuple[list[Offer], Names]:
        columns = self._value_columns()
        columns = [index for index in columns if plain_name(self.table.names[index]) in _VALUE_NAMES][:1] or columns
        self._limits.require("max_columns", len(columns) * len(labels.names), "series in the long table")
        suffixes = [f"/{self.table.names[index]}" if len(columns) > 1 else "" for index in columns]
        offers = [
            Offer(name + suffix, column, rows)
            for name, rows in zip(labels.names, labels.rows, strict=True)
            for column, suffix in zip(columns, suffixes, strict=True)
        ]
        aliases = (
            (alias + ending, label * len(columns) + at)
            for alias, label in (*labels.aliases, *((name, label) for label, name in enumerate(labels.names)))
            for at, suffix in enumerate(suffixes)
            for ending in {suffix, ""}
        )
        return offers, Names([offer.name for offer in offers], aliases)

    def _labelled(self, labels: Labels) -> tuple[list[Offer], Names]:
        if self._offers is None:
            self._offers = self._long_offers(labels)
        return self._offers

    def offers(self, with_empty: bool = False) -> list[Offer]:
        """Every series, but for those that serve as regressors."""
        if self.labels:
            return self._labelled(self.labels)[0]
        return [Offer(self.table.names[index], index) for index in self._value_columns(with_empty)]

    def find(self, name: str, pointer: str = "/column") -> Offer:
        table = self.table
        if self.labels:
            offers, names = self._labelled(self.labels)
            if (found := names.find(name)) is not None:
                return offers[found]
            index = self.columns.get(name)
            if index is not None and index not in self._time_columns:
                if len(self.labels.names) == 1:
                    return Offer(name, index, self.labels.rows[0])
                among = listed(offer.name for offer in [o for o in offers if o.column == index] or offers)
                detail = f"The table is long, so {table.title(index)} holds many series. Name one of them: {among}."
                raise Unanswerable("column_required", detail, pointer)
        elif (index := self.columns.find(name)) is not None:
            return Offer(table.names[index], index)
        elif (index := long.column_with_label(table, self._possible_labels, name)) is not None:
            offers, names = self._long_offers(long.labelled(table, [index], [], self._limits))
            if (found := names.find(name)) is not None:
                return offers[found]
        known = listed(offer.name for offer in self.offers()) or listed(table.names)
        raise Unanswerable("unknown_column", f"{self._unknown(name)} Use one of {known}.", pointer)

    def _unknown(self, name: str) -> str:
        causes = (note.message for note in self.table.notes if note.code == "encoding_assumed")
        return " ".join([f"No column is named {quoted(name)}.", *causes])
