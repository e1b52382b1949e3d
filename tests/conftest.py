import os
import signal
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from tests.pictures import save_picture
from tests.systems import WINE

# Tests run side by side in worker processes, where BLAS threads would only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# No S3 client is to ask a cloud machine's metadata service for keys.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A job in a shell's background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if WINE:
    from pillow_heif import as_plugin

    # Tests write HEIF with x265, whose pool of threads needs NUMA calls that Wine lacks.
    as_plugin.CtxEncode = partial(as_plugin.CtxEncode, enc_params={"x265:pools": "none"})


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and reference vectors; see docs/development.md."""
    if "RAREFIND_DATA" not in os.environ:
        pytest.skip("set RAREFIND_DATA to run the tests on real photos")
    return Path(os.environ["RAREFIND_DATA"]).resolve()


@pytest.fixture
def encoder_name():
    """The classic encoder needs no download."""
    return "classic"


@pytest.fixture
def photos(tmp_path, encoder_name):
    """An empty collection."""
    from rarefind import Collection

    with Collection(tmp_path / "photos.rarefind", encoder_name) as collection:
        yield collection


@pytest.fixture
def folder(tmp_path):
    """Six different pictures, three of them in a subfolder."""
    root = tmp_path.resolve() / "pictures"
    for seed in range(6):
        save_picture(root / ("inner" if seed >= 3 else "") / f"{seed}.jpg", seed)
    return root


@pytest.fixture
def encoded(monkeypatch):
    """A list that gains the size of each picture that the classic encoder is given."""
    from rarefind.encoders.classic import ClassicEncoder

    sizes, encode = [], ClassicEncoder.encode

    def counting(self, pictures):
        sizes.extend(picture.size for picture in pictures)
        return encode(self, pictures)

    monkeypatch.setattr(ClassicEncoder, "encode", counting)
    return sizes
