"""A model's files in the layout that transformers saves, in a folder or on Hugging Face."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from rarefind.encoders import hub
from rarefind.encoders.base import Floats, gist
from rarefind.encoders.cache import cached
from rarefind.errors import EncoderError, NotFoundError

_MODEL_FILES = ("*.json", "*.model", "*.txt", "model*.safetensors")
# SentencePiece's own files come first: they load many times faster than tokenizer.json.
TOKENIZER_FILES = ("tokenizer.model", "spiece.model", "tokenizer.json")
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_SETTINGS_FILES = ("config.json", *_PROCESSOR_FILES)
_SHARD_INDEX = "model.safetensors.index.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Checkpoint:
    name: str  # of the folder or the repository
    revision: str
    folder: Path
    files: Sequence[str] = ()  # patterns of the files to download; none for a local folder

    @classmethod
    def on_hub(
        cls, repository: str, revision: str, files: Sequence[str] = _MODEL_FILES
    ) -> Checkpoint:
        if not re.fullmatch("[0-9a-f]{40}", revision):
            raise EncoderError(f'"{revision}" is not the hash of a commit of {repository}.')
        return cls(repository, revision, hub.snapshot_folder(repository, revision), files)

    def file(self, *alternatives: str) -> Path:
        """Return the first of these files that the model has, downloading if none is here."""
        paths = [self.folder / name for name in alternatives]
        if self.files and not any(path.is_file() for path in paths):
            hub.download(self.name, self.revision, self.files)
        for path in paths:
            if path.is_file():
                return path
        raise EncoderError(f"The model {self.name} has no {' or '.join(alternatives)}.")

    def settings(self, name: str) -> dict[str, Any]:
        path = self.file(name)
        with reading(path):
            return dict(json.loads(path.read_bytes()))

    def picture_settings(self) -> dict[str, Any]:
        settings = self.settings(self.file(*_PROCESSOR_FILES).name)
        return dict(settings.get("image_processor", settings))

    def weight_files(self) -> list[Path]:
        path = self.file("model.safetensors", _SHARD_INDEX)
        if path.name != _SHARD_INDEX:
            return [path]
        shards = set(self.settings(_SHARD_INDEX)["weight_map"].values())
        return [self.file(shard) for shard in sorted(shards)]


class Weights:
    """Reads a checkpoint's tensors as float32, one at a time."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._model = checkpoint.name
        self._file_of: dict[str, Any] = {}
        for path in checkpoint.weight_files():
            with reading(path):
                file: Any = safe_open(path, "numpy")
            self._file_of.update(dict.fromkeys(file.keys(), file))

    def __contains__(self, name: str) -> bool:
        return name in self._file_of

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._tensor(name)[:], np.float32)

    def rows(self, name: str, rows: Sequence[int]) -> Floats:
        """Read a few rows of a table without touching the rest."""
        table = self._tensor(name)
        return np.concatenate([table[row : row + 1] for row in rows]).astype(np.float32)

    def _tensor(self, name: str) -> Any:
        if name not in self:
            raise EncoderError(f"The weights of {self._model} lack {name}.")
        tensor = self._file_of[name].get_slice(name)
        if tensor.get_dtype() == "BF16":
            import ml_dtypes  # noqa: F401  (teaches NumPy the type)
        return tensor


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a failure to parse one of a model's files as damage to that file."""
    try:
        yield
    except (OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise EncoderError(
            f"Cannot read {path} ({gist(error)}). Delete {path.resolve()} and fetch it again."
        ) from error


def find_checkpoint(name: str, revision: str | None) -> Checkpoint:
    """Open a model folder or, failing that, a hub repository."""
    if os.path.isdir(path := os.path.expanduser(name)):
        folder = Path(path).resolve()
        checkpoint = Checkpoint(str(folder), _digest(folder), folder)
        # A gap is refused now, before a collection records a revision that filling it would change.
        _require_settings(checkpoint)
        checkpoint.weight_files()
        if revision not in (None, checkpoint.revision):
            raise EncoderError(
                f"The model in {folder} has changed since this collection was made. "
                "Put the earlier model back, or index into a new collection."
            )
        return checkpoint
    if _HUB_NAME.fullmatch(name):
        revision = revision or hub.latest_revision(name)
        # Fetched alone, so that a model which cannot be used is refused before its weights come.
        _require_settings(Checkpoint.on_hub(name, revision, _SETTINGS_FILES))
        return Checkpoint.on_hub(name, revision)
    raise NotFoundError(
        f'There is no encoder or model folder "{name}". Use siglip2, dinov2, classic, external, '
        'a folder, or a Hugging Face name such as "facebook/dinov2-base".'
    )


def _require_settings(checkpoint: Checkpoint) -> None:
    checkpoint.file("config.json")
    checkpoint.file(*_PROCESSOR_FILES)


def _digest(folder: Path) -> str:
    """Hash the files that decide a picture's vector, again only if their size or time changes."""
    patterns = (*_SETTINGS_FILES, "model*.safetensors")
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    stamps = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in paths]

    def write(target: Path) -> None:
        digest = hashlib.sha256()
        for path in paths:
            with reading(path), path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        (target / "digest").write_text(digest.hexdigest()[:40])

    key = hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]
    return (cached(f"folders/{key}", write) / "digest").read_text()
