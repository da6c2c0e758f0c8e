"""Drawing the innovations."""

import math

import numpy as np

from service.domain.numerics.kernels import FLOAT, GENERATOR, INT, OUT_MATRIX, Floats, kernel
from service.domain.processes.model import Model


@kernel(GENERATOR, INT, INT)
def _normals(generator: np.random.Generator, paths: int, n: int) -> Floats:
    """The same numbers as `generator.standard_normal((paths, n))`, which takes four times as long."""
    values = np.empty((paths, n))
    for row in values:
        for t in range(n):
            row[t] = generator.standard_normal()
    return values


@kernel(OUT_MATRIX, FLOAT, FLOAT)
def _cluster(shocks: Floats, alpha: float, beta: float) -> None:
    """Turn each row of shocks of variance 1 into GARCH(1,1) noise that has variance 1 from its first value."""
    for row in shocks:
        variance = 1.0
        for t in range(len(row)):
            row[t] *= math.sqrt(variance)
            variance = 1 - alpha - beta + alpha * row[t] ** 2 + beta * variance


def draw(model: Model, generator: np.random.Generator, paths: int, n: int) -> Floats:
    """e(1..n) for each path. Only `noise` and `sigma` matter, so one seed drives any model alike."""
    noise, shape = model.noise, (paths, n)
    values: Floats
    match noise.type:
        case "gaussian":
            values = _normals(generator, paths, n)
        case "uniform":
            values = generator.uniform(-1, 1, shape)
        case "student_t":
            values = generator.standard_t(noise.df or 0, shape)
        case "binary":
            p = noise.p or 0.5
            values = np.where(generator.random(shape) < p, (1 - p) / p, -1.0)
        case "sinusoidal":
            values = np.sin(2 * np.pi * (generator.random((paths, 1)) * np.arange(1, n + 1) % 1))
        case "garch":
            if noise.df is None:
                values = _normals(generator, paths, n)
            else:
                values = generator.standard_t(noise.df, shape) * math.sqrt((noise.df - 2) / noise.df)
            _cluster(values, noise.alpha or 0.0, noise.beta or 0.0)
            values *= model.innovation_std_dev
            return values
    if model.sigma:
        values *= model.sigma / noise.std_dev
    return values
