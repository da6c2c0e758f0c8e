"""The `/v1` routes. Each only takes the body in and hands the work to the scheduler."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Depends, Request, Response

from service.api import openapi
from service.api.intake.bodies import Incoming
from service.api.operations import OPERATIONS, Operation
from service.api.runtime.admission import Scheduler
from service.api.runtime.keys import key_check
from service.api.runtime.lanes import busy
from service.api.runtime.transfer import Transit
from service.settings import MIB, Limits, Settings


def _endpoint(
    operation: Operation, scheduler: Scheduler, transit: Transit, limits: Limits
) -> Callable[[Request], Awaitable[Response]]:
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
        return transit.reply(reply.content, reply.media_type)

    return endpoint


def create_router(settings: Settings, limits: Limits) -> APIRouter:
    scheduler, transit = Scheduler(settings, limits), Transit(settings.upload_memory_bytes, limits)
    guard = Depends(key_check(settings.api_keys))
    # Solving a dependency is a tenth of a small request, so the routes that work have it only where it can refuse.
    router = APIRouter(prefix="/v1", dependencies=[guard] if settings.api_keys else [])

    for operation in OPERATIONS:
        router.add_api_route(
            operation.path,
            _endpoint(operation, scheduler, transit, limits),
            methods=["POST"],
            summary=operation.summary,
            operation_id=operation.name,
            tags=[operation.tag],
            response_model=openapi.reply_model(operation),
            response_description="The result, in the format asked for.",
            responses=openapi.other_responses(operation),
            openapi_extra=openapi.request_of(operation) | openapi.security(settings),
        )

    @router.get(
        "/limits",
        summary="What one request may ask for",
        operation_id="limits",
        tags=["service"],
        dependencies=[guard],
        responses=openapi.refusals(401),
        openapi_extra=None if settings.api_keys else {"security": [{}]},
    )
    async def get_limits() -> Limits:
        return limits

    return router
