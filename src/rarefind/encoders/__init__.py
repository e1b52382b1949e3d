"""Encoders turn pictures, and perhaps text, into vectors."""

from rarefind.encoders.base import Encoder, EncoderIdentity
from rarefind.encoders.external import ExternalEncoder

__all__ = ["DEFAULT_ENCODER", "Encoder", "EncoderIdentity", "is_pretrained", "load_encoder"]

DEFAULT_ENCODER = "siglip2"


def is_pretrained(name: str) -> bool:
    return name not in ("classic", "external")


def load_encoder(name: str, revision: str | None = None) -> Encoder:
    """Open a built-in encoder, a model folder or a Hugging Face model ("owner/name").

    `revision` is the one that a collection recorded. Weights are fetched on first use.
    """
    if name == "external":
        return ExternalEncoder()
    if name == "classic":
        from rarefind.encoders.classic import ClassicEncoder

        return ClassicEncoder()
    from rarefind.encoders.pretrained import load_pretrained

    return load_pretrained(name, revision)
