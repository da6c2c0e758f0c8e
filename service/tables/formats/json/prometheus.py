"""The reply to a Prometheus range query, as a long table with a label for each series.

Nearly all of a reply is pairs such as [1700000000,"0.5"]. Without their brackets and quotes they are lines of CSV, so
they are lifted out and read as that, and only the labels around them are parsed as JSON.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import BLOCK, text_blocks
from service.tables.formats.json.outline import parse
from service.tables.names import distinct
from service.tables.table import Column, Label, Table, as_text, long_table
from service.tables.times.stamps import Stamps

_MARKER = re.compile(rb'"(resultType|errorType)"\s*:').search
_VALUES = re.compile(rb'"values"\s*:\s*\[').search
_PAIRS_TO_LINES = bytes.maketrans(b"]", b"\n"), b'[" \t\r\n'
_LATEST_SECOND = 6e10


def is_prometheus(data: bytes) -> bool:
    return data[:2000].lstrip()[:1] == b"{" and bool(_MARKER(data[:2000]) or _MARKER(data[-2000:]))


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
    if any("histograms" in result for result in results):
        raise Unanswerable(
            "native_histograms",
            "The reply has native histograms, whose samples are sets of buckets and not numbers. "
            "Wrap the query in histogram_quantile, histogram_avg, histogram_sum or histogram_count.",
        )
    return results


def metric_name(tags: Mapping[str, str]) -> str:
    """As Prometheus writes it."""
    pairs = [f"{key}={json.dumps(tags[key], ensure_ascii=False)}" for key in sorted(tags) if key != "__name__"]
    selector = "{" + ",".join(pairs) + "}" if pairs else ""
    return tags.get("__name__", "") + selector or "value"


def metric_labels(metrics: Sequence[Mapping[str, str]], lengths: Sequence[int]) -> list[Label]:
    """For series that lie end to end. Each also answers to one tag, and to the tags that set it apart."""
    shared = set.intersection(*(set(tags.items()) for tags in metrics))
    bounds = pairwise([0, *accumulate(lengths)])
    labels = []
    for name, tags, (start, stop) in zip(distinct(map(metric_name, metrics)), metrics, bounds, strict=True):
        checkpoint()
        own = {key: value for key, value in tags.items() if key == "__name__" or (key, value) not in shared}
        short_name = metric_name(own) if len(metrics) > 1 else name
        aliases = [short_name, *tags.values(), *(f"{key}={value}" for key, value in tags.items())]
        labels.append(Label(name, slice(start, stop), aliases, tags=tags, short_name=short_name))
    return labels


def _read_pairs(lines: bytes) -> tuple[Stamps, Floats]:
    """Each line is a comma, a time, a comma and a value."""
    times, values = [], []
    for block in text_blocks(lines, 0, ",", 3, floats=frozenset([1, 2])):
        checkpoint()
        time, value, more = block.read([1, 2, 3])
        seconds, numbers = _floats(time), _floats(value)
        if not (np.abs(seconds) < _LATEST_SECOND).all() or as_text(more).count():
            raise _malformed()
        times.append(np.rint(seconds * 1000).astype(np.int64) * 1000)
        values.append(numbers)
    local = np.concatenate(times)
    return Stamps(local, np.zeros(len(local), np.int16), on_grid=True), np.concatenate(values)


def _floats(column: Column) -> Floats:
    if isinstance(column, np.ndarray):
        return column
    floats = as_text(column).cast(pl.Float64, strict=False)
    if floats.has_nulls():
        raise _malformed()
    return floats.to_numpy()


def _lifted(data: bytes, limits: Limits) -> tuple[bytes, bytes, list[int]]:
    """The reply with a serial number in place of each series' pairs; all the pairs as lines; how many each had."""
    envelope: list[bytes] = []
    lines: list[bytes] = []
    lengths: list[int] = []
    previous = 0
    for start, end in _spans(data):
        limits.require("max_columns", len(lengths) + 1, "series in the Prometheus reply")
        pieces = [data[at : min(at + BLOCK, end)].translate(*_PAIRS_TO_LINES) for at in range(start, end, BLOCK)]
        if count := sum(map(count_lines, pieces)):
            lines += [b",", *pieces]  # every pair but the first already follows a comma
        envelope += [data[previous:start], b"%d" % len(lengths)]
        lengths.append(count)
        previous = end
    return b"".join([*envelope, data[previous:]]), b"".join(lines), lengths


def read_prometheus(data: bytes, limits: Limits) -> Table:
    envelope, lines, lengths = _lifted(data, limits)
    reply = parse(envelope)
    results = _results(reply)
    times, values = _read_pairs(lines)
    serial_numbers = [result.get("values") for result in results]
    if serial_numbers != [[at] for at in range(len(lengths))] or len(times) != sum(lengths):
        raise _malformed()
    notes = []
    if isinstance(warnings := reply.get("warnings"), list) and warnings:
        notes.append(Note("prometheus_warning", f"Prometheus warned: {quoted(warnings[0], 200)}."))
    # A ratio over zero, or a quantile in the last bucket.
    if count := np.count_nonzero(infinite := np.isinf(values)):
        values[infinite] = np.nan
        notes.append(Note("infinite_samples", f"Infinite samples in the reply were read as gaps: {count}."))

    def place(position: int) -> str:
        return f"the sample at {np.datetime64(int(times.local[position]), 'us').astype('datetime64[s]')}Z"

    metrics = [{key: str(value) for key, value in result.get("metric", {}).items()} for result in results]
    table = long_table(times, values, place, metric_labels(metrics, lengths))
    table.notes = tuple(notes)
    return table
