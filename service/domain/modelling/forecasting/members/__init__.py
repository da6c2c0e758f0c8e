"""The simple models that are averaged with the chosen one, and the history as they see it."""
