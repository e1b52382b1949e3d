"""What one request may hold."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rarefind.encoders.text import MOST_CHARACTERS

MEGABYTE = 1_000_000

BODY_BYTES = 4 * MEGABYTE
UPLOAD_BYTES = 100 * MEGABYTE
"""All the pictures of one search together."""
HEAD_BYTES = 2 * MEGABYTE
"""The address and headers. An export's address holds its filters, with every id left out."""

IDS = 20_000
PAGE = 500
EXAMPLES = 32
BOXES = 32
"""Of one image, and images that have them."""
CHOICES = 500
TEXT = MOST_CHARACTERS
NAME = 200


def too_large() -> HTTPException:
    return HTTPException(
        413,
        f"A request holds at most {BODY_BYTES // MEGABYTE} MB, "
        f"or {UPLOAD_BYTES // MEGABYTE} MB of pictures to search for.",
    )


class BodyLimit:
    """Stops reading a body that is too long. Starlette's own limit would not say what it is."""

    def __init__(self, app: ASGIApp, upload_path: str) -> None:
        self._app, self._upload_path = app, upload_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        base64_bytes = UPLOAD_BYTES * 4 // 3 if scope.get("path") == self._upload_path else 0
        limit, received = BODY_BYTES + base64_bytes, 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, int(Headers(scope=scope).get("content-length", 0))) > limit:
                raise too_large()
            return message

        await self._app(scope, receive_within_limit if scope["type"] == "http" else receive, send)
