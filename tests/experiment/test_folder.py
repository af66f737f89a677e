import hashlib
import json
import stat
from pathlib import Path

import pytest

from surprise_cli import SurpriseError
from surprise_cli.experiment.folder import Results

FOLDER = Path("results/study")


def publish(text):
    results = Results(Path("results"), "study")
    with results.held():
        (results.draft() / "summary.csv").write_text(text)
        results.publish({"name": "study"})


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_earlier_results_are_kept_once_and_added_files_stay():
    publish("first")
    write(FOLDER / "mine/notes.txt", "mine")
    publish("second")
    publish("third")
    assert (FOLDER / "summary.csv").read_text() == "third"
    assert Path("results/.previous/study/summary.csv").read_text() == "second"
    assert (FOLDER / "mine/notes.txt").read_text() == "mine"


def test_a_folder_of_the_first_format_is_accepted():
    write(FOLDER / "old.csv", "old")
    files = {"old.csv": hashlib.sha256(b"old").hexdigest()}
    write(FOLDER / "manifest.json", json.dumps({"format": 1, "name": "study", "stage": "report", "files": files}))
    results = Results(Path("results"), "study")
    assert results.intact(results.manifest())
    publish("new")
    assert sorted(path.name for path in FOLDER.iterdir()) == ["manifest.json", "summary.csv"]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("results/study/summary.csv", "someone else's", "no manifest.json of ours"),
        ("results/study", "a file", "no manifest.json of ours"),
        ("results/study/manifest.json", '{"files": ["app.js"]}', "no manifest.json of ours"),
        ("results/study/manifest.json", '{"format": 1, "files": {"../other": ""}}', "no manifest.json of ours"),
        ("results/study/manifest.json", '{"format": 99}', "newer surprise-cli"),
        ("results/.previous/study/thesis.tex", "moved here once", "no manifest.json of ours"),
    ],
)
def test_what_we_did_not_make_is_left_alone(path, text, message):
    write(path, text)
    with pytest.raises(SurpriseError, match=message):
        publish("new")
    assert Path(path).read_text() == text


def test_a_link_stays_and_its_target_gets_the_results():
    Path("disk/big").mkdir(parents=True)
    Path("results").mkdir()
    FOLDER.symlink_to("../disk/big")
    for text in ("first", "second", "third"):
        publish(text)
        assert FOLDER.is_symlink() and Path("disk/big/summary.csv").read_text() == text


def test_private_results_stay_private():
    publish("first")
    modes = {FOLDER: 0o700, FOLDER / "summary.csv": 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    publish("second")
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes
