"""A next step, as data. The API words it for curl, and the page makes it a button."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from pydantic import ConfigDict, with_config

Option = str | float | bool | tuple[str | float, ...]


@with_config(ConfigDict(use_attribute_docstrings=True))
@dataclass(frozen=True)
class Advice:
    """What to try next. The message beside it ends with the same advice as a sentence, which starts with `action`."""

    action: str
    """What the step does, as a short imperative."""
    options: Mapping[str, Option]
    """The options to send, in place of any of the same name."""
    route: str | None = None
    """The route to send them to; the same one if null."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", MappingProxyType(dict(self.options)))
