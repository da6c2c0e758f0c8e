"""The codes of correlations and tests, with their meanings."""

PROBLEMS: dict[str, str] = {
    "collinear_regressors": "A regressor is a combination of the others or of the trend, up to rounding.",
    "collinear_series": "One of the series compared is an exact function of the others, so there is nothing to test.",
    "constant_series": "The series, or what a transform or regression leaves of it, is constant up to rounding.",
    "deterministic_series": "The series is a line, a repeating pattern or another exact function of its past.",
    "no_degrees_of_freedom": "The fitted model or the gaps take all of a test's lags.",
    "no_neighbours": "The gaps leave no two values side by side.",
    "no_overlap": "The series compared have no times, or too few, in common.",
    "no_regressors": "There is nothing to regress on or to compare with.",
    "reserved_name": "A regressor has the name of another term, such as `intercept` or `trend`.",
    "too_many_lags": "The series is too short for that many lags.",
    "too_many_segments": "The series is too short for that many segments.",
    "too_many_series": "The cointegration tests are not tabulated for that many series.",
}

NOTES: dict[str, str] = {
    "already_stationary": "A series in a cointegration test has no unit root, and so counts as a relation by itself.",
    "autocorrelated": "The values are autocorrelated, which a volatility test can mistake for clustering.",
    "autocorrelated_errors": "A regression's errors are autocorrelated, by both the classical and the robust test.",
    "autocorrelation_shifts": "The lag-1 autocorrelation differs between segments.",
    "gaps_closed": "A test took the values on either side of a gap as neighbours.",
    "gaps_lower_statistic": "With gaps, Durbin-Watson's D centres below 2; its p-value allows for that.",
    "lagged_response": "A regressor is the response at an earlier time, which makes classical Durbin-Watson invalid.",
    "lags_without_pairs": "No pair of values spans some lags, which were left out of the test.",
    "mean_shifts": "The mean differs between segments.",
    "needs_differencing": "The series looks as if it has a unit root.",
    "not_prewhitened": "Raw cross-correlations of two autocorrelated series can show a relation where there is none.",
    "pacf_undefined": "The partial autocorrelations cannot be estimated beyond some lag.",
    "residuals_centered": "Residuals sent for the Durbin-Watson bounds did not have mean zero, and were centred.",
    "span_shortened": "Values outside the span that both series cover were left out.",
    "spurious_regression": "The response may have a unit root, and the test for cointegration does not reject.",
    "test_not_run": "One of the reply's tests could not run, and is null.",
    "tests_on_innovations": "With AR(1) errors, the tests are of what the AR(1) leaves.",
    "trend_not_cycle": "The longest periods of a spectrum hold a trend or a drift, not a cycle.",
    "variance_shifts": "The variance differs between segments.",
}
