"""The page at `/` and the API docs at `/docs`."""
