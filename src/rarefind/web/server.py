"""Listen on a port, and run the application there until it is stopped."""

import errno
import shutil
import socket
import threading
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import uvicorn
from threadpoolctl import threadpool_limits

from rarefind.common.atomic import rename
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


class Server:
    """Serves a collection until it is stopped, and starts again when a backup takes its place."""

    def __init__(self, collection: Path, access: Access, folders: Sequence[str] | None) -> None:
        self._collection, self._access, self._folders = collection, access, folders
        self._uvicorn: uvicorn.Server | None = None
        self._restored: Path | None = None

    def run(self, listener: socket.socket) -> None:
        # A round's products are too small to share out, and the cores have other requests to serve.
        threadpool_limits(1, "blas")
        host, port = listener.getsockname()[:2]
        self._serve(listener, None)
        while restored := self._restored:
            self._restored = self._folders = self._uvicorn = None
            notice = _swap(self._collection, restored)
            self._serve(listen(host, port), notice)  # The last run closed its socket.

    def stop(self) -> None:
        if self._uvicorn:
            self._uvicorn.should_exit = True

    def _switch_to(self, restored: Path) -> None:
        self._restored = restored
        self.stop()

    def _serve(self, listener: socket.socket, notice: str | None) -> None:
        photos = ServedCollection(self._collection)
        warming = threading.Thread(target=photos.warm_up, daemon=True)
        warming.start()
        settings = uvicorn.Config(
            create_app(photos, self._access, self._folders, self._switch_to, notice),
            log_level="warning",
            access_log=False,  # It would hold the token.
            http="h11",
            h11_max_incomplete_event_size=limits.HEAD_BYTES,
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._uvicorn = uvicorn.Server(settings)
        self._uvicorn.run([listener])
        if self._restored:
            warming.join()
            photos.close()


def _swap(collection: Path, restored: Path) -> str:
    """Move `restored` to the place of `collection`, and that aside. Says what came of it."""
    aside = collection.with_name(f"{collection.name} until {datetime.now():%Y-%m-%d %H.%M.%S}")
    try:
        rename(collection, aside)
        rename(restored, collection)
    except OSError as error:
        if not collection.exists():
            rename(aside, collection)
        shutil.rmtree(restored, ignore_errors=True)
        return f"Nothing was restored: {error.strerror}. Close what else uses it, and try again."
    return f"The backup is restored. The collection as it was before is kept in {aside}."
