"""Holding the port, from before the workers load until they have all stopped."""

import socket
import sys
from typing import Any


def _shared_socket(family: int, address: tuple[Any, ...], kind: type[socket.socket] = socket.socket) -> socket.socket:
    shared = kind(family)
    shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    shared.bind(address)
    return shared


class _Reservation(socket.socket):
    """Never listens itself, and arrives in each worker as a new socket on the same port.

    Linux spreads connections over such sockets, and refuses them while no worker is ready, so that a proxy tries
    another replica. On one socket for all, a single worker accepts a whole burst of connections and keeps them.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_socket, (self.family, self.getsockname())


def claim(host: str, port: int) -> socket.socket:
    """The socket to hand to the workers. Exits if anything has the port, even a server that is still loading."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # It is listening, not binding, that finds every other holder of a port.
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        if sys.platform != "linux":
            return listener
        with listener:
            address = listener.getsockname()
        reservation = _shared_socket(family, address, _Reservation)
    except OSError as error:
        sys.exit(f"lagwise: cannot listen on {host} port {port}: {error.strerror}")
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)  # which would let another server's check pass
    return reservation
