"""The reply to a Prometheus range query, as a long table with a label for each series.

Nearly all of a reply is pairs such as [1700000000,"0.5"]. Without their brackets and quotes they are lines of CSV, so
they are lifted out and read as that, and only the labels around them are parsed as JSON.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.blocks import BLOCK, text_blocks
from service.tables.formats.json.outline import parse
from service.tables.formats.splitting import TextBlock
from service.tables.names import distinct
from service.tables.structure.cells import NUMBER
from service.tables.table import Label, Table, as_text, long_table
from service.tables.times.stamps import Stamps

_MARKER = re.compile(rb'"(resultType|errorType)"\s*:').search
_VALUES = re.compile(rb'"values"\s*:\s*\[').search
_PAIRS_TO_LINES = bytes.maketrans(b"]", b"\n"), b'[" \t\r\n'
_LATEST_SECOND = 6e10
_MOST_REMARKS = 3

Redact = Callable[[str], str]  # takes what must not be shown out of a server's own words


class _Part(NamedTuple):
    """One reply, with its samples end to end."""

    reply: dict[str, Any]
    metrics: list[dict[str, str]]
    lengths: list[int]
    times: NDArray[np.int64]
    values: Floats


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


def _results(reply: dict[str, Any], redact: Redact) -> list[dict[str, Any]]:
    if reply.get("status") == "error" or "errorType" in reply:
        said = quoted(redact(str(reply.get("error"))), 200)
        detail = f"Prometheus answered with an error, not data: {said}. Correct the query."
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


def _floats(block: TextBlock, index: int) -> Floats:
    """Unlike a table's, no cell may be empty or a mark for missing."""
    column = block.column(index, NUMBER)
    if isinstance(column, np.ndarray) and not np.isnan(column).any():
        return column
    floats = as_text(block.column(index)).cast(pl.Float64, strict=False)
    if floats.has_nulls():
        raise _malformed()
    return floats.to_numpy()


def _read_pairs(lines: bytes) -> tuple[NDArray[np.int64], Floats]:
    """Each line is a comma, a time, a comma and a value."""
    if b"\0" in lines:
        raise _malformed()
    times, values = [np.empty(0, np.int64)], [np.empty(0)]
    for block in text_blocks(lines, 0, ",", 3) if lines else ():
        seconds, numbers = _floats(block, 1), _floats(block, 2)
        if not (np.abs(seconds) < _LATEST_SECOND).all() or block.width > 3:
            raise _malformed()
        times.append(np.rint(seconds * 1000).astype(np.int64) * 1000)
        values.append(numbers)
    return np.concatenate(times), np.concatenate(values)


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


def _read_part(data: bytes, limits: Limits, redact: Redact) -> _Part:
    envelope, lines, lengths = _lifted(data, limits)
    reply = parse(envelope)
    if not isinstance(reply, dict):
        raise _malformed()
    results = _results(reply, redact)
    times, values = _read_pairs(lines)
    serial_numbers = [result.get("values") for result in results]
    if serial_numbers != [[at] for at in range(len(lengths))] or len(times) != sum(lengths):
        raise _malformed()
    metrics = [{key: str(value) for key, value in result.get("metric", {}).items()} for result in results]
    return _Part(reply, metrics, lengths, times, values)


def _joined(parts: Sequence[_Part]) -> _Part:
    """Replies for ranges that follow one another, as one. A series may be in only some of them."""
    if len(parts) == 1:
        return parts[0]
    numbers: dict[tuple[tuple[str, str], ...], int] = {}
    runs = [numbers.setdefault(tuple(sorted(tags.items())), len(numbers)) for part in parts for tags in part.metrics]
    owners = np.repeat(np.array(runs, np.int64), [length for part in parts for length in part.lengths])
    order = np.argsort(owners, kind="stable")
    return _Part(
        reply={},
        metrics=[dict(tags) for tags in numbers],
        lengths=np.bincount(owners, minlength=len(numbers)).tolist(),
        times=np.concatenate([part.times for part in parts])[order],
        values=np.concatenate([part.values for part in parts])[order],
    )


def _said(parts: Sequence[_Part], key: str, redact: Redact) -> str:
    """The first few different texts in the replies' lists of that name."""
    lists = [texts for part in parts if isinstance(texts := part.reply.get(key), list)]
    texts = list(dict.fromkeys(str(text) for texts in lists for text in texts))
    shown = "; ".join(quoted(redact(text), 200) for text in texts[:_MOST_REMARKS])
    return f"{shown}; and {len(texts) - _MOST_REMARKS} more" if len(texts) > _MOST_REMARKS else shown


def _remarks(parts: Sequence[_Part], redact: Redact) -> list[Note]:
    notes = []
    if warnings := _said(parts, "warnings", redact):
        notes.append(Note("prometheus_warning", f"Prometheus warned, so the data may be incomplete: {warnings}."))
    if infos := _said(parts, "infos", redact):
        notes.append(Note("prometheus_info", f"Prometheus remarked: {infos}."))
    if any(part.reply.get("isPartial") is True for part in parts):  # VictoriaMetrics' word for it
        notes.append(Note("partial_result", "The server says that its reply is partial, so some data may be absent."))
    return notes


def read_range(replies: Sequence[bytes], limits: Limits, redact: Redact = str) -> Table:
    """The replies for the parts of one range, oldest first."""
    parts = [_read_part(data, limits, redact) for data in replies]
    notes, whole = _remarks(parts, redact), _joined(parts)
    if not len(whole.times):
        detail = "The Prometheus query matched no series. Check the selector, start and end."
        raise Unanswerable("no_values", " ".join([detail, *(note.message for note in notes)]))
    limits.require("max_columns", len(whole.metrics), "series in the Prometheus reply")
    # A ratio over zero, or a quantile in the last bucket.
    if count := np.count_nonzero(infinite := np.isinf(whole.values)):
        whole.values[infinite] = np.nan
        notes.append(Note("infinite_samples", f"Infinite samples in the reply were read as gaps: {count}."))
    times = Stamps(whole.times, np.zeros(len(whole.times), np.int16), on_grid=True)

    def place(position: int) -> str:
        return f"the sample at {np.datetime64(int(times.local[position]), 'us').astype('datetime64[s]')}Z"

    table = long_table(times, whole.values, place, metric_labels(whole.metrics, whole.lengths))
    table.notes, table.newest = tuple(notes), int(whole.times.max())
    return table


def read_prometheus(data: bytes, limits: Limits) -> Table:
    return read_range([data], limits)
