"""The application. It can be served alone, or mounted in another."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from service.api import probes, problems, routes
from service.api.output.compression import Compression
from service.api.runtime.gateway import Gateway
from service.api.runtime.linger import Linger
from service.errors import Refusal
from service.settings import Limits, Settings
from service.web import pages

DESCRIPTION = (
    "Simulate, test and fit time series. Every option goes in the JSON object or in the query string, where lists are "
    "comma-separated. Errors are RFC 9457 problem documents."
)


def create_app(settings: Settings | None = None, limits: Limits | None = None) -> FastAPI:
    settings, limits = settings or Settings(), limits or Limits()
    app = FastAPI(
        title="Lagwise",
        version=version("lagwise"),
        description=DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from another site
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,  # a model that `fit` returns is one that `simulate` takes
        exception_handlers={Refusal: problems.handle_refusal, HTTPException: problems.handle_routing},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # traces would carry users' column names
    )
    routes.add_to(app, settings, limits)
    app.include_router(probes.router)
    app.include_router(pages.router)
    app.add_middleware(Compression)
    app.add_middleware(Gateway, log_level=settings.log_level)
    app.add_middleware(Linger, limits=limits)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST"),
            allow_headers=("authorization", "content-encoding", "content-type", "x-request-id"),
            expose_headers=("retry-after", "x-request-id"),
        )
    return app
