"""The shapes of a model's fixed terms, for simulating, fitting and finding them alike.

`since` is the time less that of the event.
"""

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats


def spike(since: Floats) -> Floats:
    return np.equal(since, 0).astype(np.float64)


def step(since: Floats) -> Floats:
    return (since >= 0).astype(np.float64)


def ramp(since: Floats) -> Floats:
    """It first shows a step after its time."""
    return np.maximum(since, 0.0)


def wave(times: Floats, period: float, harmonic: int | NDArray[np.int64]) -> NDArray[np.complex128]:
    """The harmonic's cosine as the real part, and its sine as the imaginary."""
    return np.asarray(np.exp(2j * np.pi * (harmonic * (times % period) % period / period)))
