"""The `lagwise` command."""

import argparse
import json
import sys

from pydantic import ValidationError

from service.settings import Limits, Settings


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lagwise", description="Simulate, test and fit time series over HTTP.")
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="run the service", argument_default=argparse.SUPPRESS)
    serve.add_argument("--host", help="the address to bind (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, help="the port (default: 8000)")
    serve.add_argument("--workers", type=int, help="worker processes (default: one for each usable CPU)")
    commands.add_parser("warm", help="compile and cache the kernels, so that the service starts quickly")
    commands.add_parser("openapi", help="print the OpenAPI document")
    return parser


def main() -> None:
    options = vars(_parser().parse_args())
    command = options.pop("command")
    try:
        settings, limits = Settings(**options), Limits()
    except ValidationError as error:
        sys.exit("\n".join(f"lagwise: {fault['loc'][0]}: {fault['msg']}" for fault in error.errors()))
    # The imports wait until here because the supervisor must not load what only its workers need.
    if command == "serve":
        from service.api.runtime.server import serve

        serve(settings, limits)
    else:
        from service.app import create_app
        from service.render import plots

        app = create_app(settings, limits)
        if command == "openapi":
            print(json.dumps(app.openapi(), indent=1))
        else:
            plots.warm()
