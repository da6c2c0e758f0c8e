"""Finding the table in a JSON document, in the shapes that pandas, databases and dashboards give it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, Unsupported, listed, quoted
from service.settings import Limits
from service.tables.formats.cell_rows import CellRows
from service.tables.formats.json.outline import outline
from service.tables.formats.json.prometheus import is_prometheus, metric_labels, metric_name, read_prometheus
from service.tables.formats.json.records import (
    LongArray,
    column_from,
    fields_of,
    first_of,
    is_array,
    items_of,
    of_records,
    parsed,
    pieces_of,
    table_of,
)
from service.tables.names import distinct
from service.tables.structure.cells import DATE, NUMBER, kind_of
from service.tables.structure.roles import find_time
from service.tables.table import Column, Table, cell_text, column_of, joined, long_table
from service.tables.times.patterns import names_time

# Where pandas, InfluxDB, SQL services and data vendors put the rows of a table and the names of its columns.
_ROWS_KEYS = ("data", "values", "rows")
_NAMES_KEYS = ("columns", "column_names", "fields", "headers")
# What charting libraries and monitoring services call the name of a series.
_TITLE_KEYS = ("name", "target", "label", "metric", "id")
_MOST_MEMBERS_TRIED = 3


def _are_indexes(keys: Iterable[str]) -> bool:
    first = next(iter(keys), "")
    return first.lstrip("-").isdigit() or kind_of(first) == DATE


def _is_flat(value: object) -> bool:
    return is_array(value) and not isinstance(first_of(value), dict | list)


def _rows(array: list[Any] | LongArray) -> Iterator[Sequence[Any]]:
    return (item if isinstance(item, list) else [item] for item in items_of(array))


def _names(fields: list[Any]) -> list[str]:
    return distinct(cell_text(field.get("name") if isinstance(field, dict) else field) for field in fields)


def _of_columns(columns: Mapping[str, Column], item: str, limits: Limits) -> Table | None:
    return table_of(columns, item, limits) if len(set(map(len, columns.values()))) == 1 else None


def _of_named_rows(value: dict[str, Any], limits: Limits) -> Table | None:
    """Rows as arrays, with the names of their columns beside them; or pandas' split orient for one series."""
    rows = next((value[key] for key in _ROWS_KEYS if is_array(value.get(key))), None)
    fields = next((value[key] for key in _NAMES_KEYS if isinstance(value.get(key), list)), None)
    if rows is None or isinstance(first_of(rows), dict):
        return None
    if fields is not None:
        names = _names(fields)
        limits.require("max_columns", len(names), "columns")
        parts: list[list[Column]] = []
        for piece in pieces_of(rows):
            some = list(_rows(piece))
            if wrong := set(map(len, some)) - {len(names)}:
                detail = f"A row has {wrong.pop()} cells, and there are {len(names)} names of columns. Make them match."
                raise Unanswerable("ragged_row", detail)
            parts.append([column_of(cells) for cells in zip(*some, strict=True)])
        columns = dict(zip(names, map(joined, zip(*parts, strict=False)), strict=False))
    elif "index" in value:
        columns = {cell_text(value.get("name")) or "value": column_from(rows)}
    else:
        return None
    if is_array(value.get("index")):
        columns = {"": column_from(value["index"]), **columns}
    return _of_columns(columns, "row", limits)


def _frame_fields(value: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of a Grafana data frame, if the value is one."""
    fields = value["schema"].get("fields") if isinstance(value.get("schema"), dict) else None
    return fields if isinstance(fields, list) and all(isinstance(field, dict) for field in fields) else []


def _of_frame(value: dict[str, Any], limits: Limits) -> Table | None:
    """A Grafana data frame: names in schema.fields, and an array for each in data.values."""
    fields = _frame_fields(value)
    arrays = value["data"].get("values") if fields and isinstance(value.get("data"), dict) else None
    if not isinstance(arrays, list | LongArray):
        return None
    arrays = list(items_of(arrays))
    if len(arrays) != len(fields) or not all(map(is_array, arrays)):
        return None
    names = _names(fields)
    if len({str(field.get("name")) for field in fields}) < len(fields):
        names = distinct(metric_name(_tags(field)) for field in fields)
    return _of_columns(dict(zip(names, map(column_from, arrays), strict=True)), "position", limits)


def _of_arrays(value: dict[str, Any], limits: Limits, nested: bool) -> Table | None:
    """An array for each column."""
    arrays = {key: item for key, item in value.items() if _is_flat(item)}
    # Without a time, arrays beside other members are more likely a request with a misspelt "series".
    if len(arrays) > 1 and (any(map(names_time, arrays)) or (len(arrays) == len(value) and not nested)):
        return _of_columns({key: column_from(item) for key, item in arrays.items()}, "position", limits)
    return None


def _of_indexed(value: dict[str, Any], limits: Limits) -> Table | None:
    """Objects whose keys are times or row numbers: one for each column, one for all rows, or one of single values."""
    items = list(value.values())
    if not any(isinstance(item, dict) or is_array(item) for item in items):
        columns = {"value": column_of(items)}
    elif not all(isinstance(item, dict) for item in items):
        return None
    elif all(map(_are_indexes, items)) and not (_are_indexes(value) and len(value) > len(items[0])):
        index = list(dict.fromkeys(chain.from_iterable(items)))
        limits.require("max_cells", len(index) * len(items), "cells")
        columns = {key: column_of(list(map(item.get, index))) for key, item in value.items()}
        return table_of({"": column_of(index), **columns}, "row", limits)
    else:
        columns = dict(fields_of(items, limits)) if _are_indexes(value) else {}
    return table_of({"": column_of(list(value)), **columns}, "row", limits) if _are_indexes(value) else None


def _tags(item: dict[str, Any]) -> dict[str, str]:
    """What identifies one series of several, as a Prometheus series has it."""
    if fields := _frame_fields(item):
        item = fields[-1]
    members = {key.lower(): member for key, member in item.items()}
    labels: dict[str, Any] = next(
        (members[key] for key in ("labels", "tags") if isinstance(members.get(key), dict)), {}
    )
    title = next((members[key] for key in _TITLE_KEYS if isinstance(members.get(key), str)), None)
    return ({"__name__": title} if title else {}) | {key: cell_text(label) for key, label in labels.items()}


def _of_several(items: Iterable[Any], limits: Limits) -> Table | None:
    """Objects that each hold a table with times, as one long table."""
    metrics: list[dict[str, str]] = []
    times, values = [], []
    for item in items:
        if not isinstance(item, dict):
            return None
        table = _find(item, limits, nested=True)
        if table is None and metrics:  # a series with no points
            continue
        source = find_time(table, None) if table and not table.labels else None
        if table is None or source is None or len(source.indexes) > 1:
            return None
        columns = [index for index, kind in enumerate(table.kinds) if kind == NUMBER and index not in source.indexes]
        table.load([*source.indexes, *columns])
        for index in columns:
            metrics.append(_tags(item) | ({"field": table.names[index]} if len(columns) > 1 else {}))
            times.append(table.column(source.indexes[0]))
            values.append(table.column(index))
        limits.require("max_columns", len(metrics), "series")
    if not metrics:
        return None
    labels = metric_labels(metrics, list(map(len, values)))
    return long_table(joined(times), joined(values), lambda position: f"point {position + 1}", labels)


def _size(value: object) -> int:
    """Roughly how many items a value has, at any depth."""
    if isinstance(value, LongArray):
        return len(value.data)
    if isinstance(value, list):
        return len(value) * max(map(_size, value[:2]), default=0)
    return sum(map(_size, value.values())) if isinstance(value, dict) else 1


def _in_object(value: dict[str, Any], limits: Limits, nested: bool) -> Table | None:
    if {"dimension", "value"} <= value.keys():
        raise Unsupported("unsupported_file", "The body is JSON-stat, which is not read. Ask its source for CSV.")
    table = _of_frame(value, limits) or _of_named_rows(value, limits)
    table = table or _of_arrays(value, limits, nested) or _of_indexed(value, limits)
    if not table and len(value) > 1 and all(isinstance(first_of(member), list) for member in value.values()):
        table = _of_several(({"name": key, "points": member} for key, member in value.items()), limits)
    # Grafana's query API has some frames for each query.
    if not table and len(value) > 1 and all(isinstance(query, dict) and "frames" in query for query in value.values()):
        frames = (items_of(query["frames"]) for query in value.values() if is_array(query["frames"]))
        table = _of_several(chain.from_iterable(frames), limits)
    if table:
        return table
    for key in sorted(value, key=lambda key: -_size(value[key]))[:_MOST_MEMBERS_TRIED]:
        if table := _find(value[key], limits, nested=True):
            rest = listed((other for other in value if other != key), 8)
            ignored = f", and {rest} beside it ignored: options for a table go in the query string" if rest else ""
            table.notes += (Note("json_member", f"The table under {quoted(key)} was read{ignored}."),)
            return table
    return None


def _in_objects(array: list[Any] | LongArray, first: dict[str, Any], limits: Limits) -> Table:
    """An array that starts with an object: records, unless it wraps one table or several."""
    holds_more = _size(first) > len(first)
    if isinstance(array, list) and len(array) <= 2:
        # A reply's one result, or its page of results after some metadata.
        wraps = is_array(array[-1]) or (len(array) == 1 and holds_more)
        if wraps and (table := _find(array[-1], limits, nested=True)):
            return table
    if "name" in first and _is_flat(first.get("values")):  # an object for each column
        fields = [field for field in items_of(array) if isinstance(field, dict) and is_array(field.get("values"))]
        columns = dict(zip(_names(fields), (column_from(field["values"]) for field in fields), strict=True))
        if table := _of_columns(columns, "position", limits):
            return table
    is_timed = any(names_time(key) and _size(member) == 1 for key, member in first.items())
    several = _of_several(items_of(array), limits) if holds_more and not is_timed else None
    return several or of_records(array, limits)


def _find(value: Any, limits: Limits, nested: bool = False) -> Table | None:
    """The value as a table, or else the largest table inside it."""
    checkpoint()
    if isinstance(value, dict):
        return _in_object(value, limits, nested)
    first = first_of(value)
    if isinstance(first, dict):
        return _in_objects(value, first, limits)
    return CellRows(partial(_rows, value), limits).table() if isinstance(first, list) else None


def read_json(data: bytes, limits: Limits) -> Table:
    shape = outline(data, limits)
    if is_prometheus(data) and not shape.lines:
        return read_prometheus(data, limits)
    document = parsed(data, shape)
    if table := _find(document, limits):
        return table
    if first_of(document) is not None:
        return table_of({"": column_from(document)}, "position", limits)
    raise Unanswerable(
        "no_series",
        'The JSON body has no series. Send {"series": [1.2, 0.7, …]}, an array of numbers, an array of records '
        "or a Prometheus query_range reply.",
    )
