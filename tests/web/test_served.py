from types import SimpleNamespace

import numpy as np

from rarefind import Collection
from rarefind.results.searcher import Searcher
from rarefind.web import served


def test_new_images_wait_for_the_rest_that_the_last_ones_earned(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def slow_preparation(searcher, always=False):
        clock.now += 0.1 * always

    monkeypatch.setattr(served, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with Collection(tmp_path, "external") as writer, served.ServedCollection(tmp_path) as reader:
        monkeypatch.setattr(Searcher, "prepare", slow_preparation)

        def count_after_adding(image):
            writer.add_vectors([image], np.ones((1, 4)))
            reader.refresh()
            return len(reader)

        assert [count_after_adding("a"), count_after_adding("b")] == [1, 1]
        clock.now += 2.1
        assert [count_after_adding("c"), count_after_adding("d")] == [3, 3]
        reader.catch_up()
        assert len(reader) == 4
