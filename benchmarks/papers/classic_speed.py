"""Time `Collection.index` with the classic encoder beside a scikit-image and PyWavelets loop.

    python -m benchmarks.papers.classic_speed [DATA] [--small 1000] [--camera 48]

The loop makes the same 702 values at the same picture size, and stores nothing. It is also timed
with the two speed-ups that need no new code: reduced JPEG decoding, and a thread for each core.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pywt
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import color, filters

from benchmarks.index_speed import camera_photo, small_jpeg
from benchmarks.papers import data
from rarefind import Collection
from rarefind.common.threads import usable_cores
from rarefind.encoders.classic import SHORT_SIDE, working_size

PARENTS = ["", *"ahv", *(first + second for first in "ahv" for second in "ahv")]
BANDS = [parent + band for parent in ["", "a", "aa", *PARENTS] for band in "ahvd"]


def shares(bins: np.ndarray, n_bins: int) -> np.ndarray:
    return np.bincount(bins.astype(int).ravel(), minlength=n_bins) / bins.size


def plain_descriptors(path: Path, draft: bool = False) -> np.ndarray:
    with Image.open(path) as image:
        if draft:
            image.draft("RGB", (SHORT_SIDE, SHORT_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGB")
    small = upright.resize(working_size(*upright.size), Image.Resampling.BILINEAR)
    rgb, luma = np.asarray(small), np.asarray(small.convert("L"), dtype=float)

    lab = color.rgb2lab(rgb)
    a, b = (np.digitize(lab[..., axis].round(), [-20, 0, 20]) for axis in (1, 2))
    lab_bins = np.digitize(lab[..., 0], [25, 50, 75]) * 16 + a * 4 + b
    hsv_bins = np.minimum(color.rgb2hsv(rgb) * [16, 4, 4], [15, 3, 3]).astype(int) @ [16, 4, 1]

    packets = pywt.WaveletPacket2D(luma / 255, "haar")
    magnitudes = [np.abs(packets[band].data) for band in BANDS]
    texture = np.ravel([(each.mean(), each.std()) for each in magnitudes])

    excitation = np.arctan2(9 * (ndimage.uniform_filter(luma, 3) - luma), luma)
    orientation = np.rint(np.arctan2(*np.gradient(luma)) / (np.pi / 4)) % 8
    weber_bins = orientation * 30 + np.minimum((excitation / np.pi + 0.5) * 30 + 1e-9, 29)

    down, across = filters.sobel_h(luma), filters.sobel_v(luma)
    strength = np.hypot(down, across)
    direction = np.rint(np.arctan2(down, across) / (np.pi / 12)) % 12
    edge_bins = np.where(strength >= 24, direction, np.where(strength >= 8, 12, 13))

    histograms = [shares(hsv_bins, 256), shares(weber_bins, 240), shares(edge_bins, 14)]
    return np.concatenate([shares(lab_bins, 64), texture, *histograms])


def race(folder: Path) -> list[str]:
    paths = sorted(folder.iterdir())
    started = time.perf_counter()
    with Collection(folder.with_suffix(".rarefind"), encoder="classic") as collection:
        if collection.index(folder).added != len(paths):
            raise SystemExit(f"Not all {len(paths)} pictures were indexed.")
        ours = time.perf_counter() - started
        vectors = collection.vectors([str(path) for path in paths])

    started = time.perf_counter()
    expected = np.array([plain_descriptors(path) for path in paths])
    plain = time.perf_counter() - started

    started = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(partial(plain_descriptors, draft=True), paths))
    tuned = time.perf_counter() - started

    agreement = np.corrcoef(
        (vectors - vectors.mean(0)).ravel(), (expected - expected.mean(0)).ravel()
    )
    peers = [f"{len(paths) / each:.0f} ({each / ours:.1f}x)" for each in (plain, tuned)]
    return [f"{len(paths) / ours:.0f}", *peers, f"{agreement[0, 1]:.4f}"]


def main() -> None:
    parser = data.argument_parser(__doc__)
    parser.add_argument("--small", type=int, default=1000)
    parser.add_argument("--camera", type=int, default=48)
    options = parser.parse_args()
    rows = []
    for kind, write, count in [
        ("small JPEGs", small_jpeg(options.data), options.small),
        ("camera photos", camera_photo(options.data), options.camera),
    ]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "pictures")
            folder.mkdir()
            for number in range(count):
                write(number, folder / f"{number}.jpg")
            rows.append([f"{count} {kind}", *race(folder)])
    header = ["pictures a second", "rarefind", "plain loop", "with both speed-ups", "correlation"]
    print(data.markdown_table(header, rows))


if __name__ == "__main__":
    main()
