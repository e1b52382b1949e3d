from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from rarefind import Collection

# Name, colour and time taken. The first three are one burst.
SURVEY = [
    ("north/IMG_1.jpg", "red", "2024:05:01 06:00:00"),
    ("north/IMG_2.jpg", "red", "2024:05:01 06:00:02"),
    ("north/IMG_3.jpg", "red", "2024:05:01 06:00:04"),
    ("south/IMG_1.jpg", "red", "2024:06:01 12:00:00"),
    ("south/=héron.jpg", "blue", "2024:06:02 12:00:00"),
    *((f"other/{n:03}.jpg", "green", f"2023:01:{n + 1:02} 00:00:00") for n in range(8)),
]


@pytest.fixture
def survey(tmp_path):
    folder, random = tmp_path / "survey", np.random.default_rng(0)
    scene = np.random.default_rng(1).integers(0, 256, (6, 8, 3))
    for name, color, time in SURVEY:
        cells = random.integers(0, 256, (6, 8, 3))
        if name.startswith("north"):  # A burst shows one scene.
            cells = (7 * scene + cells) // 8
        noise = Image.fromarray(cells.astype(np.uint8)).resize((80, 60))
        exif = Image.Exif()
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = time
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.blend(Image.new("RGB", (80, 60), color), noise, 0.2).save(folder / name, exif=exif)
    return folder


@pytest.fixture
def new_collection(tmp_path, survey):
    def make(name):
        collection = Collection(tmp_path / name, "classic")
        collection.index(survey)
        return collection

    return make


@pytest.fixture
def photos(new_collection):
    with new_collection("photos.rarefind") as collection:
        yield collection


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return write


@pytest.fixture
def marks_of(survey):
    """Every concept's marks, by each picture's path in the survey."""

    def marks_of(photos):
        paths = {image.id: Path(image.paths[0]).as_posix() for image in photos.describe(photos.ids)}
        names = {image: path[len(str(survey)) + 1 :] for image, path in paths.items()}
        return {
            info.name: {names[i]: mark for i, mark in photos.concept(info.name).marks.items()}
            for info in photos.concepts()
        }

    return marks_of
