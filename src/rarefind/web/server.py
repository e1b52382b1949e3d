"""Listen on a port, and run the application there until it is stopped."""

import errno
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import uvicorn
from threadpoolctl import threadpool_limits

from rarefind.errors import InvalidInputError
from rarefind.web import limits
from rarefind.web.app import create_app
from rarefind.web.security import Access
from rarefind.web.served import ServedCollection

USUAL_PORTS = range(8377, 8397)
_SECONDS_TO_FINISH = 3


def listen(host: str, port: int | None) -> socket.socket:
    """Take this port, or else the first of the usual ones that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InvalidInputError(f"Cannot listen on {host}: {error.strerror}.") from None
        else:
            # asyncio sets this only on sockets that it made, and without it replies wait 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InvalidInputError(f"Port {candidate} is in use. Choose another with --port.")


def address(listener: socket.socket, token: str, name: str | None = None) -> str:
    """The link that signs in to the page, perhaps under another `name` for this machine."""
    host, port = listener.getsockname()[:2]
    host = name or {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={quote(token, safe='')}"


def create_server(
    collection: Path, access: Access, folders: Sequence[str] | None
) -> uvicorn.Server:
    # A round's products are too small to share out, and the cores have other requests to serve.
    threadpool_limits(1, "blas")
    photos = ServedCollection(collection)
    threading.Thread(target=photos.warm_up, daemon=True).start()
    settings = uvicorn.Config(
        create_app(photos, access, folders),
        log_level="warning",
        access_log=False,  # It would hold the token.
        http="h11",
        h11_max_incomplete_event_size=limits.HEAD_BYTES,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(settings)
