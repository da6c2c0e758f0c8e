"""The routes that serve the page and the docs."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib import resources

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)
# fastapi-swagger is here only for its copy of Swagger UI.
files = StaticFiles(packages=[("service.web", "static"), ("fastapi_swagger", "resources")])


def _inline_scripts() -> str:
    """The hashes by which the policy allows the page's own inline scripts, and no others."""
    page = resources.files("service.web").joinpath("static/index.html").read_bytes()
    digests = [sha256(script).digest() for script in re.findall(rb"<script>(.*?)</script>", page)]
    return " ".join(f"'sha256-{b64encode(digest).decode()}'" for digest in digests)


METHODS = ["GET", "HEAD"]
ASSETS = (".js", ".css", ".svg", ".csv")
HEADERS = {
    # Swagger UI uses style attributes.
    "content-security-policy": f"default-src 'none'; script-src 'self' {_inline_scripts()}; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    # A browser checks its copy each time, so that after an upgrade it never mixes old modules with new.
    "cache-control": "no-cache",
}


async def _serve(name: str, request: Request) -> Response:
    response = await files.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response


@router.api_route("/", methods=METHODS)
async def page(request: Request) -> Response:
    return await _serve("index.html", request)


@router.api_route("/docs", methods=METHODS)
async def docs(request: Request) -> Response:
    return await _serve("docs.html", request)


@router.api_route("/docs/", methods=METHODS)
async def docs_with_slash() -> Response:
    """The address is relative, so that it holds behind any path prefix."""
    return RedirectResponse("../docs", 308)


@router.api_route("/static/{name:path}", methods=METHODS)
async def asset(name: str, request: Request) -> Response:
    if not name.endswith(ASSETS):
        raise HTTPException(404)
    return await _serve(name, request)
