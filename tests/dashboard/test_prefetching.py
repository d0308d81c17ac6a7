import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from posterior_pole.dashboard.web.background import Prefetcher


def test_what_is_asked_for_goes_ahead_of_what_is_expected_and_is_worked_out_once():
    done, started, go_on = [], threading.Event(), threading.Event()

    def work(key):
        started.set()
        go_on.wait()
        done.append(key)
        return key.upper()

    prefetcher = Prefetcher(work, kept=10, pool=ThreadPoolExecutor(1))
    prefetcher.expect("axy")
    started.wait()
    prefetcher.expect("abcd")
    asked = prefetcher.get("d")
    go_on.set()
    assert [asked.result(), *(prefetcher.get(key).result() for key in "bca")] == list("DBCA")
    assert done == list("adbc")


def test_errors_and_forgotten_answers_are_worked_out_again():
    answers = iter([0, 1, 2])
    prefetcher = Prefetcher(lambda _: 1 / next(answers), kept=10, pool=ThreadPoolExecutor(1))
    with pytest.raises(ZeroDivisionError):
        prefetcher.get("a").result()
    assert [prefetcher.get("a").result() for _ in range(2)] == [1, 1]
    prefetcher.forget()
    assert prefetcher.get("a").result() == 0.5
