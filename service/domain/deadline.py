"""Stopping long work. A loop that can run for more than a moment calls `checkpoint` between its steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)
_set_aside: ContextVar[Callable[[int], None] | None] = ContextVar("set_aside", default=None)


@contextmanager
def watched(check: Callable[[], None], set_aside: Callable[[int], None] | None = None) -> Iterator[None]:
    """In the block, `checkpoint` calls `check` and `reserve` calls `set_aside`. Either may wait, or raise."""
    check_token, set_aside_token = _check.set(check), _set_aside.set(set_aside)
    try:
        yield
    finally:
        _check.reset(check_token)
        _set_aside.reset(set_aside_token)


def checkpoint() -> None:
    """Let whoever runs this work pause or stop it."""
    if check := _check.get():
        check()


def reserve(memory: int) -> None:
    """Wait until the work may take this many bytes in all. For where a small input turns out to need much."""
    if set_aside := _set_aside.get():
        set_aside(memory)
