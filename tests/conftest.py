import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and reference vectors; see docs/development.md."""
    if "RAREFIND_DATA" not in os.environ:
        pytest.skip("set RAREFIND_DATA to run the tests on real photos")
    return Path(os.environ["RAREFIND_DATA"]).resolve()
