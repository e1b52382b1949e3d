"""A SigLIP or DINOv2 picture tower on the processor, through ONNX Runtime."""

import platform
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from rarefind.encoders.base import Floats, Pixels
from rarefind.encoders.cache import cached
from rarefind.encoders.checkpoint import Checkpoint
from rarefind.encoders.families import Shape, picture_tower
from rarefind.encoders.session import Session
from rarefind.encoders.spot_check import PictureTower, SpotChecked


def float32_tower(checkpoint: Checkpoint, shape: Shape) -> PictureTower:
    return partial(_encode, Session(_graph(checkpoint, shape, "float32"), packed=True))


def int8_tower(checkpoint: Checkpoint, shape: Shape) -> PictureTower:
    return partial(_encode, Session(_graph(checkpoint, shape, "int8"), packed=True))


def fastest_tower(checkpoint: Checkpoint, shape: Shape) -> PictureTower:
    """Return the spot-checked int8 tower, or the float32 one where that is faster."""
    int8 = int8_tower(checkpoint, shape)
    # Seldom run, so left on its mapped file: it opens at once and takes no memory of its own.
    float32 = partial(_encode, Session(_graph(checkpoint, shape, "float32"), packed=False))

    def race(folder: Path) -> None:
        # Windows' clock ticks every 16 ms, so a tie there says little against int8.
        if _seconds(int8, shape.side) <= _seconds(float32, shape.side):
            (folder / "int8").touch()

    # The verdict is kept, so that a close race cannot give other vectors on another day.
    verdict = cached(f"{checkpoint.revision}/faster-on-{_processor()}", race)
    if (verdict / "int8").exists():
        return SpotChecked(int8, float32)
    return float32_tower(checkpoint, shape)


def _graph(checkpoint: Checkpoint, shape: Shape, precision: str) -> Path:
    def build(folder: Path) -> None:
        from rarefind.encoders.quantisation import QuantisedTransformer
        from rarefind.encoders.transformer import Transformer

        layout = QuantisedTransformer if precision == "int8" else Transformer
        layout(picture_tower(checkpoint, shape)).save(folder)

    return cached(f"{checkpoint.revision}/{precision}", build)


def _encode(session: Session, pixels: Pixels) -> Floats:
    return np.stack([session.run(picture) for picture in pixels])


def _seconds(tower: PictureTower, side: int) -> float:
    """Time one picture by this thread's own clock, which other programs' load barely moves."""
    blank = np.zeros((1, side, side, 3), np.uint8)
    return min(timeit.repeat(lambda: tower(blank), timer=time.thread_time, repeat=2, number=1))


def _processor() -> str:
    """Name this kind of processor, since unlike machines may share a home folder."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return "-".join([platform.machine(), *extensions[-1:]])
