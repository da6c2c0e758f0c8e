"""The request models. Each checks the JSON object and the query string alike; docstrings become the API's docs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    GetCoreSchemaHandler,
    Tag,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from service.domain.numerics.kernels import Floats
from service.domain.processes.model import Strict
from service.domain.series.metrics import noting_counter
from service.domain.series.preparation import Missing, as_rate
from service.domain.series.resampling import Aggregate, resample
from service.domain.series.series import Series
from service.domain.series.timing import with_periods, with_times
from service.domain.series.transforms import TRANSFORM_PATTERN
from service.sources.promql import names_a_counter

Demand = tuple[str, float, str]  # a limit, how much of it is asked for, and of what


@dataclass(frozen=True)
class Lifted:
    """Marks an array that may arrive in NumPy, lifted from JSON that held only finite numbers and nulls there."""

    items: Any
    has_gaps: bool

    def _validate(self, value: Any, check: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return np.array(check(value), dtype=np.float64) if self.has_gaps else check(value)
        if self.has_gaps or not np.isnan(value).any():
            return value
        return check([None if math.isnan(item) else item for item in value.tolist()])

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        checked = handler(Annotated[list[self.items], Field(fail_fast=True)])  # type: ignore[name-defined]
        return core_schema.no_info_wrap_validator_function(self._validate, checked)


class Timed(NamedTuple):
    """A series of a batch that came as pairs, and so has times of its own."""

    time: list[Any]
    values: Any


def _keep_error(value: Any, check: Any) -> Any:
    """A batch goes on without a series that is faulty."""
    try:
        return Timed(value.time, check(value.values)) if isinstance(value, Timed) else check(value)
    except ValidationError as error:
        return error


def _form(value: Any) -> str:
    """Which of a union's forms a value is meant as, so that it is told only what is wrong with that one."""
    return "dict[]" if isinstance(value, dict) else "str[]" if isinstance(value, str) else "list[]"


def _as_list(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


Numbers = Annotated[Floats, Lifted(float | None, has_gaps=True)]
TimeArray = Annotated[Any, Lifted(str | float, has_gaps=False)]
Name = Annotated[str, Field(max_length=1000)]
NamedNumbers = dict[Name, Numbers]
# A series that goes beside the main one: its values, or the name of its column. `Companions` is any number of them.
Companion = Annotated[
    Annotated[Numbers, Tag("list[]")] | Annotated[Name, Tag("str[]")],
    Discriminator(_form, custom_error_type="form", custom_error_message="should be an array or a column's name"),
]
Companions = Annotated[
    Annotated[NamedNumbers, Tag("dict[]")]
    | Annotated[list[Name], Field(fail_fast=True), BeforeValidator(_as_list), Tag("list[]")],
    Discriminator(_form, custom_error_type="form", custom_error_message="should be values by name, or a list of names"),
]
Period = Annotated[float, Field(gt=0)] | Name
MOST_PERIODS = 8
LONGEST_QUERY = 50_000
Pixels = Annotated[int, Field(ge=200, le=10_000)]
TableFormat = Literal["json", "rows", "csv", "parquet", "arrow"]
Format = Literal[TableFormat, "svg", "png"]


class Request(Strict):
    """What every request may say."""

    # The options that a limit bounds.
    LIMITED: ClassVar[dict[str, str]] = {}

    table: str | None = None
    """The table that the formats `rows`, `csv`, `parquet` and `arrow` give."""

    def demands(self) -> Iterator[Demand]:
        for option, limit in self.LIMITED.items():
            yield limit, getattr(self, option) or 0, option.replace("_", " ")


class Drawable(Request):
    format: Format | None = None
    """`json`; `rows`, `csv`, `parquet` or `arrow` for one table alone; `svg` or `png` for a plot. By the Accept header
    if absent."""
    width: Pixels | None = None
    """The width of a plot, in pixels."""
    height: Pixels | None = None
    """The height of a plot, in pixels."""
    theme: Literal["light", "dark"] = "light"
    """The colours of a plot."""


class SeriesOptions(Request):
    time: TimeArray | None = None
    """The time of each value in `series`: dates, epoch seconds or milliseconds, or plain numbers."""
    time_column: Name | None = None
    """The table's column of times; found if absent. `none` keeps the rows in file order."""
    sheet: Name | None = None
    """The workbook's sheet; the one with the data if absent."""
    charset: Name | None = None
    """The encoding of a text file, such as `windows-1252`; from the Content-Type or the bytes if absent."""
    source: Name | None = None
    """The name of a Prometheus-compatible server that the operator has set up, to read the series from."""
    query: Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY)] | None = None
    """The PromQL to ask of `source`."""
    range: Name | Annotated[float, Field(gt=0)] | None = None
    """How much to read from `source`, such as `6h` or `7d`; a day unless `start` is given."""
    start: Name | float | None = None
    """The first time to read from `source`: ISO 8601, epoch seconds or milliseconds, or as in `now-6h`. Or, with
    `step`, the time of the first value of a bare array, which may be a plain number too."""
    end: Name | float | None = None
    """The last time to read from `source`, written like `start`; now if absent."""
    step: Name | Annotated[float, Field(gt=0)] | None = None
    """A duration to resample to, such as `5m`, `1d` or `1mo`; or, with `start` or `source`, the time between the
    values."""
    aggregate: Aggregate | None = None
    """How resampling joins the values of one step; `mean` if absent."""
    period: Period | Annotated[list[Period], Field(max_length=MOST_PERIODS, fail_fast=True)] | None = None
    """The seasons, in steps or as durations (`12`, `1d`, `1w`), or `none`. Found from the times and the data if
    absent."""
    transform: list[Annotated[str, Field(pattern=TRANSFORM_PATTERN)]] = Field(default_factory=list, max_length=16)
    """Applied in order: log, diff, diff:12 (seasonal), pct_change, center, standardize, abs, square, detrend,
    rolling_sum:2 (overlapping sums)."""
    missing: Missing = "keep"
    """`keep` leaves gaps in place, so that a lag is still a lag; `drop` closes them; `error` refuses them."""

    @model_validator(mode="after")
    def _options_go_together(self) -> Self:
        if self.source is not None:
            if self.query is None:
                raise ValueError("give query with source, such as query=up")
            if self.aggregate is not None:
                raise ValueError("a source aggregates in the query: leave aggregate out, and use max_over_time or such")
        elif self.query is not None or self.range is not None or self.end is not None:
            raise ValueError("query, range and end are for reading from a source: give its name as source")
        elif self.step is None and (self.start is not None or self.aggregate is not None):
            raise ValueError("give step with start or aggregate, such as step=1d")
        return self

    @cached_property
    def _asks_for_a_counter(self) -> bool:
        return names_a_counter(self.query or "")

    def transforms_companions(self) -> bool:
        """Whether `transform` applies to the series that are read beside the main one."""
        return False

    def scheduled(self, series: Series) -> Series:
        """The series on the times, step and seasons that were asked for, with a note if it is a counter."""
        step = self.step if self.source is None else None  # a source has taken start and step itself
        if step is not None and self.start is not None:
            series = with_times(series, self.start, step)
        series = noting_counter(series, self.transform, self.query is not None and self._asks_for_a_counter)
        if step is not None:
            if self.transform[:1] == ["rate"]:
                series = as_rate(series, self.transforms_companions())
            series = resample(series, step, self.aggregate or "mean", skip_gaps=self.missing == "drop")
        if self.period is None:
            return series
        return with_periods(series, self.period if isinstance(self.period, list) else [self.period])


class OneSeries(SeriesOptions, Drawable):
    format: Literal[Format, "prometheus"] | None = None  # type: ignore[assignment]
    """`json`; `rows`, `csv`, `parquet` or `arrow` for one table alone; `svg` or `png` for a plot; `prometheus` for
    gauges to scrape. By the Accept header if absent."""
    series: Numbers | None = None
    """The values, oldest first unless `time` says otherwise, with null at gaps; or `[time, value]` pairs."""
    column: Name | None = None
    """The table's column, by name or position, or a long table's label; needed where there are several."""


class ManySeries(SeriesOptions):
    series: dict[Name, Annotated[Numbers, WrapValidator(_keep_error)]] | None = None
    """By name, each series' values or its `[time, value]` pairs."""
    columns: list[Name] | None = Field(default=None, min_length=1, fail_fast=True)
    """The table's columns, or a long table's labels; all of them if absent. In a query string, a name that holds a
    comma may go in double quotes."""
    format: Literal[TableFormat, "prometheus"] | None = None
    """`json`; `rows`, `csv`, `parquet` or `arrow` for one table of them all; `prometheus` for gauges to scrape. By the
    Accept header if absent."""
