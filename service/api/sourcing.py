"""The wait for a source, which lies between two pieces of work and holds no slot."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from service.api.intake.inputs import Fetched
from service.api.runtime.lanes import busy
from service.api.runtime.transfer import Transit
from service.api.work import Wanted
from service.errors import Unanswerable, listed, quoted
from service.settings import Limits, Settings
from service.sources.client import Client


class Sources:
    """The operator's sources. Their replies count against the same memory as uploads."""

    def __init__(self, settings: Settings, limits: Limits, transit: Transit) -> None:
        self.clients = {name: Client(name, source, limits.source_seconds) for name, source in settings.sources.items()}
        self.limits, self.transit = limits, transit

    def _client(self, name: str) -> Client:
        if name in self.clients:
            return self.clients[name]
        remedy = f"Use one of {listed(self.clients)}." if self.clients else "Name one in LAGWISE_SOURCES."
        # An address sent in place of a name may hold a password.
        shown = "of that name: a request gives no address" if "/" in name else f"named {quoted(name)}"
        raise Unanswerable("unknown_source", f"There is no source {shown}. {remedy}", "/source")

    @asynccontextmanager
    async def fetched(self, wanted: Wanted, departure: Callable[[], Awaitable[object]]) -> AsyncIterator[Fetched]:
        """The source's reply, for the length of the block. The wait ends if `departure` says that the client left."""
        client, held = self._client(wanted.source), 0

        def admit(size: int) -> None:
            nonlocal held
            self.limits.require("max_body_bytes", held + size, "bytes in the source's reply")
            if self.transit.held + size > self.transit.budget:
                raise busy()
            held += size
            self.transit.held += size

        asking = asyncio.ensure_future(client.query_range(wanted.query, wanted.window, admit))
        gone = asyncio.ensure_future(departure())
        try:
            await asyncio.wait((asking, gone), return_when=asyncio.FIRST_COMPLETED)
            gone.cancel()
            if not asking.done():
                raise busy()
            yield Fetched(asking.result(), wanted.query, wanted.window, client)
        finally:
            asking.cancel()
            gone.cancel()
            self.transit.held -= held
