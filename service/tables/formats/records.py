"""Tables in JSON: records, bare or wrapped in an object or one to a line, and the other shapes that pandas writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, listed, quoted
from service.settings import Limits
from service.tables.formats.outline import Outline, outline, parse, pieces
from service.tables.formats.prometheus import is_prometheus, read_prometheus
from service.tables.formats.workbook import table_of_rows
from service.tables.structure.cells import DATE, kind_of, names_time
from service.tables.structure.rows import compact
from service.tables.table import Column, Table, cell_text, column_of, distinct, in_memory, joined, kind_of_column

_PLACEHOLDER = "\0longest array"


@dataclass(frozen=True)
class _LongArray:
    """An array that is parsed a piece at a time."""

    data: bytes
    shape: Outline


def _pieces(array: list[Any] | _LongArray) -> Iterator[list[Any]]:
    return iter([array]) if isinstance(array, list) else pieces(array.data, array.shape)


def _first(array: object) -> object:
    return next(chain.from_iterable(_pieces(array)), None) if isinstance(array, list | _LongArray) else None


def _document(data: bytes, shape: Outline) -> Any:
    """The parsed body, with its longest array left for later if it is long."""
    if len(shape.cuts) == 2 and not shape.lines:
        return parse(data)
    array = _LongArray(data, shape)

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: restored(item) for key, item in value.items()}
        return (
            [restored(item) for item in value] if isinstance(value, list) else array if value == _PLACEHOLDER else value
        )

    if shape.lines:
        return array
    return restored(parse(data[: shape.cuts[0]] + b'"\\u0000longest array"' + data[shape.cuts[-1] + 1 :]))


def _by_key(records: Sequence[dict[str, Any]], limits: Limits) -> dict[str, list[Any]]:
    # Records of one size that all have the first one's keys have no others, which saves looking for them.
    if len(set(map(len, records))) == 1:
        with suppress(KeyError):
            return {key: list(map(itemgetter(key), records)) for key in records[0]}
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.require("max_columns", len(keys), "columns")
    limits.require("max_cells", len(keys) * len(records), "cells")
    return {key: [record.get(key) for record in records] for key in keys}


def _fields(records: Sequence[dict[str, Any]], limits: Limits, prefix: str = "") -> Iterator[tuple[str, Column]]:
    """The columns of some records; a nested object gives columns named outer.inner."""
    for key, values in _by_key(records, limits).items():
        if isinstance(next((value for value in values if value is not None), None), dict):
            yield from _fields([v if isinstance(v, dict) else {} for v in values], limits, f"{prefix}{key}.")
        else:
            yield prefix + key, column_of(values)


def _small(column: Column) -> Column:
    return compact(column, DATE) if kind_of_column(column) == DATE else column


def _of_records(array: list[Any] | _LongArray, limits: Limits) -> Table:
    parts: dict[str, list[Column]] = {}
    heights: list[int] = []
    for records in _pieces(array):
        if set(map(type, records)) - {dict}:
            at = sum(heights) + next(at for at, record in enumerate(records) if not isinstance(record, dict))
            raise Unanswerable("not_a_record", f"Item {at + 1} is not an object like the others. Send only records.")
        found = dict(_fields(records, limits))
        names = list(parts | found)
        limits.require("max_columns", len(names), "columns")
        limits.require("max_cells", len(names) * (sum(heights) + len(records)), "cells")
        for name in names:
            if name not in parts:
                parts[name] = [np.full(height, np.nan) for height in heights]
            parts[name].append(_small(found[name]) if name in found else np.full(len(records), np.nan))
        heights.append(len(records))
    return _table({name: joined(parts.pop(name)) for name in list(parts)}, "record", limits)


def _table(columns: Mapping[str, Column], item: str, limits: Limits) -> Table:
    limits.require("max_columns", len(columns), "columns")
    return in_memory(columns, lambda position: f"{item} {position + 1}")


def _whole(array: list[Any] | _LongArray) -> Column:
    return joined([_small(column_of(values)) for values in _pieces(array)])


def _is_array(value: object) -> bool:
    return isinstance(value, list | _LongArray)


def _are_indexes(keys: Iterable[str]) -> bool:
    first = next(iter(keys), "")
    return first.lstrip("-").isdigit() or kind_of(first) == DATE


def _rows(array: list[Any] | _LongArray) -> Callable[[], Iterator[Sequence[Any]]]:
    def rows() -> Iterator[Sequence[Any]]:
        items = chain.from_iterable(_pieces(array))
        return (item if isinstance(item, list) else [item] for item in items)

    return rows


def _of_split(value: dict[str, Any], limits: Limits) -> Table | None:
    """pandas' split orient, for a frame or a series."""
    if "columns" in value and isinstance(value["columns"], list):
        names = distinct(map(cell_text, value["columns"]))
        records = (
            [dict(zip(names, row, strict=False)) if isinstance(row, list) else {} for row in rows]
            for rows in _pieces(value["data"])
        )
        fields = [dict(_fields(some, limits)) | {"\0": np.full(len(some), np.nan)} for some in records]
        columns = {name: joined([some.get(name, some["\0"]) for some in fields]) for name in names}
    elif "index" in value:
        columns = {cell_text(value.get("name")) or "value": _whole(value["data"])}
    else:
        return None
    if _is_array(value.get("index")):
        columns = {"": _whole(value["index"]), **columns}
    return _table(columns, "row", limits) if len(set(map(len, columns.values()))) == 1 else None


def _of_object(value: dict[str, Any], limits: Limits, nested: bool) -> Table | None:
    """An object that is itself a table: of arrays, of columns by index, or of rows by index."""
    items = list(value.values())
    if _is_array(value.get("data")) and not isinstance(_first(value["data"]), dict) and (t := _of_split(value, limits)):
        return t
    arrays = {key: item for key, item in value.items() if _is_array(item) and not isinstance(_first(item), dict | list)}
    # Without a time, arrays beside other members are more likely a request with a misspelt "series".
    if len(arrays) > 1 and (any(map(names_time, arrays)) or (len(arrays) == len(value) and not nested)):
        columns = {key: _whole(item) for key, item in arrays.items()}
        return _table(columns, "position", limits) if len(set(map(len, columns.values()))) == 1 else None
    if items and all(isinstance(item, dict) for item in items):
        if all(map(_are_indexes, items)) and not (_are_indexes(value) and len(value) > len(items[0])):
            index = list(dict.fromkeys(chain.from_iterable(items)))
            limits.require("max_cells", len(index) * len(items), "cells")
            columns = {key: column_of(list(map(item.get, index))) for key, item in value.items()}
            return _table({"": column_of(index), **columns}, "row", limits)
        if _are_indexes(value):
            return _table({"": column_of(list(value)), **dict(_fields(items, limits))}, "row", limits)
    elif _are_indexes(value) and not any(isinstance(item, dict) or _is_array(item) for item in items):
        return _table({"": column_of(list(value)), "value": column_of(items)}, "row", limits)
    return None


def _size(value: object) -> int:
    """Roughly how many items a value has, at any depth."""
    if isinstance(value, _LongArray):
        return len(value.data)
    if isinstance(value, list):
        return len(value) * max(map(_size, value[:2]), default=0)
    return sum(map(_size, value.values())) if isinstance(value, dict) else 1


def _find(value: Any, limits: Limits, nested: bool = False) -> Table | None:
    """The value as a table, or else the largest table inside it."""
    checkpoint()
    if isinstance(value, dict):
        if table := _of_object(value, limits, nested):
            return table
        for key in sorted(value, key=lambda key: -_size(value[key]))[:3]:
            if table := _find(value[key], limits, nested=True):
                rest = listed((other for other in value if other != key), 8)
                ignored = f", and {rest} beside it ignored: options for a table go in the query string" if rest else ""
                table.notes += (Note("json_member", f"The table under {quoted(key)} was read{ignored}."),)
                return table
        return None
    first = _first(value)
    if isinstance(value, list) and isinstance(first, dict) and len(value) <= 2:
        # A reply's one result, or its page of results after some metadata.
        inner = value[-1]
        wraps = _is_array(inner) or (len(value) == 1 and _size(inner) > len(first))
        if wraps and (table := _find(inner, limits, nested=True)):
            return table
    if isinstance(first, dict):
        return _of_records(value, limits)
    return table_of_rows(_rows(value), limits) if isinstance(first, list) else None


def read_json(data: bytes, limits: Limits) -> Table:
    shape = outline(data, limits)
    if is_prometheus(data) and not shape.lines:
        return read_prometheus(data, limits)
    document = _document(data, shape)
    if table := _find(document, limits):
        return table
    if _first(document) is not None:
        return _table({"": _whole(document)}, "position", limits)
    raise Unanswerable(
        "no_series",
        'The JSON body has no series. Send {"series": [1.2, 0.7, …]}, an array of numbers, an array of records '
        "or a Prometheus query_range reply.",
    )
