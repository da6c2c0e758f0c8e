"""Changes that last: of level, of slope and of variance."""
