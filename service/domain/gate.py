"""The one gate on options. Their types are declared here, and the API's request models use the same ones."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from service.errors import Unanswerable, quoted

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

Count = Annotated[int, Field(ge=1, le=10**12)]
Size = Annotated[int, Field(ge=0, le=10**12)]
Alpha = Annotated[float, Field(ge=1e-12, lt=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
# The deterministic terms: an intercept, an intercept and a slope, or neither. Some tests always take out a level.
TrendWithLevel = Literal["constant", "linear"]
Trend = Literal[TrendWithLevel, "none"]


def _is_constrained(hint: Any) -> bool:
    """Whether a type, or any part of it, is a `Literal` or carries a pydantic `Field`."""
    return get_origin(hint) is Literal or isinstance(hint, FieldInfo) or any(map(_is_constrained, get_args(hint)))


def _checker(name: str, hint: Any) -> Callable[[Any], None]:
    validate = TypeAdapter(hint, config=ConfigDict(strict=True)).validator.validate_python

    def check(value: Any) -> None:
        try:
            validate(value.item() if isinstance(value, np.generic) else value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Input ")
            raise Unanswerable("invalid_request", f"{name} {reason}, not {quoted(value)}.", f"/{name}") from None

    return check


def gate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a public function refuse any argument that breaks its constrained type. Other arguments pass unread."""
    hints = get_type_hints(function, include_extras=True)
    checks = [
        (position, name, parameter.default, _checker(name, hints[name]))
        for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items())
        if _is_constrained(hints.get(name))
    ]

    @wraps(function)
    def gated(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        for position, name, default, check in checks:
            value = args[position] if position < len(args) else kwargs.get(name, default)
            if value is not default:
                check(value)
        return function(*args, **kwargs)

    return gated
