"""A request from bytes to reply. Each is a generator that yields what its next step needs before taking it, so that
the scheduler can move the work to where it may run."""

import time
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl

from service.api.analyses.options import Options
from service.api.intake import bodies, inputs
from service.api.intake.bodies import File, Incoming
from service.api.intake.inputs import Fetched
from service.api.intake.validation import validate
from service.api.output import replies
from service.api.output.replies import Reply
from service.api.output.wording import worded
from service.api.processes import SimulateRequest, TheoryRequest
from service.api.requests import Drawable, ManySeries, OneSeries, Request
from service.api.runtime.admission import Need
from service.api.runtime.batches import run_each
from service.domain import batch
from service.domain.deadline import checkpoint
from service.domain.results import Analysis
from service.domain.series.series import Series
from service.errors import Refusal, Unanswerable
from service.render import plots, table
from service.render.json import to_json
from service.settings import Limits
from service.sources.window import Window, window_of

R = TypeVar("R", bound=Request)
Answering = Generator[Need, None, Reply]
Work = Generator[Need, None, "Reply | Wanted"]

BRIEF_ROWS = 50
BYTES_A_ROW = 1000
BYTES_A_COLUMN = 8000
BYTES_A_PIXEL = 16


class Wanted(NamedTuple):
    """Where work stops when its series are at a source: what to ask for, and how to go on with the reply."""

    source: str
    query: str
    window: Window
    resume: Callable[[Fetched], Answering]


class SingleRequest(Options, OneSeries):
    """An analysis of one series."""


class BatchRequest(Options, ManySeries):
    """An analysis of many series."""


S = TypeVar("S", SingleRequest, BatchRequest)
Answer = Callable[[S, File | Fetched | None, str, Limits], Answering]


def _read(model: type[R], incoming: Incoming, limits: Limits) -> Generator[Need, None, tuple[R, File | None]]:
    members, file, form = yield from bodies.decode(incoming, model, limits)
    pairs = parse_qsl(incoming.query.decode(errors="replace")) + form if incoming.query else form
    return validate(model, members, pairs, limits), file


def _step(request: Drawable, chosen: str, memory: int, is_brief: bool, limits: Limits) -> Need:
    """The step that answers and renders. Only JSON is written within a known time."""
    if chosen in replies.PICTURES:
        pixels = (request.width or plots.WIDTH) * (request.height or plots.TALLEST)
        limits.require("max_plot_pixels", pixels, "pixels (width times height)", Unanswerable)
        memory += pixels * BYTES_A_PIXEL
    return Need(memory, is_brief and chosen == "json")


def _wanted(
    request: SingleRequest | BatchRequest, file: File | None, limits: Limits, resume: Callable[[Fetched], Answering]
) -> Wanted:
    if file is not None or inputs.has_values(request, request.companions()):
        raise Unanswerable("two_sources", "The series come from the source, so send no values or file with it.")
    window = window_of(request.range, request.start, request.end, request.step, time.time())
    limits.require("max_values", window.points, "values (the range divided by the step)", Unanswerable)
    return Wanted(request.source or "", request.query or "", window, resume)


def analyze(model: type[S], incoming: Incoming, limits: Limits, answer: Answer[S]) -> Work:
    """Read a request, and `answer` it at once or when its source has replied."""
    request, file = yield from _read(model, incoming, limits)
    accept = incoming.accept
    if request.source is not None:
        return _wanted(request, file, limits, lambda fetched: answer(request, fetched, accept, limits))
    answering = answer(request, file, accept, limits)
    del file
    return (yield from answering)


class _Answered(NamedTuple):
    """What a batch keeps of a result. Writing it at once frees its memory, and finds it still in the cache."""

    row: batch.Row
    content: bytes  # its JSON, if the reply is to hold that


def _row(request: Options, result: Analysis) -> batch.Row:
    row = batch.summary_row(result)
    row.update(request.headline(result))
    return row


def _summary(
    request: Options, found: Mapping[str, Series | Refusal], rows: Mapping[str, batch.Row | Refusal]
) -> list[batch.Row]:
    return batch.with_freshness(batch.summarize(rows, request.rank, getattr(request, "alpha", 0.05)), found)


def answer_one(request: SingleRequest, file: File | Fetched | None, accept: str, limits: Limits) -> Answering:
    if step := inputs.reading_step(request, file):
        yield step
    series = inputs.one_series(request, request.companions(), file, limits)
    del file
    chosen = replies.chosen_format(request, accept)
    values, rows = len(series.values) * (1 + len(series.regressors)), request.rows()
    is_brief = values <= request.brief_values() and rows <= BRIEF_ROWS and request.step is None
    yield _step(request, chosen, values * request.BYTES_A_VALUE + rows * BYTES_A_ROW, is_brief, limits)
    series = request.prepared(request.scheduled(series))
    result = worded(request.run(series))
    checkpoint()
    if chosen == "prometheus":
        found = {series.column or "": series}
        summary = _summary(request, found, dict.fromkeys(found, _row(request, result)))
        return replies.of_gauges(summary, batch.labels_of(found), limits)
    return replies.of_result(result, series, request, chosen)


def answer_many(request: BatchRequest, file: File | Fetched | None, accept: str, limits: Limits) -> Answering:
    yield inputs.reading_step(request, file) or Need(0)
    found = inputs.many_series(request, request.companions(), file, limits)
    del file
    readable = [series for series in found.values() if isinstance(series, Series)]
    rows = len(readable) * request.rows()
    limits.require("max_rows", rows, "rows (series times lags)", Unanswerable)
    values = sum(len(series.values) * (1 + len(series.regressors)) for series in readable)
    yield Need(values * request.BYTES_A_VALUE + (rows + 10 * len(found)) * BYTES_A_ROW)
    chosen, labels = replies.chosen_format(request, accept), batch.labels_of(found)
    is_stacked = chosen in replies.TABLE_WRITERS and request.table not in (None, batch.SUMMARY)
    height = max(values, rows) if is_stacked else len(found)
    limits.require("max_cells", height * len(set().union(*labels.values())), "cells (rows times labels)", Unanswerable)

    def result_of(series: Series) -> Analysis:
        return worded(request.run(request.prepared(request.scheduled(series))))

    def answer(series: Series) -> _Answered:
        result = result_of(series)
        return _Answered(_row(request, result), to_json(result) if chosen == "json" else b"")

    # No checkpoint follows `run_each`: what was finished by the deadline is to be sent.
    if is_stacked:
        frames = run_each(lambda series: table.to_frame(table.table_of(result_of(series), request.table)), found)
        return replies.of_frames(frames, labels, chosen)
    answers = run_each(answer, found).items()
    summary = _summary(request, found, {name: one if isinstance(one, Refusal) else one.row for name, one in answers})
    if chosen == "prometheus":
        return replies.of_gauges(summary, labels, limits)
    contents = {name: one if isinstance(one, Refusal) else one.content for name, one in answers}
    return replies.of_batch(contents, batch.with_labels(summary, labels), chosen)


def run_model(model: type[SimulateRequest | TheoryRequest], incoming: Incoming, limits: Limits) -> Work:
    request, _ = yield from _read(model, incoming, limits)
    chosen = replies.chosen_format(request, incoming.accept)
    memory = request.values * Options.BYTES_A_VALUE
    if chosen in replies.TABLE_WRITERS and isinstance(request, SimulateRequest):  # a path is a column
        memory += request.paths * BYTES_A_COLUMN
        if chosen in ("parquet", "arrow"):
            limits.require("max_columns", request.paths, "paths for Parquet or Arrow", Unanswerable)
    yield _step(request, chosen, memory, request.is_brief, limits)
    result = worded(request.run())
    checkpoint()
    return replies.of_result(result, None, request, chosen)
