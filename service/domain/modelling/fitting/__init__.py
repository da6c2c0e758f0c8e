"""The reply of `fit`: a view of a fitted model, with what to keep in mind about it."""
