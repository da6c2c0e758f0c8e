"""Summary rows as gauges, in version 0.0.4 of Prometheus' text format.

A number or a flag is the gauge of its column's name, a time is one in epoch seconds, and a verdict is a label on a 1.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from service.domain.batch import Labels, Row, named_labels, unused_name

ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_]")
# Text columns with few values. Other text is prose, or a time.
STATES = ("verdict", "process", "kind", "direction", "problem")
TIME = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+Z?)?")
# Columns that have a lag or a user's name after this prefix, and the label that takes it.
FAMILIES = {"acf": "lag", "estimate": "term"}
# An alert is about the newest value, so that has the short names, and the worst event gives them up.
LATEST = "latest_"
OF_AN_EVENT = ("score", "value", "expected", "size", "start", "peak", "end", "kind", "direction")
# Columns whose names say too little alone, or mean something else in Prometheus.
RENAMED = {
    "count": "events",
    "time": "horizon_time",
    "n": "points",
    "n_missing": "missing_points",
    "p": "ar_order",
    "d": "differences",
    "q": "ma_order",
    "seasonal_d": "seasonal_differences",
    "seasonal_p": "seasonal_ar_order",
    "seasonal_q": "seasonal_ma_order",
}
LEFT_OUT = ("name", "problem_detail", "notes", "alpha", "latest_time")


class _Sample(NamedTuple):
    gauge: str
    value: float
    label: tuple[str, str] | None = None


def _number(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    return "NaN" if math.isnan(value) else f"{'+' if value > 0 else '-'}Inf"


def _epoch_seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _name(column: str, has_latest: bool) -> str:
    if has_latest and column in OF_AN_EVENT:
        return f"event_{column}"
    return RENAMED.get(column) or column.removeprefix(LATEST)


def _of_the_present(row: Row) -> Row:
    """Without what would pass for a finding that all is well now."""
    if row.get("stale"):
        kept = {column: row.get(column) for column in ("stale", "last_time", "problem")}
        return kept | {"verdict": "stale"} if "verdict" in row else kept
    return row | {"latest_anomalous": None} if row.get("verdict") == "unknown" else row


def _samples(row: Row) -> Iterator[_Sample]:
    has_latest = f"{LATEST}value" in row
    for column, value in _of_the_present(row).items():
        if value is None or column in LEFT_OUT:
            continue
        family, _, member = column.partition("_")
        name = _name(column, has_latest)
        if not isinstance(value, str):
            yield _Sample(family, value, (FAMILIES[family], member)) if family in FAMILIES else _Sample(name, value)
        elif column in STATES:
            yield _Sample(name, 1, (column, value))
        elif TIME.fullmatch(value):
            yield _Sample(f"{name.removesuffix('_time')}_timestamp_seconds", _epoch_seconds(value))
    for code in str(row.get("notes") or "").split():
        yield _Sample("note", 1, ("note", code))


@lru_cache(maxsize=1024)
def _label_name(name: str) -> str:
    """A name may not start with a digit, nor with the two underscores of Prometheus' own."""
    plain = NOT_IN_A_NAME.sub("_", name)
    return plain if plain[:1].isalpha() else f"_{plain.lstrip('_')}"


def _pair(name: str, value: str) -> str:
    return f'{name}="{value.translate(ESCAPES)}"'


def _pairs(labels: Mapping[str, str]) -> dict[str, str]:
    """By a name that the format allows, each label as it is written. An empty label is no label in Prometheus."""
    pairs: dict[str, str] = {}
    for name, value in sorted(named_labels(labels).items()):
        if value:
            allowed = unused_name(_label_name(name), pairs)
            pairs[allowed] = _pair(allowed, value)
    return pairs


def to_gauges(rows: Sequence[Row], labels: Labels) -> bytes:
    """`labels` are by the rows' names. A series that has none there is told apart by its name."""
    lines: dict[str, list[str]] = {}
    written: set[str] = set()
    for row in rows:
        name = str(row["name"] or "")
        pairs = _pairs(labels.get(name, {"series": name}))
        if ",".join(pairs.values()) in written:  # Prometheus would drop one of the two
            key = unused_name("series", pairs)
            pairs[key] = _pair(key, name)
        own = ",".join(pairs.values())
        written.add(own)
        for gauge, value, label in _samples(row):
            every = own
            if label:
                every = ",".join([*pairs.values(), _pair(unused_name(label[0], pairs), label[1])])
            braced = f"{{{every}}}" if every else ""
            lines.setdefault(gauge, []).append(f"lagwise_{gauge}{braced} {_number(value)}\n")
    return "".join(
        f"# HELP lagwise_{gauge} The {gauge.replace('_', ' ')} of each series.\n# TYPE lagwise_{gauge} gauge\n"
        + "".join(samples)
        for gauge, samples in lines.items()
    ).encode()
