"""Finding seasons: patterns tied to the clock, as opposed to the drifting cycles of an autoregression."""
