"""Gaps among the first values of an integrated series.

The likelihood is conditional on those values. One that is missing is a regressor whose coefficient is integrated out,
and a later value takes its place as a condition (Gómez, Maravall and Peña, 1999).
"""

import math
from typing import NamedTuple

import numpy as np

from service.domain.modelling.estimation.filter import GapMask
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma
from service.domain.processes.structure import differenced


class UnknownStarts(NamedTuple):
    """`columns` has a differenced pulse for each missing start-up value that later values say something about.

    `anchors` are the steps that take their places, and `log_jacobian` turns the integrated likelihood into the one
    that is conditional on them.
    """

    columns: Floats
    anchors: list[int]
    log_jacobian: float


def unknown_starts(gaps: GapMask, lags: tuple[int, ...]) -> UnknownStarts:
    start_up = sum(lags)
    missing = np.flatnonzero(gaps[:start_up])
    if not len(missing):
        return UnknownStarts(np.empty((0, len(gaps) - start_up)), [], 0.0)
    pulses = np.zeros((len(missing), len(gaps)))
    pulses[np.arange(len(missing)), missing] = 1
    columns = differenced(pulses, lags)
    effects = columns.copy()  # of each missing value on the later ones that were observed
    for lag in lags:
        arma.integrate(effects, lag)
    effects[:, gaps[start_up:]] = 0

    kept, anchors, log_jacobian = [], [], 0.0
    for row, effect in enumerate(effects):  # Gaussian elimination, with the earliest step as each pivot
        shown = np.abs(effect) > 1e-6  # effects are ratios of small whole numbers
        if shown.any():
            anchor = int(shown.argmax())
            for later in row + 1 + np.flatnonzero(effects[row + 1 :, anchor]):
                effects[later] -= effects[later, anchor] / effect[anchor] * effect
            kept.append(row)
            anchors.append(anchor)
            log_jacobian += math.log(abs(effect[anchor]))
    return UnknownStarts(columns[kept], anchors, log_jacobian)
