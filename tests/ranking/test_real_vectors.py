"""A small part of the feedback benchmark, on SigLIP 2 vectors of real photos."""

from functools import partial

import numpy as np
import pytest

from benchmarks.feedback.data import load
from benchmarks.feedback.methods import PEERS, Rarefind
from benchmarks.feedback.user import User


@pytest.mark.parametrize("name", ["corel5k", "grocery"])
def test_twenty_marks_beat_every_peer_and_the_unmarked_query(data, name):
    labelled = load(data, name)
    starts = [(c, start) for c in range(1, 80, 8) for start in ("text", "example")]

    def precision(method, marks):
        precisions = []
        for user in (User(labelled, *start) for start in starts):
            search = method(user.start)
            user.finish(search, marks)
            precisions.append(user.precision(search.scores()))
        return np.mean(precisions)

    with labelled.collection() as photos:
        unmarked, ours = (precision(partial(Rarefind, photos), marks) for marks in (0, 20))
    vectors = labelled.prepared()
    assert ours > max(unmarked, *(precision(partial(peer, vectors), 20) for peer in PEERS.values()))
