"""The route that says what comes next."""

from service.api.analyses.options import Options

ANALYSES: dict[str, type[Options]] = {}
