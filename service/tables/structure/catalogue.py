"""The series that a table offers: its columns of numbers, or the labels of a long table."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from service.advice import Advice
from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.names import Names, rejoined
from service.tables.structure import long, roles
from service.tables.structure.cells import DATE, EMPTY, NUMBER, plain_name
from service.tables.table import Label, Rows, Table, kind_of_column
from service.tables.times.column import RowTimes
from service.tables.times.parts import TimeSource, read_source, without_values
from service.tables.values.numbers import Locale

# What statistical offices and databases call the one column of values in a long table.
_VALUE_NAMES = frozenset(["value", "obs_value", "_value", "wert", "valeur", "valor", "valore", "waarde"])
# These notes explain why a name may be absent.
_CAUSES = ("encoding_assumed", "no_header", "second_table")


class Offer(NamedTuple):
    """One series: a column, and in a long table one label."""

    name: str
    column: int
    label: Label | None = None

    @property
    def rows(self) -> Rows | None:
        return self.label.rows if self.label else None

    @property
    def short_name(self) -> str:
        return (self.label and self.label.short_name) or self.name


class _Offers(NamedTuple):
    all: list[Offer]
    names: Names

    def find(self, name: str) -> Offer | None:
        found = self.names.find(name)
        return None if found is None else self.all[found]


class Catalogue:
    """Reads the times, and with them in one pass the columns that are likely to be wanted.

    `wanted` is None for every series, and empty for the table's only one.
    """

    def __init__(
        self,
        table: Table,
        limits: Limits,
        wanted: Sequence[str] | None,
        time_column: str | None,
        regressors: Sequence[str],
    ) -> None:
        self.table, self._limits = table, limits
        positions = ((str(table.margin + index + 1), index) for index in range(len(table.names)))
        self.columns = Names(table.names, [*table.aliases, *positions])
        self.locale = Locale(table.samples, table.delimiter)
        self.notes: list[Note] = []
        self.times: RowTimes | None = None
        self.labels = table.labels
        self._time_named = time_column is not None
        self.source = self._time_source(time_column)
        self._regressors = {self.columns.find(name) for name in rejoined(regressors, table.names)}
        if self.source and len(self.source.parts) > 1:
            self.source = self._without_wanted(self.source, wanted or ())
        self._label_columns: Sequence[int] = ()
        self._possible_labels = long.label_columns(table, self._time_columns)
        self._sources: dict[int, TimeSource] = {}
        self._other_times: dict[TimeSource, RowTimes] = {}
        self._offers_by_column: dict[int, _Offers] = {}
        self._load(wanted)
        if self.source:
            self._read_times(self.source)
        elif time_column is None and (unread := roles.unread_times(table)) is not None:
            message = f"The rows are in the file's order: {table.title(unread)} was not read as times. If it has them, "
            self.notes.append(Note("time_column_ignored", message + "write them as in 2024-01-31T09:30:00."))
        self._set_aside = roles.bookkeeping(table, self._time_columns)
        if self._set_aside:
            names = listed(table.names[index] for index in self._set_aside)
            self.notes.append(Note("index_column", f"Taken for row numbers or parts of the time, not values: {names}."))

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

    def _without_wanted(self, source: TimeSource, wanted: Sequence[str]) -> TimeSource:
        """The one series that is asked for is no part of its own times. A regressor, such as the hour, may be."""
        named = {self.columns.get(name) for name in wanted}
        for part in source.parts[1:]:
            if named == {part}:
                return source.before(part)
        return without_values(self.table, source, named | self._regressors)

    def _load(self, wanted: Sequence[str] | None) -> None:
        table, times = self.table, self._time_columns
        numeric = [index for index, kind in enumerate(table.kinds) if kind == NUMBER and index not in times]
        found = {self.columns.get(name) for name in wanted or ()}
        unsettled = not wanted or None in found
        if wanted is None or (unsettled and len(numeric) <= 2):
            found.update(numeric)
        indexes = {index for index in found | self._regressors if index is not None}
        firsts = list(zip(*(table.samples[index] for index in times), strict=False))
        if len(set(firsts)) < len(firsts) or None in found or (wanted is None and len(numeric) == 1):
            indexes.update(self._possible_labels)  # the table is likely long
        # Only one label of a long table may be wanted, so its rows do not all count.
        values_per_row = 0 if self._possible_labels else max(len(found - {None}) if wanted else 1, 1)
        table.load({*indexes, *times}, values_per_row)

    def _read_times(self, source: TimeSource) -> None:
        table, first = self.table, source.indexes[0]
        times = read_source(table, source, self.locale)
        if not self.labels:
            self._find_labels(times)
        if source.guessed and not self.labels and not roles.is_believable(times, table.names[first]):
            self.source = None
            message = f"The rows are in the file's order: {table.title(first)} does not run like times."
            advice = Advice("If it has them, name it", {"time_column": table.names[first]})
            self.notes.append(Note("time_column_ignored", message, advice))
            return
        self.times = times
        if source.guessed and not times.notes:
            message = f"The numbers in {table.title(first)} were taken for the times."
            advice = Advice("If they are not, keep the file's order", {"time_column": "none"})
            self.notes.append(Note("time_column_assumed", message, advice))

    def _find_labels(self, times: RowTimes) -> None:
        table = self.table
        columns = long.separating_columns(table, self._possible_labels, times)
        if not columns and (found := long.alternating_column(table, self._possible_labels, times)):
            index, scheduled = found
            if scheduled:
                columns = [index]
            else:
                message = f"All rows were read as one series, whatever their label in {table.title(index)}."
                self.notes.append(Note("labels_merged", f"{message} For the rows of one label, give it as column."))
        if columns:
            self._label_columns = columns
            self.labels = long.labelled(table, columns, self._possible_labels, self._limits)
            names = listed(table.names[index] for index in columns)
            self.notes.append(Note("long_table", f"The table is long: each label in {names} was read as a series."))

    def source_for(self, column: int) -> TimeSource | None:
        """The columns of times that go with a column of values."""
        if self.labels or self._time_named or not self.source:
            return self.source
        if column not in self._sources:
            checkpoint()
            self._sources[column] = roles.time_beside(self.table, self.source.indexes[0], column) or self.source
        return self._sources[column]

    def times_of(self, source: TimeSource | None) -> RowTimes | None:
        if source is None or source == self.source:
            return self.times
        if source not in self._other_times:
            self._other_times[source] = read_source(self.table, source, self.locale)
        return self._other_times[source]

    @cached_property
    def _kinds(self) -> dict[int, str]:
        """The kind of each column that may have values, judged by all of it where its first cells are empty."""
        table = self.table
        taken = {*self._time_columns, *self._label_columns, *self._set_aside, *self._regressors}
        kinds = {index: kind for index, kind in enumerate(table.kinds) if index not in taken}
        undecided = [index for index, kind in kinds.items() if kind == EMPTY]
        table.load(undecided)
        return kinds | {index: kind_of_column(table.column(index)) for index in undecided}

    def _value_columns(self, with_empty: bool = False) -> list[int]:
        found = [
            index
            for index, kind in self._kinds.items()
            if kind == NUMBER or (with_empty and kind == EMPTY and index not in self.table.unnamed)
        ]
        # With no column of numbers, reading the last one gives a refusal that names a cell.
        return found or [index for index, kind in self._kinds.items() if kind != DATE][-1:]

    def _offers_of(self, labels: Sequence[Label]) -> _Offers:
        names, columns = self.table.names, self._value_columns()
        columns = [index for index in columns if plain_name(names[index]) in _VALUE_NAMES][:1] or columns
        self._limits.require("max_columns", len(columns) * len(labels), "series in the long table")
        offers: list[Offer] = []
        aliases = []
        for label in labels:
            checkpoint()
            for column in columns:
                suffix = f"/{names[column]}" if len(columns) > 1 else ""
                spellings = (label.name, *label.aliases)
                aliases += [(spelling + ending, len(offers)) for spelling in spellings for ending in {suffix, ""}]
                offers.append(Offer(label.name + suffix, column, label))
        return _Offers(offers, Names([offer.name for offer in offers], aliases))

    @cached_property
    def _labelled(self) -> _Offers:
        return self._offers_of(self.labels)

    def offers(self, with_empty: bool = False) -> list[Offer]:
        """Every series, but for those that serve as regressors."""
        if self.labels:
            return self._labelled.all
        return [Offer(self.table.names[index], index) for index in self._value_columns(with_empty)]

    def _find_in_long(self, name: str, pointer: str) -> Offer | None:
        if offer := self._labelled.find(name):
            return offer
        index = self.columns.get(name)
        if index is None or index in self._time_columns:
            return None
        if len(self.labels) == 1:
            return Offer(name, index, self.labels[0])
        among = [offer for offer in self.offers() if offer.column == index] or self.offers()
        detail = f"The table is long, so {self.table.title(index)} holds many series. Name one of them: "
        raise Unanswerable("column_required", f"{detail}{listed(offer.short_name for offer in among)}.", pointer)

    @cached_property
    def _columns_by_label(self) -> dict[str, int]:
        return long.columns_by_label(self.table, self._possible_labels, self._limits)

    def _find_in_wide(self, name: str) -> Offer | None:
        if (index := self.columns.find(name)) is not None:
            return Offer(self.table.names[index], index)
        if (index := self._columns_by_label.get(name.strip().lower())) is None:
            return None
        if index not in self._offers_by_column:
            self._offers_by_column[index] = self._offers_of(long.labelled(self.table, [index], [], self._limits))
        return self._offers_by_column[index].find(name)

    def rejoined(self, pieces: Sequence[str]) -> list[str]:
        """Names from a list that may have divided some at their commas."""
        offers = self.offers() if self.labels and len(pieces) > 1 else []
        aliases = (alias for label in self.labels for alias in label.aliases) if offers else ()
        return rejoined(pieces, chain(self.table.names, (offer.name for offer in offers), aliases))

    @cached_property
    def _choices(self) -> str:
        return listed(offer.short_name for offer in self.offers()) or listed(self.table.names)

    def find(self, name: str, pointer: str = "/column") -> Offer:
        checkpoint()
        if offer := self._find_in_long(name, pointer) if self.labels else self._find_in_wide(name):
            return offer
        raise Unanswerable("unknown_column", f"{self._unknown(name)} Use one of {self._choices}.", pointer)

    def _unknown(self, name: str) -> str:
        causes = (note.message for note in self.table.notes if note.code in _CAUSES)
        return " ".join([f"No column is named {quoted(name)}.", *causes])
