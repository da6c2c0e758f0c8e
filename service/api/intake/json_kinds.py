"""Telling a JSON request from a JSON table, and the request that holds pairs of a time and a value."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import simdjson

from service.api.requests import Timed
from service.errors import Unanswerable
from service.settings import Limits
from service.tables.counting import count_byte

FLAT_ARRAY = re.compile(rb'\s*\[\s*(?:[-+.\d"\]]|null|true|false|NaN|Infinity|None|nan)')
SERIES_FIRST = re.compile(rb'\s*\{\s*"series"\s*:\s*(?:\[|\{\s*"[^"]*"\s*:\s*\[)')
FIRST_NAME = re.compile(rb'\s*\{\s*(")?')
NEXT_RECORD = re.compile(rb"\}[ \t\r]*\n\{")
NAME = re.compile(rb'"(\w{1,40})"\s*:')
END_BYTES = 4096
ALSO_IN_TABLES = frozenset(("time", "columns"))
LONGEST_ORDER = 3  # `order` and the like have this many items; a column has more
CONTAINERS = (simdjson.Array, simdjson.Object)


def _has_options(root: Any, names: Collection[str]) -> bool:
    """Whether an object has a member of one of these names that is not just a column, as pandas writes one."""
    found = [name for name in names if name in root]
    if not found:
        return False
    if not all(isinstance(root[name], CONTAINERS) for name in found):
        return True
    if "series" in found:
        series = root["series"]
        first = next(iter(series), None) if isinstance(series, simdjson.Object) else None
        if first is None or isinstance(series[first], CONTAINERS):
            return True
    others = (root[name] for name in root if name not in found)
    column = next((other for other in others if isinstance(other, CONTAINERS)), root[found[0]])
    return len(column) <= LONGEST_ORDER or any(len(root[name]) != len(column) for name in found)


def is_request(data: bytes, options: Collection[str], limits: Limits) -> bool:
    """Whether a body is a JSON request, and not a table of any kind. Malformed JSON that names an option is one."""
    if FLAT_ARRAY.match(data):
        return True
    opening = FIRST_NAME.match(data)
    if opening is None or NEXT_RECORD.search(data, 0, END_BYTES):
        return False
    if opening[1] is None or SERIES_FIRST.match(data):
        return True
    near_the_ends = {name.decode() for name in NAME.findall(data[:END_BYTES] + data[-END_BYTES:])}
    # A misspelt `series` is to be told so, not read as a table's column.
    misspelt = [name for name in get_close_matches("series", near_the_ends, cutoff=0.8) if name != "series"]
    names = {*options, *misspelt} - ALSO_IN_TABLES
    if near_the_ends.isdisjoint(names) and b'"series"' not in data:
        return False
    limits.require("max_cells", count_byte(data, b","), "JSON items")
    try:
        root: Any = simdjson.Parser().parse(data.replace(b"NaN", b"0"))
    except (ValueError, RuntimeError):
        return True
    limits.require("max_columns", len(root), "names in one JSON object")
    return any(name in root for name in misspelt) or _has_options(root, names)


def _are_pairs(series: object) -> bool:
    return isinstance(series, list) and bool(series) and all(type(one) is list and len(one) == 2 for one in series)


def _is_monotonic(items: list[Any]) -> bool:
    if not all(type(item) in (int, float) for item in items):
        return False
    return all(a <= b for a, b in pairwise(items)) or all(a >= b for a, b in pairwise(items))


def _split(pairs: list[list[Any]]) -> Timed:
    times, values = [time for time, _ in pairs], [value for _, value in pairs]
    if not isinstance(times[0], str) and _is_monotonic(values) and not _is_monotonic(times):
        detail = "The pairs' second items are in order and the first are not. Send each as [time, value], oldest first."
        raise Unanswerable("reversed_pairs", detail, "/series")
    return Timed(times, values)


def unpair(members: dict[str, Any]) -> None:
    """Split any `[time, value]` pairs in `series` into times and values."""
    series: Any = members.get("series")
    if members.get("time") is not None:
        return
    if _are_pairs(series):
        members["time"], members["series"] = _split(series)
    elif isinstance(series, dict):
        members["series"] = {name: _split(one) if _are_pairs(one) else one for name, one in series.items()}
