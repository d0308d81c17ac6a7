import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.requests import Request

from posterior_pole.dashboard.web import review_routes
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


def test_outlines_that_no_tab_awaits_any_more_are_not_looked_for(monkeypatch):
    done, go_on = [], threading.Event()

    def work(case_id):
        go_on.wait(10)
        done.append(case_id)
        return {"case": case_id}

    prefetcher = Prefetcher(work, kept=10, pool=ThreadPoolExecutor(1))
    monkeypatch.setattr(review_routes, "outlines", prefetcher.get)
    monkeypatch.setattr(review_routes, "_unmasked_case", bool)

    def ask(case_id, leaves):
        async def receive():
            await asyncio.sleep(0.05 if leaves else 60)
            return {"type": "http.disconnect"}

        scope = {"type": "http", "path_params": {"case": case_id}}
        return asyncio.create_task(review_routes.case_outlines(Request(scope, receive)))

    async def three_tabs():
        prefetcher.get(1)
        staying = ask(3, leaves=False)
        await asyncio.gather(ask(2, leaves=True), ask(3, leaves=True))
        await asyncio.sleep(0)  # A cancellation reaches the pool at the loop's next turn.
        go_on.set()
        return (await staying).body

    with ThreadPoolExecutor() as thread:  # After a browser test, Playwright's loop runs on this one.
        assert thread.submit(asyncio.run, three_tabs()).result() == b'{"case":3}'
    assert done == [1, 3]
