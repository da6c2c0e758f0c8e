"""Running requests: admission, work lanes, metrics and serving."""
