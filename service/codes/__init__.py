"""Every code that a problem or a note can carry. The OpenAPI enums and the manual's table are made from these."""

from service.codes import analyses, events, forecasts, modelling, processes, requests, sources, tables, times

AREAS = (requests, sources, tables, times, processes, analyses, modelling, events, forecasts)
PROBLEMS = {code: meaning for area in AREAS for code, meaning in area.PROBLEMS.items()}
NOTES = {code: meaning for area in AREAS for code, meaning in area.NOTES.items()}
