"""The reply to a Prometheus range query, as a long table with a label for each series.

Nearly all of a reply is pairs such as [1700000000,"0.5"]. Without their brackets and quotes they are lines of CSV, so
they are lifted out and read as that, and only the labels around them are parsed as JSON.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import BLOCK, text_blocks
from service.tables.formats.outline import parse
from service.tables.structure.cells import NUMBER
from service.tables.structure.rows import compact
from service.tables.table import Column, Labels, Table, distinct, in_memory, joined
from service.tables.times.stamps import Stamps

_MARKER = re.compile(rb'"(resultType|errorType)"\s*:').search
_VALUES = re.compile(rb'"values"\s*:\s*\[').search
_PAIRS_TO_LINES = bytes.maketrans(b"]", b"\n"), b'[" \t\r\n'


def is_prometheus(data: bytes) -> bool:
    return data.lstrip()[:1] == b"{" and bool(_MARKER(data[:2000]) or _MARKER(data[-2000:]))


def _malformed() -> Unreadable:
    detail = 'The Prometheus reply is malformed: each result needs "metric" and "values", pairs of a time and a value.'
    return Unreadable("unreadable_table", f"{detail} Send the reply as it came.")


def _spans(data: bytes) -> Iterator[tuple[int, int]]:
    """What lies between the brackets of each array of pairs. No brace does."""
    end = 0
    while found := _VALUES(data, end):
        checkpoint()
        start, brace = found.end(), data.find(b"}", found.end())
        opening = data.find(b"{", start, brace)
        end = data.rfind(b"]", start, brace if opening < 0 else opening)
        if brace < 0 or end < 0:
            raise Unreadable("invalid_json", "The Prometheus reply ends too soon. Send the whole of it.")
        yield start, end


def _results(reply: dict[str, Any]) -> list[dict[str, Any]]:
    if reply.get("status") == "error" or "errorType" in reply:
        detail = f"Prometheus answered with an error, not data: {quoted(reply.get('error'), 200)}. Correct the query."
        raise Unanswerable("prometheus_error", detail)
    data = reply.get("data", reply)
    if not isinstance(data, dict) or not isinstance(results := data.get("result"), list):
        raise _malformed()
    if data.get("resultType") != "matrix":
        raise Unanswerable(
            "prometheus_instant",
            f"This Prometheus reply is a {quoted(data.get('resultType'))}, with no series over time. "
            "Ask /api/v1/query_range, with start, end and step.",
        )
    if not results:
        raise Unanswerable("no_values", "The Prometheus query matched no series. Check the selector, start and end.")
    if not all(isinstance(result, dict) and isinstance(result.get("metric", {}), dict) for result in results):
        raise _malformed()
    if any("values" not in result and "histograms" in result for result in results):
        raise Unanswerable("no_values", "The reply has native histograms. Query histogram_quantile or histogram_sum.")
    return results


def _name(metric: dict[str, Any]) -> str:
    """As Prometheus writes it."""
    labels = ",".join(f'{key}="{value}"' for key, value in sorted(metric.items()) if key != "__name__")
    return f"{metric.get('__name__', '')}{f'{{{labels}}}' if labels else ''}" or "value"


def _short_names(metrics: list[dict[str, Any]]) -> list[str]:
    """Without the labels that several series all share, which would crowd out the rest of a name in a message."""
    shared = {key for key, label in metrics[0].items() if all(metric.get(key) == label for metric in metrics)}
    shared = shared - {"__name__"} if len(metrics) > 1 else set()
    return distinct(_name({key: label for key, label in metric.items() if key not in shared}) for metric in metrics)


def _read_pairs(lines: bytes) -> tuple[Stamps, Column]:
    times, values = [], []
    for block in text_blocks(lines, 0, ",", 3):
        checkpoint()
        _, time, value, more = block.read(range(4))
        seconds = compact(time, NUMBER)
        complete = all(isinstance(c, pl.Series) and c.null_count() == n for c, n in ((value, 0), (more, len(more))))
        if not (complete and isinstance(seconds, np.ndarray) and (np.abs(seconds) < 6e10).all()):
            raise _malformed()
        times.append(np.rint(seconds * 1000).astype(np.int64) * 1000)
        values.append(compact(value, NUMBER))
    local = np.concatenate(times)
    return Stamps(local, np.zeros(len(local), np.int16)), joined(values)


def read_prometheus(data: bytes, limits: Limits) -> Table:
    envelope, lines, bounds, previous = [], [], [0], 0
    for start, end in _spans(data):
        limits.require("max_columns", len(bounds), "series in the Prometheus reply")
        pieces = [data[at : min(at + BLOCK, end)].translate(*_PAIRS_TO_LINES) for at in range(start, end, BLOCK)]
        if count := sum(map(count_lines, pieces)):
            lines += [b",", *pieces]  # every pair but the first already follows a comma
        envelope += [data[previous:start], b"%d" % (len(bounds) - 1)]
        bounds.append(bounds[-1] + count)
        previous = end
    reply = parse(b"".join([*envelope, data[previous:]]))
    results = _results(reply)
    text = b"".join(lines)
    del lines
    time, value = _read_pairs(text)
    if [result.get("values") for result in results] != [[at] for at in range(len(bounds) - 1)] or len(time) != bounds[
        -1
    ]:
        raise _malformed()
    metrics = [result.get("metric", {}) for result in results]
    aliases = [
        (alias, at)
        for at, metric in enumerate(metrics)
        for key, label in metric.items()
        for alias in (str(label), f"{key}={label}")
    ]
    aliases += [(_name(metric), at) for at, metric in enumerate(metrics)]
    rows = [slice(bounds[at], bounds[at + 1]) for at in range(len(results))]

    def place(position: int) -> str:
        return f"the sample at {np.datetime64(int(time.local[position]), 'us').astype('datetime64[s]')}Z"

    table = in_memory({"time": time, "value": value}, place, Labels(_short_names(metrics), rows, aliases))
    table.kinds[1] = NUMBER
    if isinstance(warnings := reply.get("warnings"), list) and warnings:
        table.notes += (Note("prometheus_warning", f"Prometheus warned: {quoted(warnings[0], 200)}."),)
    return table
