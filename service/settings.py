"""Settings, read from `LAGWISE_*` environment variables."""

import contextlib
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from service.errors import Refusal, TooLarge

MIB = 1 << 20


class Limits(BaseSettings):
    """What one request may ask for. Each is set by `LAGWISE_` and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix="LAGWISE_", frozen=True, use_attribute_docstrings=True)

    max_body_bytes: PositiveInt = 128 * MIB
    """Bytes in a request body, after inflating gzip or a workbook, or in a source's reply."""
    max_values: PositiveInt = 5_000_000
    """Values analysed or simulated in one request, over all series, regressors and paths; gaps count."""
    max_cells: PositiveInt = 20_000_000
    """Cells in a table, or items in a JSON body, whether or not they are analysed."""
    max_spreadsheet_cells: PositiveInt = 4_000_000
    """Filled cells in a workbook."""
    max_columns: PositiveInt = 20_000
    """Columns in a table."""
    max_json_depth: PositiveInt = 16
    """Levels of nesting in a JSON body."""
    max_lags: PositiveInt = 10_000
    """Lags of an autocorrelation function or a portmanteau test."""
    max_regression_lags: PositiveInt = 500
    """Lags that enter a regression: ADF, ARCH-LM and Breusch-Godfrey."""
    max_model_order: PositiveInt = 400
    """AR or MA coefficients in a model sent to `simulate` or `theory`."""
    max_fit_order: PositiveInt = 24
    """The order p or q of a fitted model."""
    max_horizon: PositiveInt = 10_000
    """Steps of a forecast."""
    max_regressors: PositiveInt = 100
    """Regressors in a regression."""
    max_paths: PositiveInt = 100_000
    """Paths of a simulation."""
    max_batch_series: PositiveInt = 10_000
    """Series in a batch."""
    max_rows: PositiveInt = 1_000_000
    """Rows of lags, segments or forecasts over all the series of a batch."""
    max_plot_pixels: PositiveInt = 8_000_000
    """Width times height of a plot."""
    max_work_seconds: PositiveFloat = 120
    """The processor time that a request may use, over all its threads."""
    deadline_seconds: PositiveFloat = 60
    """How long work may run before it is stopped."""
    upload_seconds: PositiveFloat = 120
    """How long a body may take to arrive."""
    upload_stall_seconds: PositiveFloat = 10
    """How long an upload may send nothing."""
    source_seconds: PositiveFloat = 25
    """How long a source may take over all the parts of a range."""

    def require(self, limit: str, amount: float, what: str, kind: type[Refusal] = TooLarge) -> None:
        """Refuse, naming the limit, when `amount` of `what` is past it."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise kind(
                "limit_exceeded",
                f"Too many {what}: the limit {limit} is {allowed:,}. Ask for less, or raise LAGWISE_{limit.upper()}.",
            )


def _split(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


SOURCE = re.compile(r"([A-Za-z0-9][\w-]{0,63})\s*=\s*(.+)", re.ASCII)
IN_A_HEADER = re.compile(r"[!-~]+")


class Source(BaseSettings):
    """A Prometheus-compatible server. All but `url` are set by `LAGWISE_SOURCE_`, its name, and their own."""

    model_config = SettingsConfigDict(
        env_prefix="LAGWISE_SOURCE_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        str_strip_whitespace=True,
    )

    url: SecretStr
    username: str | None = Field(default=None, repr=False)
    password: SecretStr | None = None
    token: SecretStr | None = None
    tenant: str | None = None
    ca_file: FilePath | None = None

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        with contextlib.suppress(ValueError):  # whose text may quote the password
            parts = urlsplit(url.get_secret_value())
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.fragment:
                return url
        raise ValueError("should be as in http://host:9090, with any password percent-encoded")

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.token and (self.username or self.password or urlsplit(self.url.get_secret_value()).password):
            raise ValueError("give a token or a password, not both")
        for text in (self.token and self.token.get_secret_value(), self.tenant):
            if text and not IN_A_HEADER.fullmatch(text):
                raise ValueError("a token or a tenant should be ASCII, with no spaces")
        return self


def _sources(value: object) -> object:
    """From `name=url,…`. No message quotes the text, which may hold a password."""
    if not isinstance(value, str):
        return value
    sources = {}
    for item in filter(None, map(str.strip, value.split(","))):
        if not (found := SOURCE.fullmatch(item)) or found[1] in sources:
            raise ValueError("should be name=url,… with each name used once, and made of letters, digits, - and _")
        name, url = found.groups()
        try:
            sources[name] = Source(url=url, _env_prefix=f"LAGWISE_SOURCE_{name.replace('-', '_')}_")
        except ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"].removeprefix("Value error, ")
            raise ValueError(": ".join((name, *map(str, fault["loc"]), message))) from None
    return sources


class Settings(BaseSettings):
    """How the service runs. Capacities are per worker process."""

    model_config = SettingsConfigDict(env_prefix="LAGWISE_", frozen=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: PositiveInt | None = None
    api_keys: CommaSeparated = Field(default=(), repr=False)
    cors_origins: CommaSeparated = ()
    sources: Annotated[dict[str, Source], NoDecode, BeforeValidator(_sources)] = Field(default_factory=dict)
    log_level: Literal["info", "warning", "error"] = "info"
    work_slots: PositiveInt = 2
    queue_length: int = Field(default=16, ge=0)
    queue_seconds: PositiveFloat = 10
    work_memory_bytes: PositiveInt = 1024 * MIB
    upload_memory_bytes: PositiveInt = 256 * MIB
