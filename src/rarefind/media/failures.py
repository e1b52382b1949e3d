"""One kind of error for all that decoders raise."""

from collections.abc import Iterator
from contextlib import contextmanager

from rarefind.errors import RarefindError, UnreadableImageError


class DecoderStoppedError(UnreadableImageError):
    """A decoder crashed or hung, or took too much memory."""


@contextmanager
def decoding() -> Iterator[None]:
    """Raise `UnreadableImageError` with a reason, which leaves out the path."""
    try:
        yield
    except RarefindError, ConnectionError, TimeoutError:
        raise
    except MemoryError:
        raise UnreadableImageError("not enough memory to decode it") from None
    except Exception as error:  # decoders report damage with any kind of exception
        detail = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise UnreadableImageError(f"damaged or incomplete: {detail}") from error
