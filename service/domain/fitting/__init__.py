"""ARIMA models by exact Gaussian likelihood."""
