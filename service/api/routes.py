"""The `/v1` routes. Each only takes the body in and hands the work to the scheduler."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NamedTuple, get_type_hints

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from service.api import processes, requests, work
from service.api.analyses import ANALYSES
from service.api.problems import problem_of, respond
from service.api.runtime.admission import Scheduler, busy
from service.api.runtime.transfer import Transit
from service.domain.processes.simulation import Simulation
from service.domain.processes.theory import Theory
from service.errors import Refusal
from service.settings import MIB, Limits, Settings


class Operation(NamedTuple):
    path: str
    summary: str
    request: type[requests.Request]
    result: type
    work: Callable[[Any, work.Incoming, Limits], work.Work]

    @property
    def name(self) -> str:
        return self.path.removeprefix("/v1/").replace("/", "_").replace("-", "_")


def _operations() -> Iterator[Operation]:
    yield Operation(
        "/v1/simulate", "Sample paths of a model", processes.SimulateRequest, Simulation, work.simulate_model
    )
    yield Operation("/v1/theory", "What a model implies", processes.TheoryRequest, Theory, work.describe_model)
    for prefix, source, steps in (
        ("", requests.OneSeries, work.analyze),
        ("batch/", requests.ManySeries, work.analyze_batch),
    ):
        for route, options in ANALYSES.items():
            name = f"{prefix}{route}".title().replace("/", "").replace("-", "")
            model: Any = type(f"{name}Request", (options, source), {"__doc__": options.__doc__, "__module__": __name__})
            summary = (options.__doc__ or "").removesuffix(".")
            yield Operation(f"/v1/{prefix}{route}", summary, model, get_type_hints(options.run)["return"], steps)


OPERATIONS = list(_operations())


class OwnBodyRoute(APIRoute):
    """A route with a fixed path, whose endpoint reads its own body: FastAPI has nothing to parse or solve for it."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope["path"] != self.path:
            return Match.NONE, {}
        return Match.FULL if scope.get("method") == "POST" else Match.PARTIAL, {}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            raise HTTPException(405, headers={"Allow": "POST"})
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)


def add_routes(router: APIRouter, settings: Settings, limits: Limits) -> None:
    """`router` is the application's own: going through an included one costs a small request a sixth of its time."""
    scheduler, transit = Scheduler(settings, limits.deadline_seconds), Transit(settings.upload_memory_bytes, limits)

    def endpoint(operation: Operation) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            async def departure() -> None:
                await request.receive()  # after the body, the only message is the disconnection

            headers = {name: value.decode("latin-1") for name, value in request.scope["headers"]}
            declared, held = int(headers.get(b"content-length") or 0), 0
            try:
                if MIB < declared <= limits.max_body_bytes and scheduler.long.is_full:
                    raise busy()
                incoming = work.Incoming(
                    [await transit.receive(request.receive, declared)],
                    request.scope["query_string"],
                    headers.get(b"content-type", ""),
                    headers.get(b"content-encoding", "").lower(),
                    headers.get(b"accept", ""),
                )
                held = len(incoming.body[0])
                return transit.reply(
                    *await scheduler.run(operation.work(operation.request, incoming, limits), departure)
                )
            except Refusal as refusal:
                return respond(problem_of(refusal))
            finally:
                transit.held -= held

        return handle

    for operation in OPERATIONS:
        router.add_api_route(
            operation.path,
            endpoint(operation),
            methods=["POST"],
            summary=operation.summary,
            operation_id=operation.name,
            route_class_override=OwnBodyRoute,
        )

    @router.get("/v1/limits", summary="What one request may ask for", operation_id="limits", tags=["service"])
    async def get_limits() -> Limits:
        return limits
