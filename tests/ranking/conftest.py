import itertools
from contextlib import ExitStack

import pytest

from rarefind import Collection
from tests.ranking.world import World, ids


@pytest.fixture
def collect(tmp_path):
    """Makes a collection of some vectors, in which each id is its row."""
    numbers = itertools.count()
    with ExitStack() as stack:

        def make(vectors):
            photos = Collection(tmp_path / f"{next(numbers)}.rarefind", "external")
            photos.add_vectors(ids(range(len(vectors))), vectors)
            return stack.enter_context(photos)

        yield make


@pytest.fixture
def world():
    return World()


@pytest.fixture
def filled(collect, world):
    return collect(world.vectors)
