"""A table whose columns are read on demand, whatever kind of file it came from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.errors import Unanswerable, quoted
from service.tables.grouping import Groups
from service.tables.names import distinct
from service.tables.structure.cells import DATE, EMPTY, MISSING, NUMBER, kind_of, kinds_of, prevailing
from service.tables.times.stamps import END, NO_OFFSET, Stamps, parse_joined

# Text is a polars series of strings. A column that is plainly numbers or ISO times is kept in that smaller form.
Column = pl.Series | Floats | Stamps
Mask = NDArray[np.bool_]
Rows = slice | NDArray[Any]
EVERY_ROW = slice(None)
# Names the place of a position among the data rows, for a message: "row 12".
Place = Callable[[int], str]

# How many cells stand for a column.
SAMPLED = 10
# More labels than this are tidied without a look at whether they need it.
_FEW_LABELS = 10_000


class Loaded(NamedTuple):
    """Some columns, of one length."""

    columns: Mapping[int, Column]
    place: Place
    notes: tuple[Note, ...] = ()


class Label(NamedTuple):
    """One series of a long table."""

    name: str
    rows: Rows
    aliases: Sequence[str] = ()
    # The keys and values that identify a metric, and the shortest name that tells it from the table's others.
    tags: Mapping[str, str] | None = None
    short_name: str | None = None


@dataclass(kw_only=True)
class Table:
    """Named columns. `kinds` and `samples` describe the first cells of each; `load` reads the rest."""

    names: list[str]
    kinds: list[str]
    samples: Sequence[Sequence[str]]
    # Takes the columns wanted, and how many values each row counts for against `max_values`.
    reader: Callable[[Sequence[int], int], Loaded]
    notes: tuple[Note, ...] = ()
    unnamed: frozenset[int] = frozenset()
    aliases: Sequence[tuple[str, int]] = ()
    delimiter: str | None = None
    # Where the file itself divides the rows into series. The times are then the first column.
    labels: Sequence[Label] = ()
    # The times in the header, by column, where each row is a series.
    times_across: Mapping[int, str] | None = None
    # Empty columns to the left of the table, which count towards a position as they do in the sheet saved as CSV.
    margin: int = 0
    is_workbook: bool = False
    # The time of a Prometheus reply's newest sample, in microseconds.
    newest: int | None = None
    other_sheets: Callable[[], Iterator["Table"]] | None = None
    place: Place = field(init=False, default=str)
    _columns: dict[int, Column] = field(init=False, default_factory=dict)
    _label_groups: dict[int, Groups] = field(init=False, default_factory=dict)

    def load(self, indexes: Iterable[int], values_per_row: int = 0) -> None:
        """Read, in one pass, those of some columns that have not been read."""
        if absent := sorted(set(indexes) - self._columns.keys()):
            columns, self.place, notes = self.reader(absent, values_per_row)
            if not self._columns:
                self.notes += notes
            self._columns.update(columns)

    def column(self, index: int) -> Column:
        if index not in self._columns:
            self.load([index])
        return self._columns[index]

    def label_groups(self, index: int) -> Groups:
        """A column as labels: stripped, and carried down under merged cells."""
        if index not in self._label_groups:
            groups = Groups(as_text(self.column(index)))
            if len(groups) > _FEW_LABELS or any(
                not cell or cell != cell.strip() for cell in groups.cells(groups.firsts)
            ):
                groups = Groups(filled_down(groups.text.str.strip_chars().fill_null("")))
            self._label_groups[index] = groups
        return self._label_groups[index]

    def title(self, index: int) -> str:
        return f"column {quoted(self.names[index])}"


def take(column: Column, rows: Rows) -> Column:
    if rows is EVERY_ROW:
        return column
    if isinstance(column, pl.Series) and isinstance(rows, np.ndarray) and rows.dtype == bool:
        return column.filter(rows)
    return column[rows]


def is_empty(column: Column) -> Mask:
    if isinstance(column, pl.Series):
        return (column.str.strip_chars() == "").fill_null(True).to_numpy()
    return np.zeros(len(column), bool) if isinstance(column, Stamps) else np.isnan(column)


def as_text(column: Column) -> pl.Series:
    """A column as text that reads back as the same column, but for the offsets of times."""
    if isinstance(column, pl.Series):
        return column
    checkpoint()  # callers convert column after column
    if isinstance(column, Stamps):
        text = pl.Series(column.local.view("datetime64[us]")).dt.to_string("%F %T%.f")
        return text.str.strip_suffix(" 00:00:00")
    return pl.Series(column, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def filled_down(text: pl.Series) -> pl.Series:
    """Stripped text with each label carried down, if it is written once above its rows, as merged cells are."""
    blank = (text == "").fill_null(True)
    if not len(text) or blank[0] or 2 * blank.sum() < len(text):
        return text
    if ((labels := text.filter(~blank)) == labels.shift()).any():
        return text
    return text.set(blank, None).fill_null(strategy="forward")


def _with_offsets(column: Column) -> pl.Series:
    """A column as text, in which times keep their offsets."""
    if not isinstance(column, Stamps) or (column.offsets == NO_OFFSET).all():
        return as_text(column)
    offsets, rows = np.unique(column.offsets, return_inverse=True)
    endings = [
        "" if east == NO_OFFSET else f"{'-' if east < 0 else '+'}{abs(east) // 60:02}:{abs(east) % 60:02}"
        for east in offsets.tolist()
    ]
    return pl.Series(column.local.view("datetime64[us]")).dt.to_string("%F %T%.f") + pl.Series(endings)[rows]


def joined(parts: Sequence[Column]) -> Column:
    """One column from its parts, in order; text unless they all have one form."""
    if len(parts) == 1:
        return parts[0]
    floats = [part for part in parts if isinstance(part, np.ndarray)]
    if len(floats) == len(parts):
        return np.concatenate([np.empty(0), *floats])
    stamps = [part for part in parts if isinstance(part, Stamps)]
    if len(stamps) == len(parts):
        return Stamps(
            np.concatenate([part.local for part in stamps]), np.concatenate([part.offsets for part in stamps])
        )
    return pl.concat([_with_offsets(part) for part in parts], rechunk=False)


def cell_text(value: object) -> str:
    """A value from JSON or a spreadsheet, as a delimited file would have it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _iso_times(cells: Sequence[str]) -> Stamps | None:
    if kind_of(cells[0].strip()) != DATE:
        return None
    return parse_joined(np.frombuffer((chr(END).join(cells) + chr(END)).encode(), np.uint8), len(cells))


def column_of(values: Sequence[object], types: set[type] | None = None) -> Column:
    """A column from the values of JSON or a spreadsheet, and their `types` if those are known."""
    checkpoint()
    types = types or set(map(type, values))
    if types <= {float, int, NoneType}:
        return np.array(values, np.float64)
    if types == {str} and (times := _iso_times(cast("Sequence[str]", values))) is not None:
        return times
    return pl.Series(values=values if types <= {str, NoneType} else list(map(cell_text, values)), dtype=pl.String)


def sample_of(column: Column) -> list[str]:
    """The first few cells."""
    head = column[:SAMPLED]
    if isinstance(head, np.ndarray):
        return [cell_text(value) if value == value else "" for value in head.tolist()]
    if isinstance(head, Stamps):
        return [str(point) for point in head.local.view("datetime64[us]")]
    return [(cell or "").strip() for cell in head.to_list()]


def kind_of_column(column: Column) -> str:
    """The kind of the first cells that are not missing."""
    checkpoint()
    if isinstance(column, Stamps):
        return DATE
    if isinstance(column, np.ndarray):
        return EMPTY if np.isnan(column).all() else NUMBER
    kind = prevailing(kinds_of(sample_of(column)))
    if kind != EMPTY or column.null_count() == len(column):
        return kind
    return prevailing(kinds_of(sample_of(column.filter(~column.str.contains(MISSING)))))


def in_memory(columns: Mapping[str, Column], place: Place) -> Table:
    """A table of columns that have been read."""
    loaded = Loaded(dict(enumerate(columns.values())), place)
    return Table(
        names=distinct(name.strip() or f"column_{index + 1}" for index, name in enumerate(columns)),
        kinds=[kind_of_column(column) for column in columns.values()],
        samples=[sample_of(column) for column in columns.values()],
        reader=lambda *_: loaded,
        unnamed=frozenset(index for index, name in enumerate(columns) if not name),
    )


def long_table(times: Column, values: Column, place: Place, labels: Sequence[Label]) -> Table:
    """A table whose file said which rows belong to each series."""
    table = in_memory({"time": times, "value": values}, place)
    table.labels, table.kinds[1] = labels, NUMBER
    return table


def bad_cell(code: str, place: str, title: str, cell: object, problem: str) -> Unanswerable:
    return Unanswerable(code, f"In {title}, {place} has {quoted(cell_text(cell), 40)}, which {problem}")
