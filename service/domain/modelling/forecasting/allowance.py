"""How much wider than a model's own an interval must be, because the model was estimated and chosen from the data.

A textbook interval takes the model for the truth. On the M1 and M3 series the shortfall grows with the steps ahead and
fades a little faster than 1/n. The constants were set on the tuning half of those: see benchmarks/forecasts.py.
"""

from dataclasses import replace

import numpy as np

from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.prediction import Prediction
from service.domain.numerics.kernels import Floats

FOR_ONE_MODEL, FOR_A_COMBINATION = 80.0, 15.0  # a combination already counts the disagreement of its models
FIRST_STEP = 1.0  # the allowance at the first step, beyond the step's own
LEVEL_STEPS = 6  # the step at which it stops growing for a series that keeps its level


def widening(horizon: int, count: int, strength: float, keeps_level: bool) -> Floats:
    """The factor on the standard error at each step ahead of `count` values.

    It grows until step `count`, as a wrong trend or difference tells more and more. A level has no such error.
    """
    steps = np.minimum(np.arange(1.0, horizon + 1), min(count, LEVEL_STEPS) if keeps_level else count)
    return np.asarray(np.sqrt(1 + strength * (steps + FIRST_STEP) / count**1.5))


def allowing_for_choice(prediction: Prediction, fitted: FittedModel) -> Prediction:
    """The prediction of a model that was chosen from its own series, with honest standard errors."""
    wider = widening(len(prediction.mean), fitted.series.n, FOR_ONE_MODEL, fitted.keeps_level)
    return replace(prediction, std_dev=prediction.std_dev * wider)
