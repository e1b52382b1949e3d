import pytest

from tests.cluster.servers import dask_cluster
from tests.pictures import save_picture


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback."""
    with dask_cluster(tmp_path_factory.mktemp("dask")) as running:
        running.add_workers(2)
        yield running


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    for seed in range(300):
        save_picture(root / str(seed % 3) / f"{seed}.jpg", seed)
    (root / "broken.jpg").write_text("not a picture")
    return root
