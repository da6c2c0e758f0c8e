"""The requests that send a model."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from service.api.requests import Demand, Drawable, Numbers
from service.domain.gate import Count
from service.domain.processes.model import Initial, Model
from service.domain.processes.simulation import DEFAULT_LENGTH, Seed, Shock


class ModelRequest(Drawable):
    model: Model = Model()
    """The process; white noise if absent."""
    initial: Initial | None = None
    """The start. Without it: the model's `start`, or its stationary distribution if it has one, or else zeros."""

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        model = self.model
        degree = max(model.ar_degree, model.ma_degree, model.season.d * model.season.period)
        yield "max_model_order", degree, "lags (a long season fits in a cycle)" if model.seasonal else "coefficients"
        yield "max_model_order", sum(max(len(cycle.cos), len(cycle.sin)) for cycle in model.cycles), "harmonics"

    @property
    def terms(self) -> int:
        return self.model.ar_degree + sum(self.model.differences) + self.model.ma_degree


class SimulateRequest(ModelRequest):
    """A model to simulate."""

    LIMITED: ClassVar = {"paths": "max_paths"}

    n: Count | None = None
    """Values in each path; if absent, as many as `innovations`, or 100."""
    paths: Count = 1
    """How many paths."""
    seed: Seed | None = None
    """Makes the paths repeatable; drawn below 2^53 if absent. One seed gives the same e(1..n) under every model."""
    innovations: Numbers | None = None
    """Your own e(t): n values with zeros before them, or n + q that start at t = 1 - q."""
    shocks: list[Shock] = Field(default=[], fail_fast=True)
    """Innovations to replace."""
    include_innovations: bool = False
    """Whether to return e(1..n) too."""

    @property
    def values(self) -> int:
        return self.paths * (self.n or (DEFAULT_LENGTH if self.innovations is None else len(self.innovations)))

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_values", max(self.values, self.paths * self.terms), "values (n times paths)"


class TheoryRequest(ModelRequest):
    """A model to describe."""

    LIMITED: ClassVar = {"lags": "max_lags"}

    lags: Count = 20
    """The last lag."""
    times: list[Count] = Field(default=[], fail_fast=True)
    """Times, from 1, at which to give the means and covariances, of a non-stationary model too."""

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_values", max(self.times, default=0), "steps to the last of times"
        yield "max_values", len(self.times) ** 2, "covariances (times squared)"
