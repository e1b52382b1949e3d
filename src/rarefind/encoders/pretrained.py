"""A pretrained checkpoint as an encoder, on the runtime that suits it and the machine."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rarefind.common.threads import usable_cores
from rarefind.encoders import onnx_pictures
from rarefind.encoders.base import EncoderIdentity, Encoding, Floats
from rarefind.encoders.checkpoint import TOKENIZER_FILES, Checkpoint, find_checkpoint
from rarefind.encoders.families import Shape, shape_of
from rarefind.encoders.session import import_runtime
from rarefind.encoders.spot_check import PictureTower
from rarefind.encoders.text import SiglipText
from rarefind.encoders.torch_model import TorchModel, find_gpu, measure_shape
from rarefind.encoders.towers import patches_across
from rarefind.errors import EncoderError

if TYPE_CHECKING:
    from PIL.Image import Image

_PICTURE_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_BUILT_IN = {
    "siglip2": (
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        (*_PICTURE_FILES, "tokenizer_config.json", "tokenizer.model"),
        Shape("siglip", side=224, dimensions=768, reads_text=True, patch=16),
    ),
    "dinov2": (
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        _PICTURE_FILES,
        Shape("dinov2", side=224, dimensions=384, reads_text=False, patch=14),
    ),
}
_RUNTIMES = ("auto", "onnx", "onnx-float32", "torch")
_CPU_BATCH = 2  # no slower than more, and a few files still spread over the cores
_GPU_BATCH = 32


def load_pretrained(name: str, revision: str | None) -> PretrainedEncoder:
    for alias, (repository, pinned, files, shape) in _BUILT_IN.items():
        if name in (alias, repository):
            checkpoint = Checkpoint.on_hub(repository, revision or pinned, files)
            return PretrainedEncoder(alias, checkpoint, shape)
    checkpoint = find_checkpoint(name, revision)
    shape = shape_of(checkpoint) or measure_shape(checkpoint)
    return PretrainedEncoder(checkpoint.name, checkpoint, shape)


class PretrainedEncoder:
    """Each tower is opened on first use. The identity is the same on every runtime."""

    def __init__(self, name: str, checkpoint: Checkpoint, shape: Shape) -> None:
        preprocessing = f"whole picture, bilinear, {shape.side}x{shape.side}"
        self.identity = EncoderIdentity(name, checkpoint.revision, preprocessing, shape.dimensions)
        self.reads_text = shape.reads_text
        self.has_texture = self.is_scalable = shape.family != "other"
        self.side = shape.side
        self.batch_size = _CPU_BATCH
        self.workers = usable_cores()
        self._checkpoint, self._shape = checkpoint, shape
        runtime = _chosen_runtime()
        self._needs_torch = runtime == "torch" or shape.family == "other"
        self._may_use_gpu = runtime in ("auto", "torch")
        self._float32 = runtime == "onnx-float32"
        self._gpu: str | None = None
        self._pictures: PictureTower | None = None
        self._text: Callable[[str], Floats] | None = None
        self._pictures_lock, self._text_lock = threading.Lock(), threading.Lock()

    def load(self) -> None:
        import_runtime()  # If it is going to fail, then before a long download.
        if self._shape.family == "siglip":
            self._checkpoint.file(*TOKENIZER_FILES)  # now, so that searching works offline
        with self._pictures_lock:
            # Only here is a GPU looked for: one example picture is not worth starting one.
            if self._may_use_gpu and not self._gpu and (gpu := find_gpu()):
                self._gpu, self._pictures, self.batch_size = gpu, None, _GPU_BATCH
        self._picture_tower()

    def encode(self, pictures: Sequence[Image]) -> Floats:
        return self.encode_views(pictures).vectors

    def encode_views(self, pictures: Sequence[Image], scale: float = 1) -> Encoding:
        from PIL.Image import Resampling

        side, patch = self.side, self._shape.patch
        if patch and scale != 1:
            side = patch * patches_across(side, patch, scale)
        outputs = np.empty((0, 1 + self.has_texture, self._shape.dimensions), np.float32)
        if pictures:
            resized = (picture.resize((side, side), Resampling.BILINEAR) for picture in pictures)
            outputs = self._picture_tower()(np.stack([np.asarray(each) for each in resized]))
        return Encoding(*np.ascontiguousarray(outputs.swapaxes(0, 1)))

    def encode_text(self, text: str) -> Floats:
        if not self.reads_text:
            raise EncoderError(
                f"This collection's encoder, {self.identity.name}, cannot read text. "
                "Search with an example picture, or index a new collection with siglip2."
            )
        with self._text_lock:
            self._text = self._text or self._open_text()
        return self._text(text)

    def _picture_tower(self) -> PictureTower:
        with self._pictures_lock:
            self._pictures = self._pictures or self._open_pictures()
            return self._pictures

    def _open_pictures(self) -> PictureTower:
        if self._gpu or self._needs_torch:
            model = TorchModel(self._checkpoint, self._gpu or "cpu", self._shape.family)
            return model.picture_tower()
        if self._float32:
            return onnx_pictures.float32_tower(self._checkpoint, self._shape)
        return onnx_pictures.fastest_tower(self._checkpoint, self._shape)

    def _open_text(self) -> Callable[[str], Floats]:
        if self._shape.family == "siglip":
            return SiglipText(self._checkpoint)
        return TorchModel(self._checkpoint, "cpu", self._shape.family).encode_text


def _chosen_runtime() -> str:
    runtime = os.environ.get("RAREFIND_RUNTIME") or "auto"
    if runtime not in _RUNTIMES:
        raise EncoderError(f'RAREFIND_RUNTIME is "{runtime}". Use one of {", ".join(_RUNTIMES)}.')
    return runtime
