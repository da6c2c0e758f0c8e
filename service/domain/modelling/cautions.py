"""What a careful analyst would say about an estimate."""

import numpy as np

from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.estimation.garch import GarchEstimate
from service.domain.processes import arma
from service.domain.results import Note

NEAR_CIRCLE = 1.01
NEAR_CANCELLING = 0.1  # the distance between inverse roots
VALUES_PER_PARAMETER = 5


def _root_cautions(estimate: ArmaEstimate) -> list[Note]:
    notes, ar, ma = [], arma.roots(-estimate.ar), arma.roots(estimate.ma)
    if len(ar) and abs(ar[0]) < NEAR_CIRCLE:
        real = abs(np.angle(ar[0])) < 0.05
        advice = "The series may need another difference" if real else "The series may have a season or a fixed cycle"
        message = f"An AR root has modulus {abs(ar[0]):.4f}, at the edge of stationarity. {advice}."
        notes.append(Note("ar_root_near_boundary", message))
    if len(ma) and abs(ma[0]) < NEAR_CIRCLE:
        message = (
            f"An MA root has modulus {abs(ma[0]):.4f}, at the edge of invertibility. "
            "The series may have been differenced once too often, or the order may be too high."
        )
        notes.append(Note("ma_root_near_boundary", message))
    if len(ar) and len(ma) and (distance := np.abs(1 / ar[:, None] - 1 / ma).min()) < NEAR_CANCELLING:
        message = (
            f"An AR root and an MA root nearly cancel (their inverses are {distance:.2g} apart), so the coefficients "
            "are poorly determined. A lower p and q may fit about as well."
        )
        notes.append(Note("near_cancelling_roots", message))
    return notes


def cautions(estimate: ArmaEstimate) -> list[Note]:
    notes = _root_cautions(estimate)
    if not estimate.converged:
        message = "The search stopped while the likelihood was still rising slowly. A lower order is easier to fit."
        notes.append(Note("not_converged", message))
    if estimate.problem.n < VALUES_PER_PARAMETER * estimate.size:
        message = f"{estimate.problem.n} values are few for {estimate.size} parameters, so the estimates are rough."
        notes.append(Note("few_values", message))
    if estimate.sigma < 1e-5 * estimate.problem.scale:
        message = "The model predicts the series almost exactly, so it looks deterministic rather than random."
        notes.append(Note("almost_deterministic", message))
    reason = "the likelihood is flat in some direction, so its Hessian has no inverse"
    if isinstance(estimate, GarchEstimate):
        if estimate.persistence > 0.999:
            message = "alpha + beta is at or near 1: changes in variance hardly fade, and sigma is poorly determined."
            notes.append(Note("garch_near_boundary", message))
        if estimate.garch[1] < 1e-6:
            reason = "alpha is 0, so there is no volatility clustering to determine beta; use noise=gaussian"
    if estimate.on_boundary:
        reason = "an MA root lies on the unit circle, where the usual theory does not hold"
    if estimate.covariance is None:
        notes.append(Note("no_standard_errors", f"Standard errors are null: {reason}."))
    return notes
