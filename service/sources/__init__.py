"""Reading series from the Prometheus-compatible servers that the operator has named."""
