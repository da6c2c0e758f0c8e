"""What a picture shows, before it has a size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.render.plots.marks import Mark


class Axis(NamedTuple):
    """A horizontal axis. With an `origin`, its values are microseconds from then."""

    label: str
    whole: bool = False
    origin: np.datetime64 | None = None


@dataclass
class Panel:
    """One pair of axes. The title says what the heights are."""

    title: str
    axis: Axis
    marks: list[Mark]
    reach: tuple[float, ...] = ()  # heights to take in, whatever the marks
    logarithmic: bool = False  # the heights are base-10 logarithms
    square: bool = False  # both axes have one scale


@dataclass
class Sheet:
    """Rows of panels under a heading, the most important first: a small picture leaves out the last ones."""

    title: str
    facts: str
    verdict: str
    rows: list[list[Panel]]
