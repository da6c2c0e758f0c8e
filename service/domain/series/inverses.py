"""The way back from a transformed series to the one that was sent.

Each inverse maps values that lie ahead of the series, a step at a time along the last axis. The linear ones also go
forward, so that a forecast can fold them into its model.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from service.domain.numerics.kernels import Floats

if TYPE_CHECKING:
    from service.domain.series.series import Series


def interpolated(values: Floats) -> Floats:
    """With a placeholder at each gap, on the line between its neighbours."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    seen = np.flatnonzero(~gaps)
    return np.asarray(np.interp(np.arange(len(values)), seen, values[seen]))


@dataclass(frozen=True)
class Logarithm:
    def invert(self, ahead: Floats) -> Floats:
        return np.exp(ahead)


@dataclass(frozen=True)
class Rescaling:
    """The transform took out a line, which is at `level` at the end of the series, and divided by `scale`."""

    level: float
    slope: float = 0.0
    scale: float = 1.0

    def _line(self, first: int, last: int) -> Floats:
        return self.level + self.slope * np.arange(first, last + 1.0)

    def forward(self, values: Floats, ahead: int) -> Floats:
        """Transform values of which the last `ahead` lie past the end of the series."""
        return (values - self._line(ahead + 1 - len(values), ahead)) / self.scale

    def invert(self, ahead: Floats) -> Floats:
        return ahead * self.scale + self._line(1, ahead.shape[-1])


@dataclass(frozen=True)
class Change:
    """The transform compared each value of `before` with the one `lag` steps earlier."""

    before: Floats
    lag: int

    def _accumulated(self, ahead: Floats, operation: np.ufunc) -> Floats:
        horizon = ahead.shape[-1]
        latest = interpolated(self.before)[-self.lag :][:horizon]
        values = np.empty_like(ahead)
        for phase, start in enumerate(latest):
            changes = ahead[..., phase :: self.lag]
            values[..., phase :: self.lag] = operation(start, operation.accumulate(changes, axis=-1))
        return values


@dataclass(frozen=True)
class Difference(Change):
    def forward(self, values: Floats, ahead: int) -> Floats:
        return values[self.lag :] - values[: -self.lag]

    def invert(self, ahead: Floats) -> Floats:
        return self._accumulated(ahead, np.add)


@dataclass(frozen=True)
class Growth(Change):
    def invert(self, ahead: Floats) -> Floats:
        return self._accumulated(1 + ahead, np.multiply)


Inverse = Logarithm | Rescaling | Difference | Growth


@dataclass(frozen=True)
class Origin:
    """How a series came from the one that was sent."""

    # The series before its transforms; None if there were none.
    sent: "Series | None" = None
    # One for each transform since the last that has no inverse, in the order applied.
    inverses: tuple[Inverse, ...] = ()
    # Steps from the last value to the end of the sent series, lost where a transform or a regressor met a gap.
    overhang: int = 0
    # Whether the series is a counter's rate already, which the transform `rate` then leaves as it is.
    is_rate: bool = False
    # The regressors at the steps after the last value.
    future_regressors: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def has_changes(self) -> bool:
        return any(isinstance(inverse, Change) for inverse in self.inverses)
