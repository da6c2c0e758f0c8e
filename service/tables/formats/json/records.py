"""Columns from JSON arrays and records, of which a long one is parsed a piece at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from service.domain.deadline import checkpoint
from service.errors import Unanswerable
from service.settings import Limits
from service.tables.formats.json.outline import Outline, parse, pieces
from service.tables.structure.rows import require_filled
from service.tables.table import Column, Table, column_of, in_memory, joined

_PLACEHOLDER = "\0longest array"
# About what a key, a value and their punctuation take.
_BYTES_A_FIELD = 10


@dataclass(frozen=True)
class LongArray:
    """An array that is parsed a piece at a time."""

    data: bytes
    shape: Outline


def pieces_of(array: list[Any] | LongArray) -> Iterator[list[Any]]:
    return iter([array]) if isinstance(array, list) else pieces(array.data, array.shape)


def items_of(array: list[Any] | LongArray) -> Iterator[Any]:
    return chain.from_iterable(pieces_of(array))


def first_of(array: object) -> object:
    return next(items_of(array), None) if isinstance(array, list | LongArray) else None


def parsed(data: bytes, shape: Outline) -> Any:
    """The parsed body, with its longest array left for later if it is long."""
    if len(shape.cuts) == 2 and not shape.lines:
        return parse(data)
    array = LongArray(data, shape)

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restored(item) for item in value]
        return array if value == _PLACEHOLDER else value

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
    require_filled(len(records), len(keys), _BYTES_A_FIELD * sum(map(len, records)))
    columns: dict[str, list[Any]] = {}
    for key in keys:
        checkpoint()
        columns[key] = [record.get(key) for record in records]
    return columns


def fields_of(records: Sequence[dict[str, Any]], limits: Limits, prefix: str = "") -> Iterator[tuple[str, Column]]:
    """The columns of some records; a nested object gives columns named outer.inner."""
    for key, values in _by_key(records, limits).items():
        if isinstance(next((value for value in values if value is not None), None), dict):
            yield from fields_of([v if isinstance(v, dict) else {} for v in values], limits, f"{prefix}{key}.")
        else:
            yield prefix + key, column_of(values)


def of_records(array: list[Any] | LongArray, limits: Limits) -> Table:
    parts: dict[str, list[Column]] = {}
    heights: list[int] = []
    fields = 0
    for records in pieces_of(array):
        if set(map(type, records)) - {dict}:
            at = sum(heights) + next(at for at, record in enumerate(records) if not isinstance(record, dict))
            raise Unanswerable("not_a_record", f"Item {at + 1} is not an object like the others. Send only records.")
        found = dict(fields_of(records, limits))
        names = list(parts | found)
        limits.require("max_columns", len(names), "columns")
        limits.require("max_cells", len(names) * (sum(heights) + len(records)), "cells")
        fields += len(found) * len(records)
        require_filled(sum(heights) + len(records), len(names), _BYTES_A_FIELD * fields)
        for name in names:
            if name not in parts:
                parts[name] = [np.full(height, np.nan) for height in heights]
            parts[name].append(found[name] if name in found else np.full(len(records), np.nan))
        heights.append(len(records))
    return table_of({name: joined(parts.pop(name)) for name in list(parts)}, "record", limits)


def table_of(columns: Mapping[str, Column], item: str, limits: Limits) -> Table:
    limits.require("max_columns", len(columns), "columns")
    return in_memory(columns, lambda position: f"{item} {position + 1}")


def column_from(array: list[Any] | LongArray) -> Column:
    return joined([column_of(values) for values in pieces_of(array)])


def is_array(value: object) -> bool:
    return isinstance(value, list | LongArray)
