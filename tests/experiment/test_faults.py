"""Whatever goes wrong, earlier results survive and a rerun gives the right answer."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COMMAND, TIMEOUT, contents, run

pytestmark = pytest.mark.slow
RUN = ("run", "study.yaml")
CHANGED = (*RUN, "--set", "dataset=demo", "--set", "users=20")

# Runs the command, and sends it a signal on the nth call of a function whose last argument has some text.
SABOTAGE = """
import os, pkgutil, signal, sys, time
from surprise_cli.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
owner, name, text, number = sys.argv[1:5]
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)
def interrupt(*arguments, **options):
    result = real(*arguments, **options)
    if any(text in str(argument) for argument in arguments if isinstance(argument, os.PathLike | str)):
        os.kill(os.getpid(), int(number))
        time.sleep(60)
    return result
setattr(owner, name, interrupt)
main(sys.argv[5:])
"""
MOMENTS = {
    "fetch": ("os", "replace", "synthetic_ratings"),
    "preprocess": ("numpy", "save", "cache/vectors"),
    "distances": ("numpy", "save", "matrix.npy"),
    "recommend": ("os", "replace", "lists/"),
    "evaluate": ("os", "replace", "users/"),
    "report": ("pathlib:Path", "write_bytes", ".svg"),
}


@pytest.fixture
def earlier(cli, files):
    cli(*RUN)
    return contents("results/study")


@pytest.fixture
def recovers(cli):
    def check():
        cli(*CHANGED)
        cli(*CHANGED, "--data-dir", "clean", "--results-dir", "clean")
        assert contents("results/study") == contents("clean/study")

    return check


def sabotaged(moment, number, *arguments):
    return run([sys.executable, "-c", SABOTAGE, *moment, str(int(number)), *arguments])


@pytest.mark.parametrize("stage", MOMENTS)
def test_a_kill_during_each_stage(stage, earlier, recovers):
    assert (
        sabotaged(
            MOMENTS[stage], signal.SIGKILL, *CHANGED, *["--set", "model=[C, U]"] * (stage == "preprocess")
        ).returncode
        == -9
    )
    assert contents("results/study") == earlier
    recovers()


def test_a_kill_between_the_two_renames_of_the_results(cli, earlier):
    assert sabotaged(("pathlib:Path", "rename", ".previous"), signal.SIGKILL, *CHANGED).returncode == -9
    assert contents("results/.previous/study") == earlier
    assert "nothing has changed" in cli(*RUN).stderr and contents("results/study") == earlier


def test_ctrl_c(earlier, recovers):
    stopped = sabotaged(MOMENTS["recommend"], signal.SIGINT, *CHANGED)
    assert stopped.returncode == 130 and "Interrupted" in stopped.stderr and "Traceback" not in stopped.stderr
    assert contents("results/study") == earlier
    recovers()


def test_a_full_disk(cli, earlier, recovers):
    """The limit on a file's size fails a write part-way, as a full disk does."""
    cli("fetch", "demo")
    limited = (
        "import resource; from surprise_cli.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); main()"
    )
    failed = run([sys.executable, "-B", "-c", limited, *CHANGED])
    assert failed.returncode == 1 and "without caching" in failed.stderr and "Cannot write" in failed.stderr
    assert "Traceback" not in failed.stderr and contents("results/study") == earlier
    assert not list(Path("data").rglob("*partial*"))
    recovers()


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-4] + b"\x01\x02\x03\x04"]
)
def test_a_damaged_cache_is_rebuilt(cli, earlier, damage):
    for file in Path("data/cache").rglob("*.npy"):
        file.write_bytes(damage(file.read_bytes()))
    assert "built 2 distances" in cli(*RUN, "--results-dir", "again").stderr
    assert contents("again/study") == earlier


def test_a_damaged_result_is_not_reused(cli, earlier):
    Path("results/study/summary.csv").write_text("config\n")
    cli(*RUN)
    assert contents("results/study") == earlier


@pytest.mark.parametrize("folder", ["results", "data"])
def test_a_read_only_folder(cli, earlier, recovers, monkeypatch, folder):
    """Refused where the system would refuse, since permissions do not bind a root user."""
    cli("fetch", "demo")

    def refusing(real):
        def call(path, *arguments, **options):
            if isinstance(path, str | Path) and Path(path).resolve().is_relative_to(Path(folder).resolve()):
                raise PermissionError(errno.EROFS, os.strerror(errno.EROFS), str(path))
            return real(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("open", "mkdir", "rename"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        assert "Read-only file system" in cli(*CHANGED, status=int(folder == "results")).stderr
    assert contents("results/study" if folder == "results" else "results/.previous/study") == earlier
    recovers()


def test_runs_at_once_share_the_cache_and_the_results(files, recovers):
    commands = [[*COMMAND, *CHANGED, *more] for more in ([], [], ["--set", "name=other"])]
    runs = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) for command in commands
    ]
    said = [each.communicate(timeout=TIMEOUT)[1] for each in runs]
    assert [each.returncode for each in runs] == [0, 0, 0] and "".join(said).count("nothing has changed") == 1
    assert contents("results/study/users") == contents("results/other/users")
    recovers()
