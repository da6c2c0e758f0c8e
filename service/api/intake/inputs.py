"""The series that a request carries, from its JSON members, its table or its source."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from service import tables
from service.api.intake.bodies import File
from service.api.intake.validation import invalid
from service.api.requests import ManySeries, OneSeries, Timed
from service.api.runtime.admission import Need
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.series.metrics import with_staleness
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable, Unreadable, listed, quoted
from service.settings import Limits
from service.sources.client import Client
from service.sources.promql import overlap_notes
from service.sources.window import MS_PER_SECOND, Window

Beside = Mapping[str, Floats] | Sequence[str]  # the companions: their values, or their columns' names

COMPRESSED = (b"PK\x03\x04", b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")  # xlsx, Parquet, and Arrow's two forms
# The memory that reading takes, for each byte of a file and for each time of a JSON request.
TEXT_BYTES, COMPRESSED_BYTES, TIME_BYTES = 6, 40, 100


class Fetched(NamedTuple):
    """What a source said. `parts` is handed over once, so that it is freed when it has been read."""

    parts: list[bytes]
    query: str
    window: Window
    client: Client


def reading_step(request: OneSeries | ManySeries, file: File | Fetched | None) -> Need | None:
    """What reading the series needs. Only values without times are read within a known time."""
    if isinstance(file, Fetched):
        return Need(sum(map(len, file.parts)) * TEXT_BYTES)
    if file is not None:
        return Need(len(file.data) * (COMPRESSED_BYTES if file.data.startswith(COMPRESSED) else TEXT_BYTES))
    return None if request.time is None else Need(len(request.time) * TIME_BYTES)


def has_values(request: OneSeries | ManySeries, beside: Beside) -> bool:
    return request.series is not None or request.time is not None or (isinstance(beside, Mapping) and bool(beside))


def _fetched_table(fetched: Fetched, limits: Limits) -> tables.Table:
    try:
        table = tables.read_range(fetched.parts, limits, fetched.client.redacted)
    except Unreadable:
        raise fetched.client.failed("sent something other than a query_range reply. Check its address.") from None
    finally:
        fetched.parts.clear()
    table.notes += overlap_notes(fetched.query, fetched.window.step / MS_PER_SECOND)
    return table


def _dated(series: Series, table: tables.Table, file: File | Fetched) -> Series:
    """A Prometheus series, knowing whether it is stale. An uploaded reply's range ends at its newest sample."""
    if isinstance(file, Fetched):
        return with_staleness(series, file.window.end * 1000, file.window.step / MS_PER_SECOND)
    if table.newest is None or series.time is None:
        return series
    return with_staleness(series, table.newest, series.time.seconds_in(1))


def _table(request: OneSeries | ManySeries, beside: Beside, file: File | Fetched, limits: Limits) -> tables.Table:
    if isinstance(file, Fetched):
        return _fetched_table(file, limits)
    if has_values(request, beside):
        raise Unanswerable("two_sources", "The body is a table, so name its columns instead of sending values too.")
    return tables.read_table(file.data, limits, request.sheet, request.charset or file.charset)


def _no_series(example: str) -> Unanswerable:
    detail = f'There is no series. Send {{"series": {example}}}, or a file with -F file=@FILE.'
    return Unanswerable("no_series", detail, "/series")


def _arrays(request: OneSeries | ManySeries, beside: Beside) -> Mapping[str, Floats]:
    """The companions of a JSON `series`."""
    if request.time_column or request.sheet or (beside and not isinstance(beside, Mapping)):
        raise Unanswerable(
            "not_a_table",
            "time_column, sheet and the names of columns are for tables. Beside `series`, send `time` and `other` as "
            'arrays, and `regressors` as {"name": [values]}.',
        )
    return beside if isinstance(beside, Mapping) else {}


def _check_lengths(length: int, time: Any, companions: Mapping[str, Floats]) -> None:
    others = {f"The array {quoted(name)}": column for name, column in companions.items()}
    for what, other in ({"time": time} | others).items():
        if other is not None and len(other) != length:
            raise Unanswerable("length_mismatch", f"{what} has {len(other)} items and the series {length}. Match them.")


def one_series(request: OneSeries, beside: Beside, file: File | Fetched | None, limits: Limits) -> Series:
    if file is not None:
        table = _table(request, beside, file, limits)
        return _dated(tables.select(table, limits, request.column, request.time_column, list(beside)), table, file)
    if request.series is None:
        raise _no_series("[1.2, 0.7, …]")
    companions = _arrays(request, beside)
    limits.require("max_values", len(request.series) * (1 + len(companions)), "values")
    if request.time is None and not companions:
        return Series(request.series, column=request.column)
    _check_lengths(len(request.series), request.time, companions)
    return tables.from_arrays({request.column: request.series}, request.time, companions, limits)[request.column]


def _member(series: Mapping[str, Any], name: str) -> Floats | Timed:
    member: Floats | Timed | ValidationError | None = series.get(name)
    if member is None:
        raise Unanswerable("unknown_column", f"There is no {quoted(name)} among {listed(series)}.")
    if isinstance(member, ValidationError):
        raise invalid(member, under=("series", name))
    return member


def _from_members(request: ManySeries, beside: Beside, limits: Limits) -> dict[str, Series | Refusal]:
    members = request.series or {}
    if not isinstance(beside, Mapping):
        beside = tables.rejoined(beside, members)
    asked = tables.rejoined(request.columns or (), members)
    names = asked or [name for name in members if isinstance(beside, Mapping) or name not in beside]
    if not names:
        raise _no_series('{"a": [1.2, 0.7, …], "b": […]}')
    limits.require("max_batch_series", len(names), "series")
    if not isinstance(beside, Mapping):  # they are among the batch's own series, as a table's would be
        named = {name: _member(members, name) for name in beside}
        beside = {name: one for name, one in named.items() if not isinstance(one, Timed)}
        if len(beside) < len(named):
            raise Unanswerable("not_a_table", "A series beside the others must be an array of values, not of pairs.")
    companions = _arrays(request, beside)
    on_shared_times: dict[str | None, Floats] = {}
    found: dict[str | None, Series | Refusal] = {}
    values = 0
    for name in dict.fromkeys(names):
        checkpoint()
        try:
            member = _member(members, name)
            if isinstance(member, Timed):
                _check_lengths(len(member.values), None, companions)
                found[name] = series = tables.from_arrays({name: member.values}, member.time, companions, limits)[name]
                values += len(series.values)
                limits.require("max_values", values, "values, counting a gap for each absent time")
            else:
                _check_lengths(len(member), request.time, companions)
                on_shared_times[name] = member
        except Unanswerable as refusal:
            found[name] = refusal.with_traceback(None)
    if on_shared_times:
        found.update(tables.from_arrays(on_shared_times, request.time, companions, limits))
    return {name: found[name] for name in names}


def many_series(
    request: ManySeries, beside: Beside, file: File | Fetched | None, limits: Limits
) -> dict[str, Series | Refusal]:
    """By name, each series or the reason that it cannot be read."""
    if file is None:
        return _from_members(request, beside, limits)
    table = _table(request, beside, file, limits)
    found = tables.select_many(table, limits, request.columns, request.time_column, list(beside))
    return {name: _dated(one, table, file) if isinstance(one, Series) else one for name, one in found.items()}
