"""The residuals of a regression on its regressors and their own lags (Breusch, 1978; Godfrey, 1978)."""

import math
from typing import NamedTuple

import numpy as np

from service.domain.analyses.significance import ChiSquaredTest, caveat, chi_squared_p, outcome, robust_outcome
from service.domain.numerics.autoregression import (
    cholesky,
    cross_products,
    explained_share,
    lagged_gram,
    projection_variances,
)
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import with_gaps
from service.domain.results import result
from service.domain.series.series import Series

PRODUCT_KURTOSIS = 9  # of the product of two independent normals


@result
class BreuschGodfrey(ChiSquaredTest):
    """A test that a regression's errors are uncorrelated."""

    robust: ChiSquaredTest
    """The same question, by a test that stays valid under changing variance."""


class LagRegression(NamedTuple):
    statistic: float  # n R²
    scores: Floats  # by lag, standard normal without autocorrelation, whether or not the variance changes
    inflation: Floats  # by lag, the variance of the score's products over what constant variance gives them


def lag_regression(residuals: Series, basis: Floats, lags: int) -> LagRegression:
    """For residuals that are orthogonal to the rows of `basis`. A lagged one that is missing counts as zero.

    Each lag is scored by what it adds to the regressors and the earlier lags, as in Wooldridge (1991), so the scores
    hold with a lagged response. They are standardized one by one: his full covariance has too little data at n = 100.
    """
    k, n = basis.shape
    padded = np.concatenate((np.zeros(lags), residuals.values / residuals.largest))
    gaps = None
    if residuals.gaps:
        gaps = np.isnan(residuals.values)
        padded[lags:][gaps] = 0
    regressors = with_gaps(basis, residuals, 0.0)
    gram = lagged_gram(padded, lags, regressors, gaps)
    factor = cholesky(gram)
    # Fitting smooth regressors leaves residuals negatively correlated, by the regressors' own autocorrelation.
    smoothness = sum(cross_products(row, row, lags)[0, 1:] for row in regressors)
    reach = factor[-1, k:-1] + smoothness * factor.diagonal()[k:-1] / (n - k)
    variances = projection_variances(padded, regressors, factor)
    return LagRegression(
        statistic=n * explained_share(factor, k),
        scores=np.divide(reach, np.sqrt(variances), out=np.zeros(lags), where=variances > 0),
        inflation=variances / (gram[-1, -1] / n + 2 * reach * reach / n),
    )


def _robust_statistic(scores: Floats, n: int, df: int) -> float:
    """The sum of the squared scores, given the mean and variance of chi-squared, which it lacks in a short series.

    Each earlier lag has taken 1/n of what a score can explain, and a sum divided by its own size varies too little.
    """
    total = float(scores**2 @ (n / (n - np.arange(len(scores)))))
    return max(df + (total - df) * math.sqrt(1 + PRODUCT_KURTOSIS / n), 0.0)


def breusch_godfrey(residuals: Series, found: LagRegression, k: int, model_df: int, alpha: float) -> BreuschGodfrey:
    """The test for a regression with k coefficients, whose model of the errors takes `model_df` of the lags."""
    lags = len(found.scores)
    residuals.require(k + lags + 2, f"Breusch-Godfrey with {lags} lags")
    df = lags - model_df
    total = _robust_statistic(found.scores, residuals.n, df)
    null, finding = f"The errors are uncorrelated up to lag {lags}.", f"autocorrelated errors up to lag {lags}"
    robust = ChiSquaredTest(*robust_outcome(total, chi_squared_p(total, df), alpha, null, finding), df, lags)
    p = chi_squared_p(found.statistic, df)
    reservation = caveat(p, robust, float(found.inflation.sum()) / lags)
    return BreuschGodfrey(
        *outcome(found.statistic, p, alpha, null, finding, reservation), df=df, lags=lags, robust=robust
    )
