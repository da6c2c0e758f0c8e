"""Measurements: speed beside the peers, calibration, and behaviour under load."""
