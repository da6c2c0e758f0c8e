"""The application: its routes behind the gateway."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from service.api import openapi, probes
from service.api.routes import OPERATIONS, add_routes
from service.api.runtime.gateway import Gateway
from service.settings import Limits, Settings
from service.web import pages

DESCRIPTION = (
    "Simulate, test and fit time series. Every option goes in the JSON object or in the query string, where lists are "
    "comma-separated. Errors are RFC 9457 problem documents."
)
PAGES = ("/", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics", "/v1/limits")


class Application(FastAPI):
    def __init__(self, settings: Settings, limits: Limits) -> None:
        super().__init__(
            title="Lagwise",
            version=version("lagwise"),
            description=DESCRIPTION,
            openapi_url=None,
            redirect_slashes=False,
            # Traces would carry query strings, which name users' columns.
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.settings = settings
        add_routes(self.router, settings, limits)
        # A plain function runs on a thread, so building the document does not hold up the event loop.
        self.add_api_route("/openapi.json", self.openapi, response_model=None, include_in_schema=False)
        self.include_router(probes.router)
        self.include_router(pages.router)

    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or openapi.build(self)
        return self.openapi_schema

    def build_middleware_stack(self) -> ASGIApp:
        """The gateway answers every error, so FastAPI's own layers for that would only slow each request."""
        known = frozenset((*PAGES, *(operation.path for operation in OPERATIONS)))
        stack = Gateway(AsyncExitStackMiddleware(self.router), self.settings, known)
        if not self.settings.cors_origins:
            return stack
        return CORSMiddleware(
            stack,
            allow_origins=self.settings.cors_origins,
            allow_methods=("GET", "POST"),
            allow_headers=("authorization", "content-encoding", "content-type", "x-request-id"),
            expose_headers=("retry-after", "x-request-id"),
        )


def create_app(settings: Settings | None = None, limits: Limits | None = None) -> FastAPI:
    return Application(settings or Settings(), limits or Limits())
