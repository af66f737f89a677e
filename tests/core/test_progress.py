import io
import sys
import threading

import pytest

from surprise_cli.core import progress as module
from surprise_cli.core.progress import cleared, clock, progress
from surprise_cli.core.threads import parallel_map


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.written:
            super().write(text)
            self.written.notify_all()

    def comes_to_show(self, text):
        with self.written:
            return self.written.wait_for(lambda: text in self.getvalue(), 60)

    @property
    def line(self):
        """What is left on the screen, each carriage return having gone back to the start."""
        line = ""
        for part in self.getvalue().split("\r"):
            line = part + line[len(part) :]
        return line.strip()


@pytest.fixture
def attach(monkeypatch):
    """Called inside the test, since pytest puts its own stderr back after the fixtures."""
    monkeypatch.setattr(module, "_DELAY", 0)
    monkeypatch.setattr(module, "_INTERVAL", 0.001)

    def attached(stream):
        monkeypatch.setattr(sys, "stderr", stream)
        return stream

    return attached


def test_the_bar_moves_and_leaves_nothing_behind(attach):
    terminal = attach(Terminal())
    for done in progress(range(3), "work"):
        assert terminal.comes_to_show(f"| {done}/3 ")
    assert terminal.line == ""


def test_loops_within_loops_on_threads_share_one_line(attach):
    terminal = attach(Terminal())

    def task(_):
        return [terminal.comes_to_show("inner 0/1") for _ in progress([0], "inner")]

    assert parallel_map(task, range(4), "outer", workers=2) == [[True]] * 4
    assert "outer: " in terminal.getvalue()
    assert "\n" not in terminal.getvalue()
    assert max(map(len, terminal.getvalue().split("\r"))) < 80
    assert terminal.line == ""


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_finds_the_line_clear(attach, workers):
    terminal = attach(Terminal())
    with pytest.raises(ZeroDivisionError) as held:
        parallel_map(lambda _: terminal.comes_to_show("work") / 0, range(2), "work", workers)
    assert held.tb and terminal.line == ""


def test_a_clock_fills_the_gaps_between_loops_and_makes_way_for_other_output(attach):
    terminal = attach(Terminal())
    with clock("working"):
        assert terminal.comes_to_show("working [00:00]")
        for _ in progress([0], "a loop"):
            assert terminal.comes_to_show("a loop: ")
            assert "working" not in terminal.line
        with cleared():
            assert terminal.line == ""
    assert terminal.line == ""


def test_a_pipe_gets_no_bar(attach):
    attach(io.StringIO())
    items = range(3)
    assert progress(items, "work") is items
