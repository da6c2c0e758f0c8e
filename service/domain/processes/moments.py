"""The means and covariances of a process from its start. It is linear, so each source of noise adds its own share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, paths
from service.domain.processes.model import Model
from service.domain.processes.paths import Start
from service.domain.processes.process import Process, fixed_terms

BLOCK_VALUES = 2**20  # weights held at once


def _centred(process: Process) -> Process:
    """The same dynamics about zero."""
    return replace(process, model=Model(d=process.model.d, seasonal=process.model.seasonal))


def _effects_of_state(process: Process, start: Start, n: int) -> Iterator[Floats]:
    p, q, centred = len(process.ar), len(process.ma), _centred(process)
    white = process.model.innovation_std_dev * np.eye(p + q)
    for source, history in zip(white, paths.stationary_history(process, white), strict=True):
        innovations = np.zeros((1, q + max(n, start.given)))
        innovations[0, start.given : start.given + q] = source[p:]
        yield paths.from_state(centred, np.zeros(start.given), history[None], innovations)[0, :n]


def _effects_of_values(process: Process, start: Start, n: int) -> Iterator[Floats]:
    """The noise on the given values, and the innovations beside them that MA terms carry forward."""
    order, q, centred = len(start.values), len(process.ma), _centred(process)
    sources = [(place, start.sd) for place in range(order) if start.sd]
    beside = range(max(start.given - q, 0), min(start.given, n))
    sources += [(order + q + t, process.model.innovation_std_dev) for t in beside]
    for place, size in sources:
        unit = np.zeros((1, order + q + n))
        unit[0, place] = size
        yield paths.from_values(centred, start.given, unit[:, :order], unit[:, order:])[0]


def _start_effects(process: Process, start: Start, n: int) -> Iterator[Floats]:
    """How the process at 1..n moves with one standard deviation of each independent source of noise in its start."""
    effects = _effects_of_state if start.kind == "stationary" else _effects_of_values
    for effect in effects(process, start, n):
        checkpoint()
        yield effect


def _is_steady(process: Process, start: Start) -> bool:
    return process.settles and start.kind == "stationary"


def means(process: Process, start: Start, times: Sequence[int]) -> Floats:
    """The mean at `times` of Y, or of its logarithm."""
    at = np.array(times)
    own = process.trend(at * 1.0) if _is_steady(process, start) else paths.noiseless(process, start, at.max())[at - 1]
    return own + fixed_terms(process.model, at * 1.0)


def covariance(process: Process, start: Start, times: Sequence[int]) -> Floats:
    """The covariance matrix at `times` of Y, or of its logarithm."""
    at, sigma, last = np.array(times), process.model.innovation_std_dev, max(times)
    if _is_steady(process, start):
        autocovariances = arma.autocovariances(process.ar, process.ma, last - min(times)) * sigma * sigma
        return np.asarray(autocovariances[np.abs(at[:, None] - at)])
    effects = np.array([effect[at - 1] for effect in _start_effects(process, start, last)]).reshape(-1, len(at))
    total = effects.T @ effects
    # Y(t) takes psi(t - s) e(s) from each later innovation; the leading zero serves s > t.
    response = np.append(0.0, sigma * process.impulse_response(last - 1))
    block = max(BLOCK_VALUES // len(times), 1)
    for first in range(start.given, last, block):
        checkpoint()
        weights = response[np.maximum(at[:, None] - np.arange(first, min(first + block, last)), 0)]
        total += weights @ weights.T
    return np.asarray(total)


def std_devs(process: Process, start: Start, n: int) -> Floats:
    """The standard deviation at 1..n. Squares are never formed, since they overflow long before their roots do."""
    sigma = process.model.innovation_std_dev
    if _is_steady(process, start):
        return np.full(n, sigma * np.sqrt(arma.autocovariances(process.ar, process.ma, 0)[0]))
    response = np.append(np.zeros(start.given), sigma * process.impulse_response(n))[:n]
    total: Floats = np.hypot.accumulate(np.abs(response))
    for effect in _start_effects(process, start, n):
        total = np.hypot(total, effect)
    return total


def exponentiated(means: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The moments of exp(Z), for jointly normal Z with these."""
    lognormal_means = np.exp(means + covariance.diagonal() / 2)
    return lognormal_means, np.outer(lognormal_means, lognormal_means) * np.expm1(covariance)
