import contextlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from surprise_cli.io.reader import Reader
from surprise_cli.space.cache import SpaceCache

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "surprise_cli"]
TIMEOUT = 900


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **options)


def dataset(ratings, **others):
    read = Reader().dataset(ratings, **others)
    return read.over(read.catalogue)


def spaces(ratings, memory=2 * 10**9, **others):
    return SpaceCache(dataset(ratings, **others), memory=memory)


def table(rows, columns="user_id item_id"):
    return pd.DataFrame(rows, columns=columns.split())


def long_form(lists):
    """From a dict of users' lists."""
    rows = [(user, item, rank) for user, items in lists.items() for rank, item in enumerate(items, 1)]
    return table(rows, "user_id item_id rank")


def contents(folder):
    """Every result but the manifest, which holds times."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "manifest.json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@contextlib.contextmanager
def serving(handler):
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def in_browser(page):
    """The page as Chromium has it once loaded. Any message on its console is a failure."""
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update "
        "--disable-sync --allow-file-access-from-files --enable-logging=stderr --dump-dom"
    )
    command = [browser, *flags.split(), f"--user-data-dir={Path.cwd() / 'profile'}"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    opened = run([*command, page.resolve().as_uri()], check=True)
    assert "CONSOLE" not in opened.stderr
    return opened.stdout
