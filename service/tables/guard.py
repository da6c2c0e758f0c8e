"""The boundary of the package: a library's complaint about some bytes leaves it as a refusal."""

import csv
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import polars as pl

from service.errors import Unreadable

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def refusing(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    @wraps(function)
    def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            # Each Rust extension has a panic class of its own, which derives from BaseException.
            panicked = type(error).__name__ == "PanicException"
            if not (panicked or isinstance(error, csv.Error | OSError | UnicodeError | pl.exceptions.PolarsError)):
                raise
            detail = "The table is malformed: look for a stray quote or damaged data, and save it again."
            raise Unreadable("unreadable_table", detail) from error

    return guarded
