"""The codes of simulation and theory, with their meanings."""

PROBLEMS = {
    "wrong_initial_length": "`initial` has more or fewer values than the model starts from.",
    "initial_not_positive": "A model of the logarithm was given an initial value of 0 or less.",
    "wrong_innovations": "`innovations` has a null, or neither n nor n + q values.",
    "shock_out_of_range": "A shock comes after the end of the path.",
    "path_overflows": "A path or its moments pass the range of float64.",
}

NOTES = {
    "noise_not_used": "Your own innovations were used, so `sigma` and `noise` had no effect.",
    "shock_on_given_value": "A shock falls on a value that `initial` or `start` fixes.",
    "not_stationary": "The model has a unit or explosive root, and so no fixed mean, variance or ACF.",
    "trend_stationary": "The model's mean moves with time; its variance and ACF are about that mean.",
    "given_start": "Only `means` and `covariance` follow `initial`; the rest describes the long run.",
    "log_scale": "`means` and `covariance` are of Y; the rest describes its logarithm.",
    "no_moments": "A model of the logarithm has `means` and `covariance` only with Gaussian noise.",
}
