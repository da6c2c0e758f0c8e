"""The one place where a refusal becomes an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated

from pydantic import WithJsonSchema
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypeAliasType

from service import codes
from service.advice import Advice
from service.api.output.wording import advised
from service.domain.results import result
from service.errors import (
    Busy,
    OutOfTime,
    Refusal,
    SourceFailed,
    SourceTimedOut,
    TooLarge,
    Unanswerable,
    Unreadable,
    Unsupported,
)
from service.render.json import to_json

MEDIA_TYPE = "application/problem+json"
ProblemCode = TypeAliasType(
    "ProblemCode", Annotated[str, WithJsonSchema({"type": "string", "enum": sorted(codes.PROBLEMS)})]
)


@result
class FieldError:
    """One fault in a request."""

    pointer: str
    """A JSON pointer to the option or value; an option has the same pointer in the query string."""
    detail: str
    """What is wrong with it."""


@result
class Problem:
    """Why a request was refused (RFC 9457)."""

    type: str
    """Always `about:blank`: tell problems apart by `code`."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: ProblemCode
    """A stable name for the cause."""
    detail: str
    """The cause and the remedy."""
    errors: tuple[FieldError, ...]
    """Up to ten faults, where the cause lies in particular options or values."""
    advice: Advice | None = None
    """What to try instead, where there is something."""


class Invalid(Unanswerable):
    """A request that its model refuses."""

    def __init__(self, code: str, errors: list[FieldError], more: int = 0) -> None:
        others = len(errors) - 1 + more
        super().__init__(code, errors[0].detail + (f" Other faults: {others}." if others else ""))
        self.errors = tuple(errors)


class Unauthorized(Refusal):
    """The key is missing or wrong."""


class Stalled(Refusal):
    """The body stopped arriving."""


STATUS: dict[type[Refusal], int] = {
    Unreadable: 400,
    Unauthorized: 401,
    Stalled: 408,
    TooLarge: 413,
    Unsupported: 415,
    Unanswerable: 422,
    SourceFailed: 502,
    Busy: 503,
    OutOfTime: 503,
    SourceTimedOut: 504,
}
HEADERS: dict[type[Refusal], Mapping[str, str]] = {
    Unauthorized: {"www-authenticate": "Bearer"},
    Stalled: {"connection": "close"},
    Busy: {"retry-after": "1"},
}


def problem(
    status: int, code: str, detail: str, errors: tuple[FieldError, ...] = (), advice: Advice | None = None
) -> Problem:
    title = HTTPStatus(status).phrase
    return Problem(
        type="about:blank",
        title=title,
        status=status,
        code=code,
        detail=advised(detail, advice, code),
        errors=errors,
        advice=advice,
    )


def problem_of(refusal: Refusal) -> Problem:
    status = next(status for kind, status in STATUS.items() if isinstance(refusal, kind))
    located = (FieldError(refusal.pointer, refusal.detail),) if refusal.pointer else ()
    errors = refusal.errors if isinstance(refusal, Invalid) else located
    return problem(status, refusal.code, refusal.detail, errors, refusal.advice)


def respond(document: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(document), document.status, headers, MEDIA_TYPE)


async def handle_refusal(_: Request, refusal: Refusal) -> Response:
    response = respond(problem_of(refusal), HEADERS.get(type(refusal)))
    # The frames hold the request's data, in a cycle that would otherwise wait for the collector.
    refusal.__traceback__ = refusal.__context__ = refusal.__cause__ = None
    return response


def needs_source() -> Response:
    detail = "This route takes POST, or GET with source and query. See /docs."
    return respond(problem(405, "method_not_allowed", detail), {"allow": "POST"})


async def handle_routing(_: Request, error: HTTPException) -> Response:
    """The router's own refusals."""
    if error.status_code != 405:
        return respond(problem(error.status_code, "not_found", "There is no such route. /docs lists them."))
    allowed = (error.headers or {}).get("Allow", "GET")
    return respond(problem(405, "method_not_allowed", f"This route takes {allowed}. See /docs."), {"allow": allowed})
