from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole.inference.runtimes.threads import on_one_core, prefetch


@given(st.lists(st.integers()), st.integers(1, 4), st.integers(1, 6))
def test_work_comes_out_in_order_and_only_so_much_is_begun(items, threads, most):
    taken = []

    def source():
        for count, item in enumerate(items):
            assert count - len(taken) < most
            yield item

    for made in prefetch(str, source(), threads, most):
        taken.append(made)
    assert taken == list(map(str, items))


def test_a_fault_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(prefetch(lambda number: 1 / number, [1, 0, 2], 2, 2))


def test_keeping_to_one_core_affects_no_other_thread_and_ends():
    before = torch.get_num_threads()
    with on_one_core(), ThreadPoolExecutor(1) as other:
        assert torch.get_num_threads() == 1
        assert other.submit(torch.get_num_threads).result() == before
    assert torch.get_num_threads() == before
