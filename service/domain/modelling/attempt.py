"""Running a step that may have no answer."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from service.errors import Unanswerable

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def attempt(step: Callable[Arguments, T], *args: Arguments.args, **kwargs: Arguments.kwargs) -> T | Unanswerable:
    """A result, or the reason that there is none."""
    try:
        return step(*args, **kwargs)
    except Unanswerable as reason:
        return reason.with_traceback(None)  # the frames would keep their arrays alive
