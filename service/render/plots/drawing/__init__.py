"""Pixels, letters, scales and colours: what every plot is drawn with."""
