"""The formats of a reply: which one is asked for, and a result or a batch written in it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np
import orjson
import polars as pl

from service.api.output.negotiation import preferred
from service.api.problems import Problem, problem_of
from service.api.requests import Drawable, ManySeries, Request
from service.domain.batch import Labels, Row, label_columns
from service.domain.results import result
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable
from service.render import plots, table
from service.render.json import LONGEST_AT_ONCE, long_to_json, to_json
from service.render.prometheus import to_gauges
from service.settings import Limits

MEDIA_TYPES = {
    "json": "application/json",
    # The parameter lets the OpenAPI document give each of the two JSON replies a type of its own.
    "rows": "application/json; shape=rows",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.file",
    "svg": "image/svg+xml",
    "png": "image/png",
    "prometheus": "text/plain; version=0.0.4; charset=utf-8",
}
PROBLEM_COLUMNS = {"problem": pl.String, "problem_detail": pl.String}
PICTURES = ("svg", "png")
TABLE_WRITERS = {"rows": table.to_rows, "csv": table.to_csv, "parquet": table.to_parquet, "arrow": table.to_arrow}


class Reply(NamedTuple):
    content: bytes
    media_type: str


@result
class Failure:
    """A series of a batch that has no result."""

    problem: Problem
    """What a request with that series alone would have been told."""


def formats_of(model: type[Request]) -> tuple[str, ...]:
    """The formats that a route writes."""
    return get_args(get_args(model.model_fields["format"].annotation)[0])


@lru_cache(maxsize=256)
def _accepted(model: type[Request], accept: str) -> str:
    return preferred(accept, {name: MEDIA_TYPES[name] for name in formats_of(model)}) or "json"


def chosen_format(request: Drawable | ManySeries, accept: str) -> str:
    """The option, or else the route's format that the Accept header likes best, or else JSON."""
    return request.format or _accepted(type(request), accept)


def of_result(outcome: object, series: Series | None, request: Drawable, chosen: str) -> Reply:
    if chosen == "json":
        may_be_long = series is None or len(series.values) > LONGEST_AT_ONCE
        content = long_to_json(outcome) if may_be_long else to_json(outcome)
    elif chosen in PICTURES:
        content = plots.draw(outcome, series, chosen, request.width, request.height, request.theme)
    else:
        content = TABLE_WRITERS[chosen](table.table_of(outcome, request.table))
    return Reply(content, MEDIA_TYPES[chosen])


def of_batch(results: Mapping[str, bytes | Refusal], summary: Sequence[Row], chosen: str) -> Reply:
    """The summary as a table, or as JSON beside the results, which are already written."""
    if chosen != "json":
        return Reply(TABLE_WRITERS[chosen](summary), MEDIA_TYPES[chosen])
    each = {
        name: Failure(problem_of(one)) if isinstance(one, Refusal) else orjson.Fragment(one)
        for name, one in results.items()
    }
    return Reply(to_json({"results": each, "rows": summary}), MEDIA_TYPES[chosen])


def of_gauges(summary: Sequence[Row], labels: Labels, limits: Limits) -> Reply:
    # Every gauge repeats its series' labels, which are also its name.
    size = sum(len(row) * len(str(row["name"])) for row in summary)
    limits.require("max_body_bytes", size, "bytes of labels (gauges times the length of their labels)", Unanswerable)
    return Reply(to_gauges(summary, labels), MEDIA_TYPES["prometheus"])


def _problem_row(refusal: Refusal) -> pl.DataFrame:
    problem = problem_of(refusal)
    return pl.DataFrame([(problem.code, problem.detail)], PROBLEM_COLUMNS, orient="row")


def of_frames(frames: Mapping[str, pl.DataFrame | Refusal], labels: Labels, chosen: str) -> Reply:
    """One table of each series of a batch, one under another. A series that has none gets a row with its problem."""
    parts = [_problem_row(one) if isinstance(one, Refusal) else one for one in frames.values()]
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    stacked = pl.concat([pl.DataFrame(schema=PROBLEM_COLUMNS), *parts], how="diagonal_relaxed")
    names = pl.Series("series", list(frames)).gather(owners)
    ordered = stacked.select(names, pl.exclude(*PROBLEM_COLUMNS), *PROBLEM_COLUMNS)
    columns = label_columns(list(frames), labels, ordered.columns).items()
    ordered = ordered.with_columns(pl.Series(name, values, pl.String).gather(owners) for name, values in columns)
    return Reply(TABLE_WRITERS[chosen](ordered), MEDIA_TYPES[chosen])
