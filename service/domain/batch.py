"""Many results side by side: a flat row for each, with p-values adjusted for how many there are."""

from collections.abc import Callable, Mapping
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy.stats import false_discovery_control

from service.domain.analyses.significance import HypothesisTest
from service.domain.results import Data
from service.errors import Refusal

Row = dict[str, str | float | bool | None]
Getter = Callable[[Any], tuple[Any, ...]]
LEFT_OUT = ("null_hypothesis", "name")  # the first is alike in every row, and a row's name is its series'
OF_A_TEST = ("statistic", "p_value", "reject")


def _alternatives(hint: Any) -> list[Any]:
    hints = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return [one for one in hints if one is not NoneType]


def _is_scalar(hint: Any) -> bool:
    return all(one in (str, int, float, bool) or get_origin(one) is Literal for one in _alternatives(hint))


@cache
def _layout(kind: type) -> list[tuple[str | None, list[str], Getter]]:
    """A result's single values, its own and those of its parts: the part, the column names, and their getter."""
    hints = {name: hint for name, hint in get_type_hints(kind).items() if not name.startswith("_")}
    groups: dict[str | None, list[str]] = {"data": ["n", "n_missing"]}
    groups[None] = [name for name, hint in hints.items() if _is_scalar(hint) and name not in LEFT_OUT]
    for name, hint in hints.items():
        part = _alternatives(hint)[0]
        if hasattr(part, "__dataclass_fields__") and part is not Data:
            own = [field for field, inner in get_type_hints(part).items() if _is_scalar(inner)]
            groups[name] = list(OF_A_TEST) if issubclass(part, HypothesisTest) else own
    return [
        # A repeated first name makes the getter return a tuple even for one field.
        (
            part,
            [f"{part}_{name}" if part not in (None, "data") else name for name in names],
            attrgetter(*names, names[0]),
        )
        for part, names in groups.items()
        if names
    ]


def summary_row(result: Any) -> Row:
    """A result's single values as one flat row."""
    row: Row = {}
    for part, columns, getter in _layout(type(result)):  # type: ignore[arg-type]
        source = getattr(result, part) if part else result
        row.update(dict.fromkeys(columns) if source is None else zip(columns, getter(source), strict=False))
    return row


def _adjust(rows: list[Row], column: str, alpha: float) -> None:
    """Add Benjamini-Hochberg adjusted p-values for one test, across the series on which it ran."""
    prefix = column.removesuffix("p_value")
    ran = [row for row in rows if row.get(column) is not None]
    adjusted = false_discovery_control(np.array([row[column] for row in ran])).reshape(-1).tolist() if ran else []
    p_name, reject_name = f"{prefix}adjusted_p_value", f"{prefix}adjusted_reject"
    for row, p in zip(ran, adjusted, strict=True):
        row[p_name], row[reject_name] = p, p < alpha


def summarize(results: Mapping[str, Any], headline: Callable[[Any], Row], alpha: float) -> list[Row]:
    """A row for each result or refusal, all with the same columns. `headline` adds what a result's tables hold."""
    rows: list[Row] = []
    for name, result in results.items():
        if isinstance(result, Refusal):
            rows.append({"name": name, "problem": result.code, "problem_detail": result.detail})
        else:
            more = headline(result)
            rows.append({"name": name, "problem": None, "problem_detail": None, **summary_row(result), **more})
    widest = [*max(rows, key=len)]
    for column in widest:
        if column.endswith("p_value") and f"{column.removesuffix('p_value')}reject" in widest:
            _adjust(rows, column, alpha)
    blank: Row = dict.fromkeys([*max(rows, key=len)])
    if any(row.keys() != blank.keys() for row in rows):
        blank |= {column: None for row in rows for column in row}
        return [blank | row for row in rows]
    return rows
