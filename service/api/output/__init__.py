"""A reply on its way out: its format, its wording and its compression."""
