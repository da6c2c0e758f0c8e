"""A call for each code: a function from the test client to a reply."""


def post(route, body=None, **options):
    """Send bytes or text as a file, and anything else as JSON. `options` go in the query string."""
    sent = {"content": body} if isinstance(body, bytes | str) else {"json": body}
    return lambda client: client.post(f"/v1/{route}", params=options, **sent)
