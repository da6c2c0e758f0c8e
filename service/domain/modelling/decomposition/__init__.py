"""The decompose stage: the level, seasons and events of a series, found robustly and fast."""
