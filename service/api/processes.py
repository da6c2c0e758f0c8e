"""The requests that send a model."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from service.api.requests import Demand, Drawable, Numbers
from service.domain.gate import Count
from service.domain.processes.model import Initial, Model
from service.domain.processes.simulation import DEFAULT_LENGTH, Seed, Shock, Simulation, simulate
from service.domain.processes.theory import Theory, theory

# Work within all of these bounds takes under 2 ms, with its reply in JSON.
BRIEF_VALUES, BRIEF_ORDER, BRIEF_ROWS = 10_000, 12, 50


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

    @property
    def has_small_model(self) -> bool:
        return self.terms <= BRIEF_ORDER and not self.model.has_terms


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
        """A path shorter than its model still needs a value for each term to start from."""
        length = self.n or (DEFAULT_LENGTH if self.innovations is None else len(self.innovations))
        return self.paths * max(length, self.terms)

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_values", self.values, "values (length times paths)"

    @property
    def is_brief(self) -> bool:
        return self.has_small_model and self.values <= BRIEF_VALUES and self.paths + len(self.shocks) <= BRIEF_ROWS

    def run(self) -> Simulation:
        return simulate(
            self.model,
            n=self.n,
            count=self.paths,
            seed=self.seed,
            initial=self.initial,
            innovations=self.innovations,
            shocks=self.shocks,
            include_innovations=self.include_innovations,
        )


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

    @property
    def values(self) -> int:
        return self.lags + max(self.times, default=0) + len(self.times) ** 2

    @property
    def is_brief(self) -> bool:
        return self.has_small_model and self.values <= BRIEF_VALUES and self.lags + len(self.times) <= BRIEF_ROWS

    def run(self) -> Theory:
        return theory(self.model, lags=self.lags, initial=self.initial, times=self.times)
