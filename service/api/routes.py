"""The `/v1` routes. Each only takes the body in and hands the work to the scheduler."""

from collections.abc import Awaitable, Callable

from fastapi import Depends, FastAPI, Request, Response

from service.api import openapi, problems
from service.api.intake.bodies import Incoming
from service.api.operations import OPERATIONS, Operation
from service.api.runtime.admission import Scheduler
from service.api.runtime.keys import key_check
from service.api.runtime.lanes import busy
from service.api.runtime.transfer import Transit
from service.api.sourcing import Sources
from service.api.work import Wanted
from service.settings import MIB, Limits, Settings

Endpoint = Callable[[Request], Awaitable[Response]]


def _endpoint(
    operation: Operation, scheduler: Scheduler, transit: Transit, sources: Sources, limits: Limits
) -> Endpoint:
    # The body is read by hand: FastAPI would trust its Content-Type, and parse it on the event loop.
    async def endpoint(request: Request) -> Response:
        headers = {name: value.decode("latin-1") for name, value in request.scope["headers"]}
        declared = int(headers.get(b"content-length") or 0)
        if MIB < declared <= limits.max_body_bytes and scheduler.long.is_full:
            raise busy()
        incoming = Incoming(
            body=[await transit.receive(request.receive, declared)],
            query=request.scope["query_string"],
            content_type=headers.get(b"content-type", ""),
            content_encoding=headers.get(b"content-encoding", "").lower(),
            accept=headers.get(b"accept", ""),
        )
        held = len(incoming.body[0])
        try:
            # After the body, the only message to receive is that the client has left.
            reply = await scheduler.run(operation.work(operation.request, incoming, limits), request.receive)
        finally:
            transit.held -= held
        if isinstance(reply, Wanted):
            async with sources.fetched(reply, request.receive) as fetched:
                reply = await scheduler.run(reply.resume(fetched), request.receive)
        return transit.reply(reply.content, reply.media_type)

    return endpoint


def _for_get(answer: Endpoint) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        if "source" not in request.query_params and "query" not in request.query_params:
            return problems.needs_source()
        response = await answer(request)
        response.headers["cache-control"] = "no-store"  # the same URL is about another time when it is next asked for
        return response

    return endpoint


def add_to(app: FastAPI, settings: Settings, limits: Limits) -> None:
    """The routes go on the application itself: an included router costs a small request a tenth of its time."""
    scheduler, transit = Scheduler(settings, limits), Transit(settings.upload_memory_bytes, limits)
    sources = Sources(settings, limits, transit)
    guard = Depends(key_check(settings.api_keys))
    # Solving a dependency is a tenth of a small request, so the routes that work have it only where it can refuse.
    guards = [guard] if settings.api_keys else []

    def add(method: str, operation: Operation, endpoint: Endpoint, name: str, request: openapi.Schema) -> None:
        app.add_api_route(
            f"/v1{operation.path}",
            endpoint,
            methods=[method],
            dependencies=guards,
            summary=operation.summary,
            operation_id=name,
            tags=[operation.tag],
            response_model=openapi.reply_model(operation),
            response_description="The result, in the format asked for.",
            responses=openapi.other_responses(operation),
            openapi_extra=request | openapi.security(settings),
        )

    endpoints = [(operation, _endpoint(operation, scheduler, transit, sources, limits)) for operation in OPERATIONS]
    for operation, endpoint in endpoints:
        add("POST", operation, endpoint, operation.name, openapi.request_of(operation))
    for operation, endpoint in endpoints:  # routes are tried in order, so these come after the ones that must be quick
        if operation.tag != "models":
            add("GET", operation, _for_get(endpoint), f"get_{operation.name}", openapi.query_of(operation))

    @app.get(
        "/v1/limits",
        summary="What one request may ask for",
        operation_id="limits",
        tags=["service"],
        dependencies=[guard],
        responses=openapi.refusals(401),
        openapi_extra=None if settings.api_keys else {"security": [{}]},
    )
    async def get_limits() -> Limits:
        return limits
