"""How values and errors become replies. Every error is {"detail": "one sentence or two"}."""

import json
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from rarefind import errors

_STATUS_OF_ERROR: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StorageError: 503,
    errors.RarefindError: 400,
    OSError: 503,
}


class Json(JSONResponse):
    """Escapes all but ASCII, so that a file name that is not UTF-8 survives the trip."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def explain_errors(app: FastAPI) -> None:
    for kind in _STATUS_OF_ERROR:
        app.exception_handler(kind)(_known_error)
    for kind in (RequestValidationError, ValidationError):
        app.exception_handler(kind)(_invalid_request)


async def _known_error(request: Request, error: Exception) -> Response:
    status = next(code for kind, code in _STATUS_OF_ERROR.items() if isinstance(error, kind))
    return Json({"detail": str(error)}, status)


async def _invalid_request(
    request: Request, error: RequestValidationError | ValidationError
) -> Response:
    """FastAPI's own reply would repeat the input, which may be a whole upload."""
    faults: Sequence[Any] = error.errors()[:3]
    lines = (f"{'.'.join(map(str, fault['loc'])):.100}: {fault['msg']}." for fault in faults)
    return Json({"detail": " ".join(lines)}, 422)
