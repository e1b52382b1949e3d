"""SigLIP and DINOv2 checkpoints as encoders."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rarefind.encoders.base import Encoder, EncoderIdentity, Floats, usable_cores
from rarefind.encoders.cache import cached
from rarefind.encoders.checkpoint import Checkpoint, find_checkpoint
from rarefind.encoders.families import Shape, picture_tower, shape_of
from rarefind.encoders.session import Session
from rarefind.encoders.text import TextTower
from rarefind.errors import EncoderError

if TYPE_CHECKING:
    from PIL.Image import Image

_PICTURE_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_BUILT_IN = {
    "siglip2": (
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        (*_PICTURE_FILES, "tokenizer_config.json", "tokenizer.model"),
        Shape("siglip", side=224, dimensions=768),
    ),
    "dinov2": (
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        _PICTURE_FILES,
        Shape("dinov2", side=224, dimensions=384),
    ),
}


def load_pretrained(name: str, revision: str | None) -> Encoder:
    for alias, (repository, pinned, files, known) in _BUILT_IN.items():
        if name in (alias, repository):
            checkpoint = Checkpoint.on_hub(repository, revision or pinned, files)
            return PretrainedEncoder(alias, checkpoint, known)
    checkpoint = find_checkpoint(name, revision)
    if shape := shape_of(checkpoint):
        return PretrainedEncoder(checkpoint.name, checkpoint, shape)
    raise EncoderError(f"{name} is neither a SigLIP nor a DINOv2 model.")


class PretrainedEncoder:
    batch_size = 4

    def __init__(self, name: str, checkpoint: Checkpoint, shape: Shape) -> None:
        preprocessing = f"whole picture, bilinear, {shape.side}x{shape.side}"
        self.identity = EncoderIdentity(name, checkpoint.revision, preprocessing, shape.dimensions)
        self.reads_text = shape.family == "siglip"
        self.side = shape.side
        self.workers = usable_cores()
        self._checkpoint, self._shape = checkpoint, shape
        self._lock = threading.Lock()
        self._pictures: Session | None = None
        self._text: TextTower | None = None

    def load(self) -> None:
        def build(folder: Path) -> None:
            from rarefind.encoders.transformer import Transformer

            Transformer(picture_tower(self._checkpoint, self._shape)).save(folder)

        with self._lock:
            if self._pictures is None:
                folder = cached(f"{self._checkpoint.revision}/float32", build)
                self._pictures = Session(folder, bulk=True)

    def encode(self, pictures: Sequence["Image"]) -> Floats:
        self.load()
        size = (self.side, self.side)
        return np.array([self._pictures.vector(np.asarray(p.resize(size, 2))) for p in pictures])

    def encode_text(self, text: str) -> Floats:
        if not self.reads_text:
            raise EncoderError(f"The encoder {self.identity.name} cannot read text.")
        with self._lock:
            self._text = self._text or TextTower(self._checkpoint)
        return self._text.encode(text)
