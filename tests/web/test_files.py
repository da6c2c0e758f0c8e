"""How the page's files are served."""

import pytest


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/", "html"), ("/docs", "html"), ("/static/main.js", "javascript"), ("/static/swagger-ui.css", "css")],
)
def test_a_file_has_its_type_a_policy_and_a_tag(client, path, kind):
    reply = client.get(path)
    assert kind in reply.headers["content-type"]
    assert "default-src 'none'; script-src 'self' 'sha256-" in reply.headers["content-security-policy"]
    assert client.get(path, headers={"if-none-match": reply.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    "name", ["absent.js", "__init__.py", "..%2Fpages.py", "a%00.js", "a" * 5000 + ".js"], ids=lambda name: name[:16]
)
def test_nothing_else_is_served(client, name):
    reply = client.get(f"/static/{name}")
    assert (reply.status_code, reply.json()["code"]) == (404, "not_found")
