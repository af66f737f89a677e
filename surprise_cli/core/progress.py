"""One line of progress on a terminal, however many loops and threads are at work."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

_DELAY = 1.0  # Seconds before a loop is shown.
_INTERVAL = 0.2


@dataclass(eq=False)
class _Loop:
    label: str
    total: int | None
    is_clock: bool = False  # It counts nothing, and is shown only while no other is.
    done: int = 0
    start: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    @property
    def brief(self) -> str:
        return f"{self.label} {self.done}/{self.total or '?'}"


class _StatusLine:
    """The oldest loop has the bar, and the newest is named after it. A thread redraws, so the clock never stalls."""

    def __init__(self) -> None:
        self._loops: list[_Loop] = []
        self._lock = threading.Lock()
        self._is_ticking = False
        self._drawn = 0

    @contextmanager
    def showing(self, loop: _Loop) -> Iterator[_Loop]:
        with self._lock:
            self._loops.append(loop)
            if not self._is_ticking:
                self._is_ticking = True
                threading.Thread(target=self._tick, daemon=True).start()
        try:
            yield loop
        finally:
            with self._lock:
                self._loops.remove(loop)
                others_show = any(other.elapsed >= _DELAY and not other.is_clock for other in self._loops)
                if loop.elapsed >= _DELAY and not others_show:
                    self._draw("")

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Keep the line off the screen while something else is printed."""
        with self._lock:
            self._draw("")
            yield

    def _tick(self) -> None:
        while True:
            time.sleep(_INTERVAL)
            with self._lock:
                if not self._loops:
                    self._is_ticking = False
                    return
                self._draw(self._text())

    def _text(self) -> str:
        from tqdm import tqdm  # Late, as it would slow `--help`.

        due = [loop for loop in self._loops if loop.elapsed >= _DELAY]
        shown = [loop for loop in due if not loop.is_clock]
        if not shown:
            return f"{due[0].label} [{tqdm.format_interval(due[0].elapsed)}]" if due else ""
        outer = shown[0]
        inner = shown[-1].brief if len(shown) > 1 else None
        layout = "{desc}: |{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]{postfix}"
        is_plain = not (sys.stderr.encoding or "").lower().startswith("utf")
        return tqdm.format_meter(
            outer.done,
            outer.total,
            outer.elapsed,
            _columns() - 1,
            outer.label,
            is_plain,
            bar_format=layout,
            postfix=inner,
        )

    def _draw(self, text: str) -> None:
        if text or self._drawn:
            sys.stderr.write(f"\r{text.ljust(self._drawn)}\r")
            sys.stderr.flush()
            self._drawn = len(text)


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError, ValueError:
        return 80


_line = _StatusLine()
cleared = _line.cleared


def _on_terminal() -> bool:
    return bool(sys.stderr) and sys.stderr.isatty()


def clock(label: str) -> AbstractContextManager[object]:
    """On a terminal, show the time pass through steps that are no loop, such as compiling or inverting a matrix."""
    return _line.showing(_Loop(label, None, is_clock=True)) if _on_terminal() else nullcontext()


def progress[T](items: Iterable[T], label: str | None, total: int | None = None) -> Iterable[T]:
    """The same items, with a bar on stderr once they have taken a second, and only on a terminal."""
    if not (label and _on_terminal()):
        return items
    if total is None and isinstance(items, Sized):
        total = len(items)
    return _counted(items, label, total)


def _counted[T](items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    with _line.showing(_Loop(label, total)) as loop:
        for item in items:
            yield item
            loop.done += 1
