"""A request from bytes to reply. Each is a generator that yields the cost of its next step before taking it, so that
`admission` can move the work to where it may run."""

from collections.abc import Generator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from service.api import bodies, inputs
from service.api.problems import Problem, problem_of
from service.api.processes import SimulateRequest, TheoryRequest
from service.api.requests import Drawable, Request
from service.api.runtime.admission import Cost
from service.api.validation import validate
from service.api.wording import worded
from service.domain import batch
from service.domain.deadline import checkpoint
from service.domain.processes.simulation import simulate
from service.domain.processes.theory import theory
from service.domain.results import Analysis, result
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable
from service.render import plots
from service.render.json import to_json
from service.render.table import to_csv, to_rows
from service.settings import Limits

R = TypeVar("R", bound=Request)
MEDIA_TYPES = {
    "json": "application/json",
    "rows": "application/json",
    "csv": "text/csv; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
}
ACCEPTED = {"application/json": "json", "text/csv": "csv", "image/svg+xml": "svg", "image/png": "png"}
WRITERS = {"json": to_json, "rows": to_rows, "csv": to_csv}
BYTES_A_VALUE = 200  # the most working memory that an analysis takes


class Incoming(NamedTuple):
    """What the work needs of an HTTP request. `body` is handed over once, so that it is freed when it has been read."""

    body: list[bytes]
    query: bytes
    content_type: str
    content_encoding: str
    accept: str


class Reply(NamedTuple):
    content: bytes
    media_type: str


Work = Generator[Cost, None, Reply]


@result
class Failure:
    """A series of a batch that has no result."""

    problem: Problem
    """What a request with that series alone would have been told."""


@result
class Batch:
    """The results of one analysis on many series."""

    results: Mapping[str, Analysis | Failure]
    """By name, each series' reply or problem."""
    rows: list[batch.Row]
    """A row for each series. Each test has an `adjusted_p_value` (Benjamini-Hochberg) and an `adjusted_reject`."""


@cache
def _request_names(model: type[Request]) -> frozenset[str] | None:
    """The names that mark a JSON object as a request; `time` and `columns` head tables as well."""
    return frozenset(model.model_fields) - {"time", "columns"} if "series" in model.model_fields else None


def _read(model: type[R], incoming: Incoming, limits: Limits) -> Generator[Cost, None, tuple[R, bytes | None]]:
    members, file, form = yield from bodies.decode(
        incoming.body.pop(), incoming.content_type, incoming.content_encoding, _request_names(model), limits
    )
    pairs = parse_qsl(incoming.query.decode(errors="replace")) + form if incoming.query else form
    request = validate(model, members, pairs, limits)
    if file is not None:
        yield bodies.reading_cost(file)
    return request, file


def _format(request: Any, accept: str) -> str:
    """The option, or else the first choice of the Accept header where this route has it."""
    chosen: str = request.format or ACCEPTED.get(accept.partition(",")[0].partition(";")[0].strip(), "json")
    return chosen if chosen in WRITERS or isinstance(request, Drawable) else "json"


def _cost(request: Any, chosen: str, seconds: float, values: int, limits: Limits) -> Cost:
    memory = values * BYTES_A_VALUE
    if chosen not in WRITERS:
        pixels = (request.width or plots.WIDTH) * (request.height or plots.TALLEST)
        limits.require("max_plot_pixels", pixels, "pixels (width times height)", Unanswerable)
        seconds, memory = seconds + 0.01 + pixels * 3e-8 + values * 2e-7, memory + pixels * 16
    seconds += values * 2e-8 * len(vars(request).get("transform", ()))
    limits.require("max_work_seconds", seconds, f"seconds of estimated work ({seconds:,.0f})", Unanswerable)
    return Cost(seconds, memory)


def _render(outcome: object, series: Series | None, request: Any, chosen: str) -> Reply:
    checkpoint()
    if chosen in WRITERS:
        return Reply(WRITERS[chosen](outcome), MEDIA_TYPES[chosen])
    return Reply(plots.draw(outcome, series, chosen, request.width, request.height, request.theme), MEDIA_TYPES[chosen])


def _prepared(series: Series, request: Any) -> Series:
    if vars(request).get("transform_regressors") and not request.companions():
        return prepare(series, request.transform, request.missing, True)
    prepared: Series = request.prepared(series)
    return prepared


def analyze(model: type[Request], incoming: Incoming, limits: Limits) -> Work:
    request: Any
    request, file = yield from _read(model, incoming, limits)
    series = inputs.one_series(request, file, limits)
    del file
    n, chosen = len(series.values), _format(request, incoming.accept)
    yield _cost(request, chosen, 0.01, n * (1 + len(series.regressors)), limits)
    series = _prepared(series, request)
    return _render(worded(request.run(series)), series, request, chosen)


def analyze_batch(model: type[Request], incoming: Incoming, limits: Limits) -> Work:
    request: Any
    request, file = yield from _read(model, incoming, limits)
    found = inputs.many_series(request, file, limits)
    del file
    lengths = [len(series.values) for series in found.values() if isinstance(series, Series)]
    limits.require("max_rows", len(lengths) * request.rows(), "rows (series times lags)", Unanswerable)
    chosen, seconds = _format(request, incoming.accept), 0.2
    yield _cost(request, chosen, seconds + len(found) * 2e-5, sum(lengths) + 5 * len(lengths) * request.rows(), limits)
    results: dict[str, Any] = {}
    for name, series in found.items():
        checkpoint()
        try:
            results[name] = series if isinstance(series, Refusal) else worded(request.run(_prepared(series, request)))
        except Unanswerable as refusal:
            results[name] = refusal.with_traceback(None)
    rows = batch.summarize(results, request.headline, getattr(request, "alpha", 0.05))
    replies = {name: Failure(problem_of(one)) if isinstance(one, Refusal) else one for name, one in results.items()}
    return _render(Batch(replies, rows), None, request, chosen)


def simulate_model(model: type[SimulateRequest], incoming: Incoming, limits: Limits) -> Work:
    ask, _ = yield from _read(model, incoming, limits)
    chosen = _format(ask, incoming.accept)
    seconds = ask.values * (1e-7 + ask.terms * 1e-9) + ask.paths * (1e-5 + ask.terms**2 * 1e-9) + ask.terms**3 * 1e-8
    yield _cost(ask, chosen, seconds + len(ask.shocks) * (1e-6 + ask.paths * 5e-9), ask.values, limits)
    paths = simulate(
        ask.model, ask.n, ask.paths, ask.seed, ask.initial, ask.innovations, ask.shocks, ask.include_innovations
    )
    return _render(worded(paths), None, ask, chosen)


def describe_model(model: type[TheoryRequest], incoming: Incoming, limits: Limits) -> Work:
    ask, _ = yield from _read(model, incoming, limits)
    chosen, times, last = _format(ask, incoming.accept), len(ask.times), max(ask.times, default=0)
    seconds = 5e-4 + ask.lags * (3e-6 + ask.lags * 1e-9) + ask.terms**3 * 1e-8 + times**2 * (5e-8 + last * 3e-11)
    seconds += last * (times * 1e-8 + (ask.terms * (ask.initial is not None) + 2) * (ask.terms + 10) * 1e-9)
    yield _cost(ask, chosen, seconds, last + times**2, limits)
    return _render(worded(theory(ask.model, ask.lags, ask.initial, ask.times)), None, ask, chosen)
