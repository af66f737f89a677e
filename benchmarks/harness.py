"""Timing, and the data that the topics share."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

from benchmarks import generated
from surprise_cli.data.preparation import prepare
from surprise_cli.experiment.loading import load_config
from surprise_cli.io.reader import Reader
from surprise_cli.space.cache import SpaceCache

# A child starts with its parent's peak memory, so a small launcher stands between them.
_LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def best_time(work, repeats=3):
    """The least of several runs, so the first may compile."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(what, seconds, peer=None, note=""):
    """`peer` is a name and its seconds."""
    ratio = f"{peer[0]} {peer[1]:.3g} s: {peer[1] / seconds:.1f}x" if peer else ""
    print(f"{what:62}{seconds:9.3f} s  {'; '.join(filter(None, [ratio, note]))}", flush=True)


class Bench:
    def __init__(self, folder, origin):
        self.folder, self.origin = folder, origin

    def process(self, *command, **environment):
        """Seconds, and a note of the peak memory."""
        launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=self.folder, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            sys.exit(done.stderr)
        seconds, peak = done.stdout.split()
        return float(seconds), f"{int(peak) * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB"

    def cli(self, *arguments, **environment):
        return self.process(sys.executable, "-m", "surprise_cli", *arguments, **environment)

    def cold(self, *arguments, **environment):
        """From an empty cache and no results."""
        for name in ("data/cache", "results"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.cli(*arguments, **environment)

    def peer(self, python, script, *arguments):
        """What a peer's script prints, under a Python that has the peer; None if there is none."""
        if not python:
            print(f"({script} is left out: no Python has its library)")
            return None
        command = [python, Path(__file__).parent / "peers" / script, *arguments]
        return json.loads(subprocess.check_output(list(map(str, command)), text=True).splitlines()[-1])

    @cached_property
    def rectools(self):
        """A Python that has RecTools, which installs on none past 3.13; None if this machine has no such version."""
        uv = [sys.executable, "-m", "uv", "--quiet"]
        venv = self.folder / "rectools"
        older = ["--no-python-downloads", "--no-project", "--python", ">=3.11,<3.14"]
        if subprocess.run([*uv, "venv", *older, venv], cwd=self.folder, capture_output=True).returncode:
            return None
        pins = Path(__file__).parent / "peers" / "rectools.txt"
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", venv, "-r", pins], check=True)
        return venv / "bin" / "python"

    @cached_property
    def movielens(self):
        """The folder of MovieLens-1M, or of generated data of its shape."""
        folder = self.folder / "data" / "ml-1m"
        if self.origin:
            self.cli("fetch", "thesis", "--from", self.origin)
        else:
            generated.write_like_movielens(folder)
        return folder

    @cached_property
    def spaces(self):
        sources = {"ratings": self.movielens / "ratings.dat", "descriptions": self.movielens / "movie_descriptions.dat"}
        read = Reader().dataset(**sources)
        return SpaceCache(prepare(read, load_config("thesis").needs()).dataset)

    @cached_property
    def ratings(self):
        ratings = self.spaces.dataset.ratings
        return generated.frame(
            ratings.users.column(ratings.known.owners),
            ratings.items.column(ratings.known.values),
            rating=ratings.values,
        )

    def saved(self, name, frame):
        generated.write_table(frame, self.folder / name)
        return self.folder / name
