"""Logs: a JSON object a line on standard error, and never a user's data."""

import contextlib
import logging
import os
import traceback
from datetime import UTC, datetime
from pathlib import Path

import orjson

UNWRITABLE = contextlib.suppress(OSError)  # a closed log must not fail a request


def write(level: str, event: str, **fields: object) -> None:
    # One write a line keeps the workers' lines whole.
    line = orjson.dumps({"time": datetime.now(UTC), "level": level, "event": event, **fields}) + b"\n"
    with UNWRITABLE:
        os.write(2, line)


def describe(error: BaseException) -> dict[str, object]:
    """Where an exception came from. Its message is left out, because it may quote the data."""
    frames = traceback.extract_tb(error.__traceback__)[-12:]
    return {
        "error": type(error).__name__,
        "trace": [f"{Path(one.filename).name}:{one.lineno} {one.name}" for one in frames],
    }


class Handler(logging.Handler):
    """Writes the server's own messages in the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        write(record.levelname.lower(), record.getMessage(), **(describe(error) if error else {}))
