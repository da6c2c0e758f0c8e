"""The route that says what happened."""

from service.api.analyses.options import Options

ANALYSES: dict[str, type[Options]] = {}
