"""What every result is made of. A result's fields and their docstrings are also its OpenAPI schema.

NaN and infinity are rendered as null. A field whose name starts with an underscore is for plots and for other
analyses, and is left out of replies.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Annotated, Any, TypeVar, dataclass_transform

from pydantic import ConfigDict, GetPydanticSchema, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeAliasType

from service import codes
from service.advice import Advice
from service.domain.numerics.kernels import Floats
from service.domain.schemas import tidy_schema

T = TypeVar("T")
CONFIG = ConfigDict(use_attribute_docstrings=True, json_schema_extra=tidy_schema)
NoteCode = TypeAliasType("NoteCode", Annotated[str, WithJsonSchema({"type": "string", "enum": sorted(codes.NOTES)})])


def rendered_as(kind: Any) -> GetPydanticSchema:
    """Document a field as the JSON type that it is rendered to."""
    return GetPydanticSchema(lambda _, handler: handler(kind))


Array = Annotated[Floats, rendered_as(list[float])]
GappedArray = Annotated[Floats, rendered_as(list[float | None])]
# NaN where the number does not exist, or infinite where it is too large for float64.
MaybeFloat = Annotated[float, rendered_as(float | None)]
Hidden = Annotated[T, rendered_as(Any), SkipJsonSchema()]


def read_only(values: Floats) -> Floats:
    """The same array, which can no longer be written to, and so may be shared between results."""
    values.flags.writeable = False
    return values


def _initializer(cls: Any) -> Callable[..., None]:
    """An `__init__` that fills the instance's dict, as attrs writes for its frozen classes.

    A frozen dataclass's own calls `object.__setattr__` for each field, which doubles the cost of a reply's rows.
    """
    names = [one.name for one in fields(cls)]
    lines = [f"def __init__(self, {', '.join(names)}):", "    _own = self.__dict__"]
    lines += [f"    _own[{name!r}] = {name}" for name in names]
    scope: dict[str, Any] = {}
    exec("\n".join(lines), scope)
    initializer: Callable[..., None] = scope["__init__"]
    initializer.__defaults__ = tuple(one.default for one in fields(cls) if one.default is not MISSING)
    return initializer


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def result(cls: type[T]) -> type[T]:
    """Declare a frozen result. Its fields take plain defaults, and no factories."""
    declared: Any = cls
    declared.__pydantic_config__ = CONFIG
    dataclass(frozen=True, init=False)(declared)
    declared.__init__ = _initializer(declared)
    return cls


# A table is a row result for each row, or columns of one length: arrays, times, or sequences of single values.
Columns = Mapping[str, Any]
Table = Sequence[Any] | Columns
Method = TypeVar("Method", bound=Callable[[Any], Table])


def table(name: str) -> Callable[[Method], Method]:
    """Declare a method as one of its result's tables. The first is the default, and each is computed when asked for."""

    def declare(method: Method) -> Method:
        method.table_name = name  # type: ignore[attr-defined]
        return method

    return declare


def tables_of(kind: type) -> dict[str, Callable[[Any], Table]]:
    """The tables that a kind of result declares, by name."""
    return {member.table_name: member for member in vars(kind).values() if hasattr(member, "table_name")}


@result
class Note:
    """Something that a careful analyst would want to be told."""

    code: NoteCode
    """A stable name for this kind of note."""
    message: str
    """The note in plain words."""
    advice: Advice | None = None
    """What to try next, where there is something."""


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
    labels: Mapping[str, str] | None = field(default=None, hash=False)
    """The labels of a Prometheus series."""
    stale: bool | None = None
    """Whether a Prometheus series had stopped reporting by the end of its range."""


@result
class Analysis:
    """What every result about a series carries."""

    data: Data
    """The series that was analysed."""
    notes: tuple[Note, ...]
    """How the data was read, and what to keep in mind about the answer."""
