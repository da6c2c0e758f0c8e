"""Accept and Accept-Encoding."""

import pytest

SCRAPER = "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5,*/*;q=0.1"


@pytest.mark.parametrize(
    ("accept", "given"),
    [
        ("application/json;q=0.5, text/csv", "text/csv; charset=utf-8"),
        ("text/csv;q=0.2, image/svg+xml; Q=0.9, application/json;q=0.5", "image/svg+xml"),
        ("text/csv, application/json", "text/csv; charset=utf-8"),
        ("*/*, text/csv", "text/csv; charset=utf-8"),
        ("text/csv;q=0", "application/json"),
        ("application/json;q=0, application/*;q=0, */*", "text/csv; charset=utf-8"),
        ("image/*", "image/svg+xml"),
        ("application/json; shape=rows", "application/json; shape=rows"),
        ("application/json, text/plain, */*", "application/json"),
        ("text/plain", "application/json"),
        ("text/html,application/xhtml+xml,application/xml;q=0.9,image/webp,*/*;q=0.8", "application/json"),
        (SCRAPER, "text/plain; version=0.0.4; charset=utf-8"),
        (";;,q=,text/csv;q=high", "text/csv; charset=utf-8"),
        ("", "application/json"),
    ],
)
def test_the_best_liked_format_is_given(client, accept, given):
    reply = client.post("/v1/acf", json=[1, 3, 2, 5, 4], headers={"accept": accept})
    assert reply.headers["content-type"] == given


@pytest.mark.parametrize(
    ("header", "n", "encoding"),
    [
        ("gzip", 1000, "gzip"),
        ("br, *;q=0.5", 1000, "gzip"),
        ("deflate, GZIP", 100_000, "gzip"),  # sent in pieces
        ("gzip", 10, None),
        ("gzip;q=0", 1000, None),
        ("gzip;q=0.5, identity", 1000, None),
        ("br", 1000, None),
    ],
)
def test_large_replies_are_compressed_where_that_is_asked(client, header, n, encoding):
    def simulate(header):
        return client.post("/v1/simulate", json={"n": n, "seed": 1}, headers={"accept-encoding": header})

    reply, plain = simulate(header), simulate("identity")
    assert (reply.headers.get("content-encoding"), reply.content) == (encoding, plain.content)
    assert (reply.num_bytes_downloaded < 0.6 * len(plain.content)) == (encoding is not None)


def test_a_png_is_not_compressed_again(client):
    reply = client.post("/v1/acf?format=png", json=[1, 3, 2, 5, 4], headers={"accept-encoding": "gzip"})
    assert (reply.status_code, reply.headers.get("content-encoding")) == (200, None)
