"""The scale on which the simple models are fitted: the values themselves, their square roots or their logarithms."""

from typing import Literal

import numpy as np

from service.domain.numerics.kernels import Floats

Scale = Literal["values", "square roots", "logarithms"]

# Square roots lie between additive and multiplicative behaviour, and did better than either on the M1 and M3 series.
# Another scale must beat them by this much log likelihood.
CLEARLY_BETTER = 6.0
LOG_CHARGE = 0.4  # for each value: growth seldom stays exponential, and to wrongly assume so is the costliest error
POWERS: dict[Scale, float] = {"values": 1.0, "square roots": 0.5, "logarithms": 0.0}


def onto(scale: Scale, values: Floats) -> Floats:
    if scale == "values":
        return values
    return np.asarray(np.log(values) if scale == "logarithms" else np.sqrt(values))


def back_from(scale: Scale, values: Floats) -> Floats:
    if scale == "values":
        return values
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(values) if scale == "logarithms" else np.maximum(values, 0) ** 2)


def _log_likelihood(scale: Scale, values: Floats, lag: int) -> float:
    """Of changes over `lag` steps that are Laplace about a drift, with Box and Cox's Jacobian."""
    scaled, power = onto(scale, values), POWERS[scale]
    changes = scaled[lag:] - scaled[:-lag]
    seen = ~np.isnan(changes)
    if not seen.any():
        return 0.0
    changes, levels = changes[seen], (values[lag:] + values[:-lag])[seen] / 2
    spread = np.abs(changes - changes.mean()).mean() / (power or 1.0)
    return float((power - 1) * np.log(levels).sum() - len(changes) * np.log(spread + 1e-300))


def suitable_scale(values: Floats, lag: int) -> Scale:
    """`lag` is the shortest season, or 1."""
    least = np.nanmin(values)
    if least <= 0:
        return "values" if least < 0 else "square roots"
    fits = {scale: _log_likelihood(scale, values, lag) for scale in POWERS}
    fits["square roots"] += CLEARLY_BETTER
    fits["logarithms"] -= LOG_CHARGE * len(values)
    return max(fits, key=lambda scale: fits[scale])
