"""Any transformers image or image-text model, on a GPU where there is one."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.common.openmp import allow_several_openmps
from rarefind.encoders.base import Floats, Pixels, gist
from rarefind.encoders.cache import cached
from rarefind.encoders.checkpoint import TOKENIZER_FILES, Checkpoint
from rarefind.encoders.families import Shape, colour_statistics
from rarefind.encoders.spot_check import PictureTower, SpotChecked
from rarefind.encoders.text import check_length, tidy
from rarefind.encoders.towers import texture_depth
from rarefind.errors import EncoderError, RarefindError, import_extra

_LINUX_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA, AMD and WSL
_USUAL_SIDE = 224


def find_gpu() -> str | None:
    """Name the device to use, without spending seconds on importing PyTorch in vain."""
    if not (find_spec("torch") and find_spec("transformers")):
        return None
    if sys.platform == "linux" and not any(Path(node).exists() for node in _LINUX_GPU_DRIVERS):
        return None
    torch = _import_torch()
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def _import_torch() -> Any:
    allow_several_openmps()
    return import_extra("torch", "torch")


def measure_shape(checkpoint: Checkpoint) -> Shape:
    """Learn the shape of a model of any family by running it, once."""

    def measure(folder: Path) -> None:
        model = TorchModel(checkpoint, "cpu", "other")
        side = _side(checkpoint)
        vectors = model.encode(np.zeros((1, side, side, 3), np.uint8))
        shape = Shape("other", side, vectors.shape[-1], model.reads_text)
        (folder / "shape.json").write_text(json.dumps(asdict(shape)))

    folder = cached(f"{checkpoint.revision}/shape", measure)
    return Shape(**json.loads((folder / "shape.json").read_text()))


class TorchModel:
    def __init__(self, checkpoint: Checkpoint, device: str, family: str) -> None:
        try:
            self._torch = _import_torch()
            self._transformers = import_extra("transformers", "torch")
        except RarefindError as error:
            raise EncoderError(f"Cannot run {checkpoint.name} through PyTorch. {error}") from error
        self._checkpoint, self._device, self._family = checkpoint, device, family
        self._lock = threading.Lock()  # one batch on the device, while the others are prepared
        checkpoint.weight_files()
        with self._explained():
            model, loaded = self._open(
                "AutoModel", dtype="float32", use_safetensors=True, output_loading_info=True
            )
            self._model = model.to(device)
        # transformers fills in missing weights at random. A classifier often lacks the pooler.
        missing = sorted(loaded["missing_keys"])
        if needed := [name for name in missing if not name.startswith("pooler.")]:
            raise EncoderError(f"The weights of {checkpoint.name} lack {needed[0]}.")
        self._trained_pooler = not missing
        self.reads_text = hasattr(model, "get_text_features")
        if self.reads_text:
            checkpoint.file(*TOKENIZER_FILES, "vocab.json", "vocab.txt")

    def picture_tower(self) -> PictureTower:
        if self._device == "cpu":
            return self.encode
        return SpotChecked(partial(self.encode, half=True), self.encode)

    def encode(self, pixels: Pixels, *, half: bool = False) -> Floats:
        torch = self._torch
        forward = getattr(self._model, "get_image_features", self._model)
        with self._explained(), torch.inference_mode():
            processed = self._process(pixels) if self._family == "other" else None
            with self._lock, torch.autocast(self._device, torch.float16, enabled=half):
                if processed:
                    return self._pooled(forward(**processed.to(self._device)))[:, None]
                return self._with_texture(self._standardise(pixels))

    def encode_text(self, text: str) -> Floats:
        text, config = tidy(text), self._model.config
        length = config.text_config.max_position_embeddings
        with self._lock, self._explained(), self._torch.inference_mode():
            if config.model_type.startswith("siglip"):  # trained on lower case, padded, unmasked
                inputs = self._tokenizer([text.lower()], padding="max_length", max_length=length)
                inputs.pop("attention_mask", None)
            else:
                inputs = self._tokenizer([text])
            check_length(len(inputs["input_ids"][0]), length)
            inputs = inputs.convert_to_tensors("pt").to(self._device)
            return self._pooled(self._model.get_text_features(**inputs)).ravel()

    def _with_texture(self, pixel_values: Any) -> Floats:
        is_siglip = self._family == "siglip"
        tower = self._model.vision_model if is_siglip else self._model
        options = {"interpolate_pos_encoding": True} if is_siglip else {}  # DINOv2 always does
        output = tower(pixel_values, output_hidden_states=True, **options)
        tokens = output.hidden_states[texture_depth(tower.config.num_hidden_layers)].float()
        patches = tokens if is_siglip else tokens[:, 1:]
        textures = self._torch.nn.functional.layer_norm(patches, patches.shape[-1:]).mean(dim=1)
        return np.stack([self._pooled(output), self._pooled(textures)], axis=1)

    def _process(self, pixels: Pixels) -> Any:
        """Apply a model's own preprocessing, except that it may neither resize nor crop."""
        return self._processor(
            list(pixels), do_resize=False, do_center_crop=False, return_tensors="pt"
        )

    def _standardise(self, pixels: Pixels) -> Any:
        """Do it on the device, which spares the decoding threads and moves a quarter the data."""
        values, mean, deviation = (
            self._torch.as_tensor(array, device=self._device)
            for array in (pixels, *self._colour_statistics)
        )
        return ((values - mean) / deviation).permute(0, 3, 1, 2)

    def _pooled(self, output: Any) -> Floats:
        if self._torch.is_tensor(output):
            vectors = output
        elif self._trained_pooler and getattr(output, "pooler_output", None) is not None:
            vectors = output.pooler_output
        elif output.last_hidden_state.ndim == 4:  # (pictures, channels, rows, columns)
            vectors = output.last_hidden_state.mean(dim=(2, 3))
        else:
            vectors = output.last_hidden_state[:, 0]  # the class token
        return np.asarray(vectors.flatten(1).float().cpu().numpy())

    @cached_property
    def _colour_statistics(self) -> tuple[Floats, Floats]:
        return colour_statistics(self._checkpoint)

    @cached_property
    def _processor(self) -> Any:
        return self._open("AutoImageProcessor")

    @cached_property
    def _tokenizer(self) -> Any:
        return self._open("AutoTokenizer")

    def _open(self, kind: str, **options: Any) -> Any:
        logging = self._transformers.logging
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # or it reports every unused classifier weight
        try:
            return getattr(self._transformers, kind).from_pretrained(
                self._checkpoint.folder, local_files_only=True, trust_remote_code=False, **options
            )
        finally:
            logging.set_verbosity(verbosity)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RarefindError:
            raise
        except Exception as error:  # a model of any family may fail in any way
            message = f"transformers cannot run {self._checkpoint.name} ({gist(error)})."
            if self._device != "cpu":
                message += " Set RAREFIND_RUNTIME=onnx to leave the GPU out."
            raise EncoderError(message) from error


def _side(checkpoint: Checkpoint) -> int:
    """Find the side of the pictures that a model's own preprocessing would give it."""
    settings = checkpoint.picture_settings()
    cropped = settings.get("do_center_crop", True) and settings.get("crop_size")
    size = cropped or settings.get("size") or _USUAL_SIDE
    return int(min(filter(None, size.values())) if isinstance(size, dict) else size)
