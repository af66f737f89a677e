"""With a real scheduler and worker processes."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, contents, run

from surprise_cli.core.executor import DaskExecutor

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")

FATAL = """
import os, signal
from surprise_cli.recommenders.yardsticks import Popular

class Fatal(Popular):
    '''Kills the first worker that fits it.'''
    name = "fatal"
    def fit(self, training):
        if "MARK" in os.environ and not os.path.exists(os.environ["MARK"]):
            open(os.environ["MARK"], "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(training)

class Counted(Popular):
    name = "counted"
    def fit(self, training):
        with open("fits", "a") as log:
            log.write("x")
        return super().fit(training)
"""


@pytest.fixture
def cluster(monkeypatch):
    """The address, and the processes of two workers that were started as the manual says."""
    Path("fatal.py").write_text(FATAL)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(DaskExecutor, "users_a_task", 16)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as scheduler:
        documented = re.search(r"dask worker \S+ ([^#\n]+)", (ROOT / "docs/scale.md").read_text())[1].split()
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, *documented]
        command += ["--no-dashboard", "--host=127.0.0.1"]
        environment = os.environ | {"MARK": str(Path("killed").resolve()), "PYTHONPATH": str(Path.cwd())}
        workers = [subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(scheduler) as client:
                client.wait_for_workers(2, 120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait(60)


def test_the_files_equal_a_local_runs_though_a_worker_is_killed(cli, files, cluster):
    address, workers = cluster
    study = (
        "run",
        "study.yaml",
        "--set",
        "algorithm=[knn, 'fatal:Fatal', bpr]",
        "--set",
        "limits=tight",
        "--set",
        "memory=100KB",
    )
    cli(*study, "--scheduler", address)
    assert sorted(worker.poll() or 0 for worker in workers) == [-signal.SIGKILL, 0]
    cli(*study, "--data-dir", "here", "--results-dir", "here")
    assert contents("results/study") == contents("here/study")


def test_score_and_drift_equal_local_ones_and_errors_come_home(cli, files, small_lists, cluster):
    pd.concat([small_lists.assign(timestamp=day) for day in ("2024-06-01", "2024-11-01")]).to_csv(
        "timed.csv", index=False
    )
    for command, lists in (("score", "lists.csv"), ("drift", "timed.csv")):
        given = command, "--ratings", "ratings.csv", "--lists", lists, "--out"
        cli(*given, "there.csv", "--scheduler", cluster[0])
        cli(*given, "here.csv")
        assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()
    pd.DataFrame({"item_id": range(1, 91), "x": 0}).to_csv("zeros.csv", index=False)
    assert "all zeros" in cli(*given, "x.csv", "--vectors", "zeros.csv", "--scheduler", cluster[0], status=1).stderr


def test_a_model_is_fitted_once_and_no_worker_can_pause_for_memory(cli, files, cluster):
    cli("evaluate", "study.yaml", "--set", "algorithm=fatal:Counted", "--scheduler", cluster[0])
    assert Path("fits").read_text() == "x"
    with distributed.Client(cluster[0]) as client:
        assert not any(client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values())


def test_stock_is_found_by_the_workers(cli, files, cluster):
    given = "stock", "--ratings", "ratings.csv", "--out"
    cli(*given, "here.csv", "--data-dir", "here")
    with distributed.Client(cluster[0]) as client, distributed.get_task_stream(client) as tasks:
        cli(*given, "there.csv", "--scheduler", cluster[0])
    assert len(tasks.data) >= 4 and Path("there.csv").read_bytes() == Path("here.csv").read_bytes()


def test_local_starts_its_own_workers(cli, files):
    command = [str(Path(sys.executable).with_name("surprise-cli")), "run", "study.yaml", "--scheduler", "local"]
    assert "Traceback" not in run(command, check=True).stderr
    cli("run", "study.yaml", "--data-dir", "here", "--results-dir", "here")
    assert contents("results/study") == contents("here/study")
