"""Sample paths of a model."""

import secrets
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, noise, paths
from service.domain.processes.model import Initial, Model, Number, Strict
from service.domain.results import Hidden, Note, rendered_as, result
from service.errors import Unanswerable

DEFAULT_LENGTH = 100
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
    _initial: Hidden[Initial | None]
    _shocks: Hidden[Sequence[Shock]]
    _innovations: Hidden[Floats]
    _own_innovations: Hidden[bool]


def _own_innovations(innovations: Floats, n: int, q: int) -> Floats:
    if len(innovations) not in (n, n + q) or np.isnan(innovations).any():
        lengths = f"n = {n} or n + q = {n + q}" if q else f"n = {n}"
        raise Unanswerable(
            "wrong_innovations", f"innovations needs {lengths} numbers and no nulls; it has {len(innovations)} items."
        )
    return np.concatenate((np.zeros(n + q - len(innovations)), innovations))


def simulate(
    model: Model,
    n: int | None = None,
    count: int = 1,
    seed: int | None = None,
    initial: Initial | None = None,
    innovations: Floats | None = None,
    shocks: Sequence[Shock] = (),
    include_innovations: bool = False,
) -> Simulation:
    """`count` paths of `n` values. A stationary model starts in its stationary state, and any other from zeros."""
    n = n or (DEFAULT_LENGTH if innovations is None else max(len(innovations), 1))
    seed = secrets.randbelow(2**53) if seed is None else seed
    ar, ma = paths.coefficients(model)
    p, q = len(ar), len(ma)
    start = paths.start_of(model, initial)
    stable = arma.is_stationary(ar)
    # The start has a stream of its own, so that e(1..n) is the same under every model.
    main, starter = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    notes = []

    if innovations is None:
        e = noise.draw(model, main, count, n)
        e = np.concatenate((np.zeros((count, q)), e), axis=1) if q else e
    else:
        e = np.tile(_own_innovations(innovations, n, q), (count, 1))
        if model.sigma or model.noise.type != "gaussian":
            notes.append(Note("noise_not_used", "Your innovations were used as given; sigma and noise do not apply."))
    for shock in shocks:
        if shock.t > n:
            raise Unanswerable("shock_out_of_range", f"A shock's t must be at most n = {n}.", "/shocks")
        e[:, q + shock.t - 1] = shock.size
    if start.at == "first" and any(shock.t <= len(start.values) for shock in shocks):
        message = "A shock falls on a value that `initial` gives, so it can only reach later values, through MA terms."
        notes.append(Note("shock_on_given_value", message))

    if stable and not model.d and initial is None:
        history = np.zeros((count, p))
        if innovations is None:
            white = noise.draw(model, starter, count, p + q)
            e[:, :q], history = white[:, p:], paths.stationary_history(ar, ma, white)
        values = arma.recurse(ar, ma, 0.0, history, e)
        values += paths.trend_line(model, np.arange(1.0, n + 1) if model.slope else np.zeros(1))
    else:
        first = np.array(start.values) + start.sd * starter.standard_normal((count, p + model.d))
        values = paths.from_start(model, start.at, first, e)

    if not (np.isfinite(values).all() and np.isfinite(e).all()):
        t = int(np.isfinite(values).all(axis=0).argmin()) + 1
        raise Unanswerable(
            "path_overflows", f"The path passes the range of float64 at t = {t}. Lower n, or the model's coefficients."
        )
    if not stable:
        notes.append(Note("not_stationary", "An AR root lies on or inside the unit circle, so paths do not settle."))
    used = e[:, q:]
    shown = np.ascontiguousarray(used) if include_innovations else None
    own = innovations is not None
    return Simulation(model.name, model, n, seed, values, shown, tuple(notes), initial, shocks, used, own)
