"""The sheet of a series' events."""

from collections.abc import Callable
from typing import Any

from service.domain.series.series import Series
from service.render.plots.sheet import Sheet

SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {}
