import multiprocessing
import os

import pytest

from rulebook.threads import in_parallel


def squares(n):
    return in_parallel(lambda i: i * i, range(n), 3)


def test_a_job_may_have_jobs_of_its_own():
    assert in_parallel(squares, range(20), 4) == [[i * i for i in range(n)] for n in range(20)]


def test_the_error_of_the_first_job_that_fails_is_raised():
    with pytest.raises(IndexError, match=r"^3$"):
        in_parallel(lambda i: i if i < 3 else fail(i), range(50), 4)


def fail(number):
    raise IndexError(number)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_has_threads_of_its_own():
    squares(9)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares, [4]).get(60) == [0, 1, 4, 9]
