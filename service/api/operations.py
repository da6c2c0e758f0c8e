"""What the service does: for each route, its request, its result, and the work that leads from one to the other."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar, get_type_hints

from pydantic import Field, create_model

from service.api import work
from service.api.analyses import ANALYSES
from service.api.intake.bodies import Incoming
from service.api.processes import SimulateRequest, TheoryRequest
from service.api.requests import Request
from service.domain.batch import SUMMARY
from service.domain.results import tables_of
from service.settings import Limits

R = TypeVar("R", bound=Request)


class Operation(NamedTuple):
    path: str  # under /v1
    summary: str
    tag: Literal["models", "series", "batches"]
    request: type[Request]
    result: type  # of one series, in a batch
    work: Callable[[Any, Incoming, Limits], work.Work]

    @property
    def name(self) -> str:
        return self.path.removeprefix("/").replace("/", "_").replace("-", "_")


def _request_model(path: str, bases: tuple[type[R], ...], tables: Iterable[str]) -> type[R]:
    """The model of a route's request, in which `table` is one of that route's tables."""
    names = tuple(dict.fromkeys(tables))
    description = f"{Request.model_fields['table'].description} Default: {names[0]}."
    table: Any = Literal[names] | None
    return create_model(
        path.title().replace("/", "").replace("-", "") + "Request",
        __base__=bases,
        __doc__=bases[0].__doc__,
        table=(table, Field(default=None, description=description)),
    )


def _operations() -> Iterator[Operation]:
    for path, summary, model in (
        ("/simulate", "Sample paths of a model", SimulateRequest),
        ("/theory", "What a model implies", TheoryRequest),
    ):
        result = get_type_hints(model.run)["return"]
        request = _request_model(path, (model,), tables_of(result))
        yield Operation(path, summary, "models", request, result, work.run_model)
    for route, options in ANALYSES.items():
        summary, result = (options.__doc__ or "").removesuffix("."), get_type_hints(options.run)["return"]
        single = _request_model(route, (options, work.SingleRequest), [*tables_of(result), SUMMARY])
        yield Operation(f"/{route}", summary, "series", single, result, partial(work.analyze, answer=work.answer_one))
        batch = _request_model(f"batch/{route}", (options, work.BatchRequest), [SUMMARY, *tables_of(result)])
        many = partial(work.analyze, answer=work.answer_many)
        yield Operation(f"/batch/{route}", summary, "batches", batch, result, many)


OPERATIONS = list(_operations())
