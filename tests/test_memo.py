import pickle

import numpy as np

from rarefind.common.memo import RowMemo


def test_only_rows_that_were_not_used_lately_are_computed():
    memo, computed = RowMemo(3), []

    def double(rows):
        computed.append(rows[:, 0].tolist())
        return 2 * rows

    for numbers in [1, 2, 1], [3, 1], [4], [1, 2], [5, 6, 7, 8], [4, 1, 2]:
        rows = np.array(numbers, np.float32)[:, None]
        result = memo.get(rows, double)
        assert np.array_equal(result, 2 * rows)
        result[:] = 0
    pickle.loads(pickle.dumps(memo)).get(rows, double)
    assert computed == [[1, 2], [3], [4], [2], [5, 6, 7, 8], [4, 1, 2]]
