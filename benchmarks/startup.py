"""What the first `score` after an install pays for compiling, and what a restored cache saves."""

import compileall
import shutil
from pathlib import Path

import surprise_cli
from benchmarks import generated
from benchmarks.harness import show


def _install(bench):
    """A copy of the package whose files all have new times."""
    package = bench.folder / "site" / "surprise_cli"
    shutil.rmtree(package, ignore_errors=True)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(surprise_cli.__file__).parent, package, ignore=ignore, copy_function=shutil.copyfile)
    compileall.compile_dir(package, quiet=1)  # As pip does.
    return str(package.parent)


def run(bench):
    ratings = bench.saved("ratings.csv", bench.ratings)
    lists = generated.lists(bench.ratings.user_id.unique()[:200], bench.ratings.item_id.unique(), 10)
    score = "score", "--ratings", ratings, "--lists", bench.saved("lists.csv", lists), "--out", "scores.csv"
    kernels = str(bench.folder / "first-kernels")

    first, _ = bench.cold(*score, PYTHONPATH=_install(bench), NUMBA_CACHE_DIR=kernels)
    restored, _ = bench.cold(*score, PYTHONPATH=_install(bench), NUMBA_CACHE_DIR=kernels)
    show("score, first after an install", first, note=f"{first - restored:.1f} s of compiling")
    show("score, after a reinstall, with the kernels restored", restored)
