"""The choose stage: the terms, the differences and the orders of a series' model."""
