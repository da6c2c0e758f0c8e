"""The one call that the service makes: `query_range`, to a source that the operator named."""

import asyncio
import base64
import contextlib
import re
import ssl
from collections.abc import Callable
from http import HTTPStatus

import httpx2
import orjson

from service.errors import Refusal, SourceFailed, SourceTimedOut, Unanswerable, quoted
from service.settings import Source
from service.sources.promql import anchored
from service.sources.window import MS_PER_SECOND, Window

# Prometheus runs 20 queries at once by default. Each worker leaves most of those to its other users.
MOST_AT_ONCE = 8
LONGEST_URL = 4000  # proxies refuse much more, so a longer query goes in a form
LONGEST_ERROR = 1 << 16
QUOTED_WIDTH = 400
QUERY_FAULTS = ("bad_data", "execution")  # the API's kinds of error that lie in the query
# A source's errors name the servers behind it. An address in quotes is a label's value, which the caller may see.
ADDRESS = r"""\b[a-z]{2,8}://[^\s"']+|(?<!["\w.])(?:\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\[[\da-f:]+\]:\d+)"""
HIDDEN = "[hidden]"


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / MS_PER_SECOND:.3f}".removesuffix(".000")


def _is_caused_by(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (isinstance(error, kind) or _is_caused_by(error.__cause__ or error.__context__, kind))


class Client:
    """It uses httpx's transport alone, which follows no redirect, takes no proxy from the environment, keeps no cookie
    and logs no URL."""

    def __init__(self, name: str, source: Source, seconds: float) -> None:
        self._title, self._seconds = f"The source {quoted(name)}", seconds
        url = httpx2.URL(source.url.get_secret_value())
        self._url = url.copy_with(userinfo=b"", path=url.path.rstrip("/") + "/api/v1/query_range")
        self._tls = ssl.create_default_context(cafile=source.ca_file)
        self._turns = asyncio.Semaphore(MOST_AT_ONCE)
        # Prometheus takes longer to compress a large reply than a local network takes to carry it.
        self._headers = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "lagwise"}
        username = source.username or url.username
        password = source.password.get_secret_value() if source.password else url.password
        credentials = ""
        if source.token:
            credentials = source.token.get_secret_value()
            self._headers["authorization"] = f"Bearer {credentials}"
        elif username or password:
            credentials = base64.b64encode(f"{username}:{password}".encode()).decode()
            self._headers["authorization"] = f"Basic {credentials}"
        if source.tenant:
            self._headers["x-scope-orgid"] = source.tenant
        secrets = {url.netloc.decode(), url.host, username, password, credentials, *url.params.values()} - {""}
        own = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
        self._private = re.compile(rf"{ADDRESS}|(?<!\w)(?:{own})(?!\w)")

    def redacted(self, text: str) -> str:
        """The source's own words, without its credentials or any server's address."""
        return self._private.sub(HIDDEN, text[:LONGEST_ERROR])

    def failed(self, what: str) -> SourceFailed:
        return SourceFailed("source_failed", f"{self._title} {what}")

    async def query_range(self, query: str, window: Window, admit: Callable[[int], None]) -> list[bytes]:
        """The reply for each part of the window. `admit` is told the size of each piece, and may refuse it."""
        query = anchored(query, _seconds(window.start), _seconds(window.end))
        try:
            async with asyncio.timeout(self._seconds), self._turns, httpx2.AsyncHTTPTransport(self._tls) as transport:
                return [await self._part(transport, self._request(query, part), admit) for part in window.parts()]
        except TimeoutError:
            detail = (
                f"{self._title} did not answer within the limit source_seconds, {self._seconds:g}. "
                "Ask for less, or raise LAGWISE_SOURCE_SECONDS."
            )
            raise SourceTimedOut("source_timeout", detail) from None
        except (httpx2.HTTPError, ssl.SSLError) as error:  # whose text may hold the address
            if _is_caused_by(error, ssl.SSLCertVerificationError):
                raise self.failed("has a certificate that is not trusted. Check its CA file and its name.") from None
            if isinstance(error, httpx2.ConnectError):
                raise self.failed("cannot be reached. Check that it is running, and its address.") from None
            raise self.failed("broke off its reply, or sent a damaged one. Try again.") from None

    def _request(self, query: str, window: Window) -> httpx2.Request:
        form = {
            "query": query,
            "start": _seconds(window.start),
            "end": _seconds(window.end),
            "step": _seconds(window.step),
            "timeout": _seconds(round(self._seconds * MS_PER_SECOND)),
        }
        if len(str(httpx2.QueryParams(form))) > LONGEST_URL:
            return httpx2.Request("POST", self._url, data=form, headers=self._headers)
        return httpx2.Request("GET", self._url.copy_merge_params(form), headers=self._headers)

    async def _part(
        self, transport: httpx2.AsyncHTTPTransport, request: httpx2.Request, admit: Callable[[int], None]
    ) -> bytes:
        body = bytearray()
        async with contextlib.aclosing(await transport.handle_async_request(request)) as response:
            async for piece in response.aiter_bytes():
                admit(len(piece))
                body += piece
                if not response.is_success and len(body) > LONGEST_ERROR:
                    break
        if not response.is_success:
            raise self._refusal(response.status_code, body)
        return bytes(body)

    def _refusal(self, status: int, body: bytearray) -> Refusal:
        """Only the API's own errors are passed on: a proxy's page may show what it was sent."""
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            return self.failed(f"answered with a redirect ({status}), which is not followed. Set its final address.")
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return self.failed(f"refused the service's credentials ({status}). Check those that are set for it.")
        kind, said = None, ""
        with contextlib.suppress(ValueError, LookupError, TypeError):
            reply = orjson.loads(body)
            kind, said = reply["errorType"], f": {quoted(self.redacted(str(reply['error'])), QUOTED_WIDTH)}"
        if kind == "timeout" or status == HTTPStatus.GATEWAY_TIMEOUT:
            return SourceTimedOut("source_timeout", f"{self._title} ran out of time ({status}){said}. Ask for less.")
        if said and (kind in QUERY_FAULTS or status == HTTPStatus.UNPROCESSABLE_ENTITY) and status < 500:
            return Unanswerable("prometheus_error", f"{self._title} refused the query{said}. Correct it.", "/query")
        if status == HTTPStatus.NOT_FOUND:
            return self.failed("has no such API (404). Its address should end where /api/v1 would follow.")
        return self.failed(f"failed with status {status}{said}.")
