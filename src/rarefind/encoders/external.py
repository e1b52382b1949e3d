"""The stand-in encoder of a collection whose vectors are made elsewhere."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from rarefind.encoders.base import EncoderIdentity
from rarefind.errors import EncoderError

if TYPE_CHECKING:
    from PIL.Image import Image


class ExternalEncoder:
    """Encodes nothing, and says what to do instead."""

    identity = EncoderIdentity("external", revision="", preprocessing="", dimensions=None)
    reads_text = has_texture = is_scalable = False
    side = 1
    batch_size = 1
    workers = 1

    def load(self) -> NoReturn:
        raise EncoderError(
            "This collection holds vectors from another model, so it cannot encode pictures. "
            "Add vectors with `rarefind import vectors`, and use images that it holds as examples."
        )

    def encode(self, pictures: Sequence[Image]) -> NoReturn:
        self.load()

    def encode_views(self, pictures: Sequence[Image], scale: float = 1) -> NoReturn:
        self.load()

    def encode_text(self, text: str) -> NoReturn:
        raise EncoderError(
            "This collection holds vectors from another model, so it cannot read text. "
            "Search with an image that it holds, or with a vector."
        )
