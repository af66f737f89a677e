"""What release 0.1.0 stored still opens. It wrote `release_0_1/study` from `study.yaml`; only a path was shortened."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import contents

from surprise_cli import DataError, open_results
from surprise_cli.core.components import as_config

STORED = Path(__file__).with_name("release_0_1")


@pytest.fixture
def stored():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    shutil.copytree("study", "results/study")
    return open_results("study")


def test_every_table_opens_whole(stored):
    assert len(stored.names) == len(list(STORED.glob("study/**/*.csv"))) == 16
    for name in stored.names:
        assert stored.table(name).shape == pd.read_csv(f"study/{name}.csv").shape
    lists = stored.table("lists/ratings_cosine_knn")
    assert lists.user_id[0] == "=u0" and set(lists.item_id.str.len()) == {3}


def test_the_stored_config_gives_the_stored_numbers_again(cli, stored):
    Path("again.yaml").write_text(json.dumps(as_config(stored.config), default=str))
    cli("evaluate", "again.yaml")
    again = open_results("results/study")
    for name in stored.names:
        if name.startswith(("users/", "lists/")):
            before = stored.table(name)
            pd.testing.assert_frame_equal(again.table(name)[list(before)], before, atol=1e-5)


def test_its_yaml_runs_over_its_results_and_they_are_kept(cli, stored):
    cli("run", "study.yaml")
    assert contents("results/.previous/study") == contents("study")
    assert open_results("results/study").table("summary").bubble_depth.notna().all()


def test_a_newer_format_is_refused(stored):
    Path("study/manifest.json").write_text(json.dumps(stored.manifest | {"format": 99}))
    with pytest.raises(DataError, match="format 99"):
        open_results("study")
