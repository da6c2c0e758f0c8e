"""Sample paths of a model."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from service.domain.analyses.acf import acf
from service.domain.gate import Count, gate
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, moments, noise, paths
from service.domain.processes.model import Initial, Model, Number, Strict
from service.domain.processes.paths import Start
from service.domain.processes.process import Process, with_terms, without_terms
from service.domain.results import Columns, Hidden, Note, read_only, rendered_as, result, table
from service.domain.series.series import PRECISION, Series
from service.errors import Unanswerable

DEFAULT_LENGTH = 100
Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]
Paths = Annotated[Floats, rendered_as(list[list[float]])]


class Shock(Strict):
    """An innovation set by hand, on every path."""

    t: int = Field(ge=1)
    """The time, from 1."""
    size: Number
    """The value that replaces e(t)."""


@result
class Simulation:
    """Sample paths of a model."""

    name: str
    """What a textbook calls the model."""
    model: Model
    """The model that was simulated."""
    n: int
    """Values in each path, for t = 1..n."""
    seed: int
    """The seed, which gives these paths again."""
    paths: Paths
    """An array for each path."""
    innovations: Paths | None
    """e(1..n) for each path, if `include_innovations` was set."""
    notes: tuple[Note, ...]
    """What to keep in mind about the paths."""
    _process: Hidden[Process]
    _start: Hidden[Start]
    _shocks: Hidden[tuple[Shock, ...]]
    _innovations: Hidden[Floats]
    _own_innovations: Hidden[bool]

    @table("paths")
    def paths_table(self) -> Columns:
        """A row for each time."""
        columns = {"t": np.arange(1, self.n + 1, dtype=np.int32), **_numbered("value", "path", self.paths)}
        if self.innovations is not None:
            columns |= _numbered("innovation", "innovation", self.innovations)
        return columns

    @table("band")
    def band_table(self) -> Columns:
        """The path without noise, and two standard deviations either side of it. With `log` these are exponentiated."""
        expected = with_terms(self.model, paths.noiseless(self._process, self._start, self.n))
        reach = 2 * moments.std_devs(self._process, self._start, self.n)
        columns = {"expected": expected, "lower": expected - reach, "upper": expected + reach}
        if self.model.log:
            columns = {name: np.exp(values) for name, values in columns.items()}
        return {"t": np.arange(1, self.n + 1), **columns}

    @table("acf")
    def acf_table(self) -> Columns:
        """The first path's ACF beside the model's. Both are of what is left without the trend and the fixed terms."""
        process = self._process
        left = without_terms(self.model, self.paths[0]) - (self.model.slope or 0.0) * np.arange(1, self.n + 1)
        if not np.isfinite(left).all():
            raise Unanswerable("path_overflows", "The path passes the range of float64, so it has no ACF.")
        # Taking the terms out leaves their rounding behind, which must not pass for a signal.
        largest = np.abs(np.log(self.paths[0]) if self.model.log else self.paths[0]).max()
        periods = (self.model.seasonal.period,) if self.model.seasonal else None
        sample = acf(Series(left, rounding=PRECISION * largest, given_periods=periods)).rows
        implied = np.full(len(sample) + 1, np.nan)
        if process.settles:
            implied = arma.autocovariances(process.ar, process.ma, len(sample))
        return {
            "lag": np.arange(1, len(sample) + 1),
            "acf": np.array([row.acf for row in sample]),
            "band": np.array([row.band for row in sample]),
            "theoretical": implied[1:] / implied[0],
        }


def _numbered(single: str, several: str, rows: Floats) -> dict[str, Floats]:
    names = [single] if len(rows) == 1 else [f"{several}_{number}" for number in range(1, len(rows) + 1)]
    return dict(zip(names, rows, strict=True))


def _padded(innovations: Floats, n: int, q: int) -> Floats:
    """A user's innovations as e(1-q..n)."""
    if len(innovations) not in (n, n + q) or np.isnan(innovations).any():
        lengths = f"n = {n} or n + q = {n + q}" if q else f"n = {n}"
        detail = f"innovations needs {lengths} numbers and no nulls; it has {len(innovations)} items."
        raise Unanswerable("wrong_innovations", detail)
    return np.concatenate((np.zeros(n + q - len(innovations)), innovations))


def _apply(shocks: Sequence[Shock], innovations: Floats) -> None:
    n = innovations.shape[1]
    for shock in shocks:
        if shock.t > n:
            raise Unanswerable("shock_out_of_range", f"A shock's t must be at most n = {n}.", "/shocks")
        innovations[:, shock.t - 1] = shock.size


def _draw_history(process: Process, given: int, innovations: Floats, generator: np.random.Generator) -> Floats:
    """The ARMA part's stationary state after the `given` values. This fills in e(1-q..0) too."""
    p, q = len(process.ar), len(process.ma)
    white = noise.draw(process.model, generator, len(innovations), p + q)
    innovations[:, :q] = white[:, p:]
    if given + q <= innovations.shape[1]:
        white[:, p:] = innovations[:, given : given + q]
    return paths.stationary_history(process, white)


def _require_finite(values: Floats, innovations: Floats) -> None:
    if not (np.isfinite(values).all() and np.isfinite(innovations).all()):
        t = int(np.isfinite(values).all(axis=0).argmin()) + 1
        detail = f"The path passes the range of float64 at t = {t}. Make it shorter, or the coefficients smaller."
        raise Unanswerable("path_overflows", detail)


def _notes(process: Process, start: Start, shocks: Sequence[Shock], own_innovations: bool) -> Iterator[Note]:
    if own_innovations and (process.model.sigma or process.model.noise.type != "gaussian"):
        yield Note("noise_not_used", "Your innovations were used as given; sigma and noise do not apply.")
    if any(shock.t <= start.given for shock in shocks):
        message = "A shock falls on a starting value that is given, so it can only reach later values."
        yield Note("shock_on_given_value", message)
    if not process.stable:
        yield Note("not_stationary", "An AR root lies on or inside the unit circle, so paths do not settle.")


@gate
def simulate(
    model: Model,
    n: Count | None = None,
    count: Count = 1,
    seed: Seed | None = None,
    initial: Initial | None = None,
    innovations: Floats | None = None,
    shocks: Sequence[Shock] = (),
    include_innovations: bool = False,
) -> Simulation:
    """`count` paths of `n` values, from the start that `paths.start_of` describes."""
    n = n or (DEFAULT_LENGTH if innovations is None else max(len(innovations), 1))
    seed = secrets.randbelow(2**53) if seed is None else seed
    process = Process.of(model)
    start, q = paths.start_of(process, initial), len(process.ma)
    # The start has a stream of its own, so that e(1..n) is the same under every model.
    main, starter = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))

    if innovations is None:
        e = noise.draw(model, main, count, n)
        e = np.concatenate((np.zeros((count, q)), e), axis=1) if q else e
    else:
        e = np.tile(_padded(innovations, n, q), (count, 1))
    _apply(shocks, e[:, q:])

    if start.kind != "stationary":
        first = start.values + start.sd * starter.standard_normal((count, len(start.values)))
        values = paths.from_values(process, start.given, first, e)
    elif innovations is None:
        history = _draw_history(process, start.given, e, starter)
        values = paths.from_state(process, start.values, history, e)
    else:
        values = paths.from_state(process, start.values, np.zeros((count, len(process.ar))), e)
    values = np.exp(with_terms(model, values)) if model.log else with_terms(model, values)
    if start.given and not start.sd:  # as they were sent, without the rounding of the way there and back
        values[:, : start.given] = (initial.values if initial else model.start)[:n]
    _require_finite(values, e)

    return Simulation(
        name=model.name,
        model=model,
        n=n,
        seed=seed,
        paths=read_only(values),
        innovations=read_only(np.ascontiguousarray(e[:, q:])) if include_innovations else None,
        notes=tuple(_notes(process, start, shocks, innovations is not None)),
        _process=process,
        _start=start,
        _shocks=tuple(shocks),
        _innovations=read_only(e[:, q:]),
        _own_innovations=innovations is not None,
    )
