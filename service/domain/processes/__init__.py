"""The model object, its noises, its paths and its theory."""
