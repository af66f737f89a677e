import threading

import pytest

from surprise_cli.core.threads import in_background, thread_count


def test_a_background_job_holds_a_core_until_it_gives_its_value(monkeypatch):
    monkeypatch.setenv("SURPRISE_THREADS", "8")
    before = thread_count()
    go = threading.Event()
    future = in_background(lambda: go.wait(60) and "made")
    assert thread_count() == before - 1
    go.set()
    assert future.result(60) == "made"
    assert thread_count() == before


def test_a_background_error_reaches_whoever_waits():
    with pytest.raises(ZeroDivisionError):
        in_background(lambda: 1 / 0).result(60)
