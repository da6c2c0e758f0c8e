"""What every result is made of. A result's fields and their docstrings are also its OpenAPI schema.

NaN and infinity are rendered as null. A field whose name starts with an underscore is for plots and for other
analyses, and is left out of replies.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, dataclass_transform

from pydantic import ConfigDict, GetPydanticSchema
from pydantic.json_schema import SkipJsonSchema

from service.domain.numerics.kernels import Floats

T = TypeVar("T")


def rendered_as(kind: Any) -> GetPydanticSchema:
    """Document a field as the JSON type that it is rendered to."""
    return GetPydanticSchema(lambda _, handler: handler(kind))


Array = Annotated[Floats, rendered_as(list[float])]
GappedArray = Annotated[Floats, rendered_as(list[float | None])]
# NaN where the number does not exist, or infinite where it is too large for float64.
MaybeFloat = Annotated[float, rendered_as(float | None)]
Hidden = Annotated[T, rendered_as(Any), SkipJsonSchema()]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def result(cls: type[T]) -> type[T]:
    """Declare a frozen result. mypy holds it so: a check at run time would make each five times dearer to build."""
    cls.__pydantic_config__ = ConfigDict(use_attribute_docstrings=True)  # type: ignore[attr-defined]
    return dataclass(unsafe_hash=True)(cls)


@result
class Note:
    """Something that a careful analyst would want to be told."""

    code: str
    """A stable name for this kind of note."""
    message: str
    """The note in plain words."""


@result
class Data:
    """The series that was analysed, after its transforms."""

    n: int
    """Values used."""
    n_missing: int
    """Gaps between the first and the last value, whether kept in place or dropped."""
    column: str | None
    """The column or series name."""
    time_column: str | None
    """The column that gave the times."""
    unit: str | None
    """The unit that the cells named, before any transform."""
    start: str | float | None
    """The first time."""
    end: str | float | None
    """The last time."""
    step: str | float | None
    """The time between values: an ISO 8601 duration, `trading_day`, or a number where times are plain numbers."""
    transform: tuple[str, ...]
    """The transforms applied, in order."""


@result
class Analysis:
    """What every result about a series carries."""

    data: Data
    """The series that was analysed."""
    notes: tuple[Note, ...]
    """How the data was read, and what to keep in mind about the answer."""
