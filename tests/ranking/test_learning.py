"""Learning from the log."""

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import NotFoundError
from tests.ranking.world import ids, rows

LOGGED = range(12)


def write_log(world, photos):
    for concept in LOGGED:
        for which in 0, 1:
            world.answer(photos.search(like=world.example(concept, which)), concept, 3)


def first_queries(world, photos, concepts):
    searches = [(photos.search(like=world.example(c, -n)), c) for c in concepts for n in (1, 2, 3)]
    return np.mean([world.precision(*search) for search in searches])


def test_learning_helps_lasts_and_rolls_back(world, filled):
    write_log(world, filled)
    scores = filled.search(like="0").scores()
    logged, others = (
        first_queries(world, filled, LOGGED),
        first_queries(world, filled, range(12, 30)),
    )

    report = filled.learn()
    assert (report.changed, report.searches, report.marks) == (True, 24, 720)
    assert report.gain > 0.05
    with Collection(filled.path) as reopened:
        assert first_queries(world, reopened, LOGGED) > 1.15 * logged
        assert first_queries(world, reopened, range(12, 30)) > 0.99 * others

    again = filled.learn()
    assert (again.changed, filled.learned_models) == (False, 1)
    assert "already" in again.reason

    filled.rollback()
    assert np.array_equal(filled.search(like="0").scores(), scores)
    with pytest.raises(NotFoundError, match="nothing to roll back"):
        filled.rollback()


def test_images_added_later_benefit(world, filled):
    write_log(world, filled)
    filled.learn()
    labels = np.repeat(LOGGED, 40)
    filled.add_vectors(ids(range(1500, 1500 + len(labels))), world.pictures(labels))

    def precision():
        searches = [
            filled.search(like=str(1500 + 40 * c), without=ids(range(1500))) for c in LOGGED
        ]
        return np.mean([labels[rows(s.top(40)) - 1500] == c for c, s in enumerate(searches)])

    learned = precision()
    filled.rollback()
    assert learned > 1.1 * precision()


def test_a_deleted_search_is_not_learned_from(world, filled):
    world.answer(filled.search(like="0"), world.labels[0], 1).delete()
    assert filled.learn().marks == 0


@pytest.mark.parametrize(
    ("searches", "suggested", "reason"),
    [(0, True, "empty"), (1, True, "needs 6"), (30, True, "random"), (30, False, "random")],
)
def test_a_useless_log_changes_nothing_and_says_why(filled, searches, suggested, reason):
    random, scores = np.random.default_rng(0), filled.search(like="0").scores()
    for row in range(searches):
        search = filled.search(like=str(row))
        asked = random.permutation(rows(search.suggest(30)) if suggested else 1500)[:30]
        search.mark(yes=ids(asked[:12]), no=ids(asked[12:]))
    report = filled.learn()
    assert not report.changed
    assert reason in report.reason
    assert np.array_equal(filled.search(like="0").scores(), scores)
