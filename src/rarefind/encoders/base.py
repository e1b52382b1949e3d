"""What every encoder offers, and how a collection tells encoders apart."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]

CLOSE_UP_SCALE = 192 / 224
TILE_SCALE = 176 / 224
SCALES = (1.0, CLOSE_UP_SCALE, TILE_SCALE)
"""The input sides that a model can be run at, as shares of its own. Smaller ones ranked worse."""


class Encoding(NamedTuple):
    """What one pass of an encoder gives, (n, dimensions) each."""

    vectors: Floats
    textures: Floats | None = None
    """What a middle layer saw anywhere in each picture: the mean of its standardised tokens."""


@dataclass(frozen=True)
class EncoderIdentity:
    """Vectors may share a collection only if their encoders' identities are equal."""

    name: str  # `load_encoder(name, revision)` opens the encoder again
    revision: str
    preprocessing: str
    dimensions: int | None  # None where the first vectors decide


class Encoder(Protocol):
    """Turns pictures, and perhaps text, into vectors."""

    @property
    def identity(self) -> EncoderIdentity: ...

    @property
    def reads_text(self) -> bool: ...

    @property
    def has_texture(self) -> bool: ...

    @property
    def is_scalable(self) -> bool:
        """Whether a smaller scale saves time, which then falls as its square."""

    @property
    def side(self) -> int:
        """Pictures should be decoded so that both sides keep at least this many pixels."""

    @property
    def batch_size(self) -> int:
        """How many pictures to pass to each `encode` call."""

    @property
    def workers(self) -> int:
        """How many threads should decode and encode at once."""

    def load(self) -> None:
        """Get ready to encode many pictures: download, build and open what that needs."""

    def encode(self, pictures: Sequence[Image]) -> Floats:
        """Turn upright RGB pictures of any size into (n, dimensions) vectors. Thread-safe."""

    def encode_views(self, pictures: Sequence[Image], scale: float = 1) -> Encoding:
        """`encode`, with any textures. `scale` is one of `SCALES`."""

    def encode_text(self, text: str) -> Floats:
        """Turn a description into a (dimensions,) vector, or raise `EncoderError`."""


def gist(error: Exception) -> str:
    """Cut another library's error down to a phrase that fits in a one-line message."""
    return textwrap.shorten(str(error), 200, placeholder=" ...") or type(error).__name__
