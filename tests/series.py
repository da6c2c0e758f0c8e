"""Series that tests share."""

import os
from pathlib import Path

import numpy as np
import pytest

from service.domain.series.schedule.rules import every
from service.domain.series.timeline import Timeline


def e(n, seed):
    """Near-normal noise from integer arithmetic, so that any language gives the same values."""
    state, values = seed, []
    for _ in range(n + 1):
        total = 0
        for _ in range(12):
            state = 48271 * state % 2147483647
            total += state % 1000
        values.append((total - 5994) / 1000)
    return np.array(values[1:])


def noise(shape=500, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def every_step(points, step):
    """Times that keep a plain step."""
    return Timeline(points, every(step, Timeline(points, None).numbers()[-1].item()))


def codes(answer):
    return {note.code for note in answer.notes}


def ar(phi, z):
    """y(t) = phi y(t-1) + z(t), from zero."""
    y = np.array(z, dtype=float)
    for t in range(1, len(y)):
        y[t] += phi * y[t - 1]
    return y


def reference_file(name):
    """A file of other people's data, which is not part of this repository."""
    folder = os.environ.get("LAGWISE_REFERENCE_DATA")
    if not folder:
        pytest.skip("LAGWISE_REFERENCE_DATA does not name the folder of outside data")
    return Path(folder) / name


def column(rows, name):
    return [getattr(row, name) for row in rows]
