"""The shipped studies, as whole processes."""

import sys
from pathlib import Path

from benchmarks.harness import show


def run(bench):
    show("--help", bench.cli("--help")[0])
    kernels = {"NUMBA_CACHE_DIR": str(bench.folder / "kernels")}
    show("demo, compiling", bench.cold("run", "demo", **kernels)[0])
    show("demo, empty cache", bench.cold("run", "demo", **kernels)[0])
    data, everyone = bench.movielens, ("run", "thesis", "--set", "users=all")
    bench.cold("run", "thesis", "--set", "users=20", "--set", "model=[C, V]")  # Compiles.
    seconds, memory = bench.cold("run", "thesis")
    show("thesis, 362 users, empty cache", seconds, note=memory)
    seconds, memory = bench.cold(*everyone)
    script = Path(__file__).parent / "peers" / "plain_numpy.py"
    files = data / "ratings.dat", data / "movie_descriptions.dat"
    baseline = ("NumPy", bench.process(sys.executable, script, *files, "--users", 6040, "--out", "baseline")[0])
    show("thesis, all users, empty cache", seconds, baseline, memory)
    show("thesis, nothing changed", bench.cli(*everyone)[0])
    bench.cli("run", "experiment1")
    for name in ("experiment2", "experiment4"):
        show(f"{name}, matrices cached", bench.cli("run", name)[0])
