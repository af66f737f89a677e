import os
import stat
import threading
from pathlib import Path

import pandas as pd
import pytest
from helpers import table
from reading import RATINGS, ratings_in, rows

from surprise_cli import ConfigError
from surprise_cli.io.writing import replacing, write_table

FORMS = ["csv", "tsv", "parquet", "feather", "jsonl", "json"]
AWKWARD = ["007", "7", "NA", "null", "043935806X", "9223372036854775807", "9223372036854775806", "-5", "1e3"]
AWKWARD += ["=1+1", "'=x", "@a", "+1", "a,b", 'say "hi"', "<script>", "ü"]


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".xz", ".zip", ".zst"])
@pytest.mark.parametrize("form", FORMS)
def test_whatever_is_written_reads_back(form, packing):
    write_table(table(RATINGS, "user_id item_id rating timestamp"), Path(f"r.{form}{packing}"))
    assert rows(ratings_in(f"r.{form}{packing}")) == RATINGS
    assert os.listdir() == [f"r.{form}{packing}"]


@pytest.mark.parametrize("form", FORMS)
def test_awkward_ids_stay_distinct_and_read_back(form):
    write_table(table([(label, label) for label in AWKWARD]), Path(f"ids.{form}"))
    assert sorted(ratings_in(f"ids.{form}").users.labels.to_pylist()) == sorted(AWKWARD)


@pytest.mark.parametrize("dtype", [str, "category"])
def test_no_cell_of_a_csv_file_is_a_formula(dtype):
    write_table(pd.DataFrame({"=name": AWKWARD}, dtype=dtype), Path("ids.csv"))
    written = pd.read_csv("ids.csv", dtype=str, na_filter=False, header=None)[0]
    assert len(written) == len(AWKWARD) + 1 and not written.str.match("[=+@]").any()


def test_a_form_that_cannot_be_written():
    with pytest.raises(ConfigError, match=r"\.xlsx"):
        write_table(table([]), Path("out.xlsx"))


def test_a_failed_write_leaves_the_old_file():
    Path("out.csv").write_text("old")
    with pytest.raises(RuntimeError), replacing(Path("out.csv")) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


def test_a_private_file_stays_private_and_a_link_stays_a_link():
    Path("secret.txt").touch(0o600)
    Path("link.tsv").symlink_to("secret.txt")
    with replacing(Path("link.tsv")) as scratch:
        assert not scratch.parent.stat().st_mode & 0o077
        write_table(table([(1, 2)]), scratch)
    assert Path("link.tsv").is_symlink() and Path("secret.txt").read_text() == "user_id\titem_id\n1\t2\n"
    assert stat.S_IMODE(Path("secret.txt").stat().st_mode) == 0o600


def test_a_pipe_and_a_descriptor_are_written_to_and_not_replaced():
    os.mkfifo("pipe")
    received = []
    listener = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    listener.start()
    write_table(table([(1, 2)]), Path("pipe"))
    listener.join(10)
    assert received == ["user_id,item_id\n1,2\n"] and Path("pipe").is_fifo()
    Path("log").write_text("before\n")
    with open("log", "a") as log:
        write_table(table([(1, 2)]), Path(f"/dev/fd/{log.fileno()}"))
    assert Path("log").read_text() == "before\nuser_id,item_id\n1,2\n"
