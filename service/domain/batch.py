"""Many results side by side: a flat row for each, with p-values adjusted for how many there are."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from itertools import chain, count
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from statsmodels.stats.multitest import fdrcorrection

from service.advice import Advice
from service.domain.analyses.significance import HypothesisTest
from service.domain.results import Data
from service.domain.series.series import Series
from service.errors import Refusal

Row = dict[str, str | float | bool | None]
Labels = Mapping[str, Mapping[str, str]]  # by the series' names, for those that have any
SUMMARY = "summary"  # the name of the table of these rows
LEFT_OUT = ("null_hypothesis", "name")  # the first is alike in every row, and a row's name is its series'
OF_A_TEST = ("statistic", "p_value", "reject")


class _Group(NamedTuple):
    """Some single values of a result: the path to the part that has them, and each one's column and field."""

    path: tuple[str, ...]
    columns: Sequence[tuple[str, str]]


def _alternatives(hint: Any) -> list[Any]:
    hints = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return [one for one in hints if one is not NoneType]


def _is_scalar(hint: Any) -> bool:
    return all(one in (str, int, float, bool) or get_origin(one) is Literal for one in _alternatives(hint))


def _groups(kind: type, path: tuple[str, ...]) -> Iterator[_Group]:
    """The values of a result or of a part, then those of its own parts, and of the tests within those."""
    hints = {name: hint for name, hint in get_type_hints(kind).items() if not name.startswith("_")}
    if path and issubclass(kind, HypothesisTest):
        fields = list(OF_A_TEST)
    else:
        fields = [name for name, hint in hints.items() if _is_scalar(hint) and (path or name not in LEFT_OUT)]
    yield _Group(path, [("_".join((*path, field)), field) for field in fields])
    for name, hint in hints.items():
        part = _alternatives(hint)[0]
        if not (isinstance(part, type) and is_dataclass(part)) or part in (Data, Advice):
            continue
        if not path or issubclass(part, HypothesisTest):
            yield from _groups(part, (*path, name))


@cache
def _layout(kind: type) -> list[_Group]:
    return [_Group(("data",), [("n", "n"), ("n_missing", "n_missing")]), *_groups(kind, ())]


def summary_row(result: Any) -> Row:
    """A result's single values as one flat row. Those of a part that is absent are None."""
    row: Row = {}
    for path, columns in _layout(type(result)):  # type: ignore[arg-type]
        part = result
        for name in path:
            part = getattr(part, name, None)
        values = {} if part is None else vars(part)
        for column, field in columns:
            row[column] = values.get(field)
    row["notes"] = " ".join(dict.fromkeys(note.code for note in result.notes)) if result.notes else None
    return row


def _adjust(rows: list[Row], column: str, alpha: float) -> None:
    """Add Benjamini-Hochberg adjusted p-values for one test, across the series on which it ran."""
    prefix = column.removesuffix("p_value")
    ran = [row for row in rows if row.get(column) is not None]
    adjusted = fdrcorrection([row[column] for row in ran])[1].tolist() if ran else []
    p_name, reject_name = f"{prefix}adjusted_p_value", f"{prefix}adjusted_reject"
    for row, p in zip(ran, adjusted, strict=True):
        row[p_name], row[reject_name] = p, p < alpha


def summarize(found: Mapping[str, Row | Refusal], rank: Callable[[Row], tuple[float, ...]], alpha: float) -> list[Row]:
    """A row for each series, from its own values or its refusal, all with the same columns."""
    rows: list[Row] = []
    for name, own in found.items():
        if isinstance(own, Refusal):
            rows.append({"name": name, "problem": own.code, "problem_detail": own.detail})
        else:
            rows.append({"name": name, "problem": None, "problem_detail": None, **own})
    answered = [row for row in rows if row["problem"] is None]
    columns = list(answered[0]) if answered else []
    for column in columns:
        if column.endswith("p_value") and f"{column.removesuffix('p_value')}reject" in columns:
            _adjust(answered, column, alpha)
    if answered and rank(answered[0]):
        rows = sorted(answered, key=rank) + [row for row in rows if row["problem"] is not None]
    blank: Row = dict.fromkeys([*max(rows, key=len)])
    if all(row.keys() == blank.keys() for row in rows):
        return rows
    blank |= {column: None for row in rows for column in row}
    return [blank | row for row in rows]


def labels_of(found: Mapping[str, Series | Refusal]) -> Labels:
    return {name: one.labels for name, one in found.items() if isinstance(one, Series) and one.labels is not None}


def with_freshness(rows: list[Row], found: Mapping[str, Series | Refusal]) -> list[Row]:
    """Where the series are metrics, each row says whether its own is stale, even if it has no result."""
    known = {name: one for name, one in found.items() if isinstance(one, Series) and one.stale is not None}
    if not known:
        return rows

    def freshness(series: Series | None) -> Row:
        if series is None:
            return {"stale": None, "last_time": None}
        return {"stale": series.stale, "last_time": series.trimmed().data.end if series.n else None}

    return [row | freshness(known.get(str(row["name"]))) for row in rows]


def unused_name(name: str, taken: Collection[str]) -> str:
    """A label's own name; if that is taken, the name after `label_`; and failing that, with a number too."""
    choices = chain((name, f"label_{name}"), (f"label_{name}_{number}" for number in count(len(taken))))
    return next(choice for choice in choices if choice not in taken)


def named_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels with the metric's own name as `metric`, since `__name__` is reserved."""
    return {unused_name("metric", labels) if key == "__name__" else key: value for key, value in labels.items()}


def label_columns(names: Sequence[str], labels: Labels, taken: Collection[str]) -> dict[str, list[str | None]]:
    """A column for each label, with its value for each name. One named like another column starts with `label_`."""
    each = [named_labels(labels.get(name, {})) for name in names]
    columns: dict[str, list[str | None]] = {}
    used = set(taken)
    for key in sorted(set().union(*each)):
        column = unused_name(key, used)
        used.add(column)
        columns[column] = [own.get(key) for own in each]
    return columns


def with_labels(rows: list[Row], labels: Labels) -> list[Row]:
    if not labels:
        return rows
    columns = label_columns([str(row["name"]) for row in rows], labels, rows[0]).items()
    return [row | {column: values[place] for column, values in columns} for place, row in enumerate(rows)]
