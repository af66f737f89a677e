"""With a copy of the package, as an install would leave it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMMAND, ROOT

pytestmark = pytest.mark.slow

CALL = """
import numpy as np
from surprise_cli.metrics.limits import primitives
primitives.smallest(np.ones(3, np.float32), 2)
print("reused" if primitives._insert_smallest.stats.cache_hits else "compiled")
"""


def install():
    """Every file is new, and so is its time."""
    package = Path("site", "surprise_cli").resolve()
    shutil.rmtree(package, ignore_errors=True)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "surprise_cli", package, ignore=ignore, copy_function=shutil.copyfile)
    return package


def run(*command, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"PYTHONPATH": str(Path("site").resolve()), **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_score_works_where_no_folder_for_kernels_can_be_written(cli, files):
    # A file where each folder would be stops even root, whom permissions do not.
    for module in list(install().rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    home = Path("home").resolve()
    home.touch()
    score = "score", "--ratings", "ratings.csv", "--lists", "lists.csv", "--out"
    run(*COMMAND, *score, "there.csv", "--data-dir", "home/data", HOME=str(home), XDG_CACHE_HOME=str(home))
    cli(*score, "here.csv")
    pd.testing.assert_frame_equal(pd.read_csv("there.csv"), pd.read_csv("here.csv"))
    assert not list(Path().rglob("*.nbi"))


def test_compiled_kernels_outlive_a_reinstall_but_not_a_change_to_a_helper():
    def outcome():
        return run(sys.executable, "-c", CALL, NUMBA_CACHE_DIR="kernels")

    install()
    assert outcome() == "compiled"
    package = install()
    assert outcome() == "reused"
    with (package / "core" / "seeds.py").open("a") as helpers:
        helpers.write("# Changed.\n")
    assert outcome() == "compiled"
