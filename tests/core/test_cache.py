import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from surprise_cli import ConfigError
from surprise_cli.core.cache import Cache
from surprise_cli.core.hashing import checksum

SIZE = 10_000


def use(cache, label, kind="distances", size=SIZE):
    """Whether the entry had to be built."""
    built = []

    def build():
        built.append(label)
        return {"matrix": np.ones(size, np.uint8)}

    # The clock of a file system is too coarse to order uses that come this fast.
    for entry in cache.entries():
        os.utime(entry, (entry.stat().st_mtime - 10,) * 2)
    assert cache.arrays(kind, label, label, build, lasting=kind == "wikipedia")["matrix"].sum() == size
    return bool(built)


def kept(cache):
    return sorted(entry.name.split("-")[0] for entry in cache.entries())


def test_the_least_recently_used_make_room():
    cache = Cache(Path("data"), limit=int(3.5 * SIZE))
    assert [use(cache, label) for label in "abcad"] == [True, True, True, False, True]
    assert kept(cache) == ["a", "c", "d"]
    assert use(cache, "e", "vectors", 2 * SIZE) and kept(cache) == ["d", "e"]
    assert sum(file.stat().st_size for file in Path("data").rglob("*") if file.is_file()) <= cache.limit


def test_what_can_never_fit_is_not_kept_and_evicts_nothing():
    cache = Cache(Path("data"), limit=2 * SIZE)
    use(cache, "a")
    assert use(cache, "huge", size=3 * SIZE) and kept(cache) == ["a"]


def test_counts_other_files_and_entries_being_written_are_spared():
    cache = Cache(Path("data"), limit=int(2.5 * SIZE))
    use(cache, "count", "wikipedia")
    use(cache, "busy")
    use(cache, "idle")
    Path("data/cache/distances/notes.txt").write_text("mine")
    busy = next(entry for entry in cache.entries() if entry.name.startswith("busy"))
    with FileLock(cache.folder / ".locks" / busy.name):
        use(cache, "new")
    assert kept(cache) == ["busy", "count", "new"] and Path("data/cache/distances/notes.txt").exists()


def test_the_limit_comes_from_the_environment_and_goes_to_workers(monkeypatch):
    monkeypatch.setenv("SURPRISE_CACHE_LIMIT", "1.5GB")
    sent = pickle.dumps(Cache(Path("data")))
    for wrong in ("lots", "10"):
        monkeypatch.setenv("SURPRISE_CACHE_LIMIT", wrong)
        with pytest.raises(ConfigError, match="such as 10GB"):
            Cache(Path("data"))
    assert pickle.loads(sent).limit == 1_500_000_000


def test_the_commands_list_and_clear(cli):
    cache = Cache(Path("data"))
    for label, kind in (("older", "vectors"), ("newer", "distances"), ("count", "wikipedia")):
        use(cache, label, kind)
    said = cli("cache", "list").stdout
    assert said.index("vectors/older") < said.index("distances/newer") < said.index("in 3 entries")
    cli("cache", "clear", "vectors")
    assert kept(cache) == ["count", "newer"]
    cli("cache", "clear")
    assert kept(cache) == ["count"]


@pytest.mark.parametrize("source", ["served", "served/*/*.csv"])
def test_the_checksum_of_parts_covers_their_folders(source):
    Path("served/dt=1").mkdir(parents=True)
    Path("served/dt=1/part.csv").write_text("1,2\n")
    before = checksum(Path(source))
    Path("served/dt=1").rename("served/dt=2")
    assert checksum(Path(source)) != before
