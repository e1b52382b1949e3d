import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_limits

from rarefind.common import threads
from rarefind.common.threads import in_parallel, one_blas_thread


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_nested_work_keeps_its_order(count):
    def row(first):
        return in_parallel(lambda second: (first, second), range(count))

    assert in_parallel(row, range(count)) == [[(a, b) for b in range(count)] for a in range(count)]


@pytest.mark.parametrize("place", range(3))
def test_an_error_in_any_thread_is_raised(place):
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda number: 1 / (number - place), range(3))


def test_a_thread_can_go_on_after_the_main_one():
    script = """
import threading
from rarefind.common.threads import in_parallel
def work():
    threading.main_thread().join()
    print(in_parallel(abs, [-1, -2, -3]))
threading.Thread(target=work).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2, 3]\n"


def test_blas_gets_its_threads_back_whichever_thread_leaves_last():
    if not (libraries := threads._spinning_libraries()):
        pytest.skip("this BLAS has no threads of its own")
    entered, may_leave = threading.Event(), threading.Event()

    def counts():
        return {each["num_threads"] for each in libraries.info()}

    @one_blas_thread()
    def hold():
        entered.set()
        may_leave.wait()

    with threadpool_limits(2, "blas"):
        if (before := counts()) == {1}:
            pytest.skip("a server of an earlier test has taken control of BLAS")
        with one_blas_thread():
            (other := threading.Thread(target=hold)).start()
            entered.wait()
            meanwhile = counts()
        may_leave.set()
        other.join()
        assert (meanwhile, counts()) == ({1}, before)
