"""The series that a request carries, from its JSON members or its table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from service import tables
from service.api.validation import invalid
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable, listed, quoted
from service.settings import Limits


def _table(request: Any, file: bytes, limits: Limits) -> tuple[tables.Table, list[str]]:
    regressors = request.companions() or vars(request).get("regressors", [])
    if request.series is not None or request.time is not None or isinstance(regressors, dict):
        raise Unanswerable("two_sources", "The body is a table, so name its columns instead of sending values too.")
    return tables.read_table(file, limits, request.sheet), regressors


def _regressors(request: Any, example: str) -> Mapping[str, Floats]:
    """The regressors sent beside a JSON `series`, once the request is known to be of that form."""
    if request.series is None:
        raise Unanswerable(
            "no_series", f'There is no series. Send {{"series": {example}}}, or a file with -F file=@FILE.', "/series"
        )
    regressors = request.companions() or vars(request).get("regressors") or {}
    if request.time_column or request.sheet or isinstance(regressors, list):
        raise Unanswerable(
            "not_a_table",
            "time_column, sheet and regressors by name are for tables. Beside `series`, send `time` as an array and "
            '`regressors` as {"name": [values]}.',
        )
    return regressors


def _check_lengths(length: int, time: Any, regressors: Mapping[str, Floats]) -> None:
    others = {f"The regressor {quoted(name)}": column for name, column in regressors.items()}
    for what, other in ({"time": time} | others).items():
        if other is not None and len(other) != length:
            raise Unanswerable("length_mismatch", f"{what} has {len(other)} items and the series {length}. Match them.")


def one_series(request: Any, file: bytes | None, limits: Limits) -> Series:
    if file is not None:
        table, names = _table(request, file, limits)
        return tables.select(table, limits, request.column, request.time_column, names)
    regressors = _regressors(request, "[1.2, 0.7, …]")
    limits.require("max_values", len(request.series) * (1 + len(regressors)), "values")
    if request.time is None and not regressors:
        return Series(request.series, column=request.column)
    _check_lengths(len(request.series), request.time, regressors)
    return tables.from_arrays({request.column: request.series}, request.time, regressors, limits)[request.column]


def many_series(request: Any, file: bytes | None, limits: Limits) -> Mapping[str, Series | Refusal]:
    """By name, each series or the reason that it cannot be read."""
    if file is not None:
        table, names = _table(request, file, limits)
        return tables.select_many(table, limits, request.columns, request.time_column, names)
    regressors = _regressors(request, '{"a": [1.2, 0.7, …], "b": […]}')
    limits.require("max_batch_series", len(request.columns or request.series), "series")
    if not request.series:
        raise Unanswerable("no_series", "The batch is empty. Send at least one series.", "/series")
    found: dict[str, Any] = {}
    for name in request.columns or request.series:
        values = request.series.get(name)
        try:
            if values is None:
                raise Unanswerable("unknown_column", f"There is no {quoted(name)} among {listed(request.series)}.")
            if isinstance(values, ValidationError):
                raise invalid(values, under=("series", name))
            _check_lengths(len(values), request.time, regressors)
            found[name] = values
        except Refusal as refusal:
            found[name] = refusal
    arrays = {name: values for name, values in found.items() if isinstance(values, np.ndarray)}
    limits.require("max_values", sum(map(len, (*arrays.values(), *regressors.values()))), "values")
    if arrays:
        found.update(tables.from_arrays(arrays, request.time, regressors, limits))  # type: ignore[arg-type]
    return found
