"""API keys."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated

from fastapi import Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.api.problems import Unauthorized

BEARER = HTTPBearer(scheme_name="key", description="Needed only where LAGWISE_API_KEYS is set.", auto_error=False)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def key_check(keys: Iterable[str]) -> Callable[..., Awaitable[None]]:
    """A dependency that refuses a request without one of the keys, if there are any."""
    # Headers are read as Latin-1, whatever their bytes meant.
    digests = [_digest(key.encode().decode("latin-1")) for key in keys]

    async def check(sent: Annotated[HTTPAuthorizationCredentials | None, Security(BEARER)]) -> None:
        # Digests have one length, and every key is compared, so the time taken says nothing of any key.
        digest = _digest(sent.credentials.strip() if sent else "")
        matches = [hmac.compare_digest(digest, known) for known in digests]
        if digests and not any(matches):
            raise Unauthorized(
                "unauthorized", "The key is missing or wrong. Send the header Authorization: Bearer KEY."
            )

    return check
