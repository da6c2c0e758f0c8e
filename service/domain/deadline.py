"""Stopping long work. A loop that can run for more than a moment calls `checkpoint` between its steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def watched(check: Callable[[], None]) -> Iterator[None]:
    """Have every checkpoint in the block call `check`, which may pause the work, or raise to stop it."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def checkpoint() -> None:
    """Let whoever runs this work pause or stop it."""
    if check := _check.get():
        check()
