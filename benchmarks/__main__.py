"""python -m benchmarks [--from ML-1M_FOLDER] [TOPIC...]"""

import argparse
import compileall
import importlib
import logging
import os
import platform
import tempfile
from pathlib import Path

import surprise_cli
from benchmarks.harness import Bench

TOPICS = [
    "study",
    "pipeline",
    "reranking",
    "serving",
    "rates",
    "zoo",
    "gates",
    "scoring",
    "limits",
    "distances",
    "neighbours",
    "kernels",
    "startup",
    "metrics",
    "curiosity",
    "drift",
    "scale",
    "memory",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", help=f"some of {', '.join(TOPICS)}")
parser.add_argument(
    "--from", dest="origin", type=Path, help="MovieLens-1M with Lima's descriptions; else generated data"
)
arguments = parser.parse_args()
compileall.compile_dir(surprise_cli.__path__[0], quiet=1)  # As pip has done for the peers.
logging.getLogger("surprise_cli").setLevel(logging.ERROR)
print(
    f"{os.cpu_count()} cores, Python {platform.python_version()}, "
    f"{'MovieLens-1M' if arguments.origin else 'generated data'}"
)
with tempfile.TemporaryDirectory() as folder:
    bench = Bench(Path(folder), arguments.origin and arguments.origin.resolve())
    for topic in arguments.topics or TOPICS:
        print(f"\n## {topic}")
        importlib.import_module(f"benchmarks.{topic}").run(bench)
