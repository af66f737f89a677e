"""Options that name files, through the command line."""

import subprocess
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import COMMAND, table

from surprise_cli.cli import files as cli_files
from surprise_cli.io.reader import Reader

SCORE = ("score", "--ratings", "ratings.csv", "--limits", "greedy")


@click.command(cls=cli_files.Command)
@click.option("--ratings", type=cli_files.FILE)
@click.option("--vectors", type=cli_files.FILE)
@click.option("--out", type=cli_files.OUTPUT)
@click.option("--also", type=cli_files.OUTPUT)
@cli_files.column
@cli_files.encoding
def count(out, also, **given):
    """Writes the number of ratings."""
    cli_files.protect_inputs([out, also], given)
    ratings = Reader().dataset(given["ratings"], vectors=given["vectors"]).ratings
    cli_files.write(dict.fromkeys([also, out], lambda: table([len(ratings)], "count")))
    click.echo((given["columns"], given["encoding"]), err=cli_files.to_stdout([out, also]))


def run(arguments, status=0, **options):
    result = CliRunner().invoke(count, arguments, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def ratings():
    Path("r.csv").write_text("user,item\n1,10\n1,20\n")


@pytest.mark.parametrize("text", ["user,item\n1,10\n1,20\n", '{"user": 1, "item": 10}\n{"user": 1, "item": 20}\n'])
def test_a_dash_is_stdin_or_stdout(text):
    result = run("--ratings - --out -", input=text)
    assert (result.stdout, result.stderr) == ("count\n2\n", "({}, 'utf-8')\n")
    assert not Path("-").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--ratings - --vectors -", "Only one input"),
        ("--ratings r.csv --ratings r.csv", "--ratings is given 2 times"),
        ("--ratings r.csv --column user=a --column user=b", "lists.user=visitor"),
        ("--ratings r.csv --encoding utf-8 --encoding latin-1", "items=latin-1"),
        ("--ratings r.csv --out a.csv --also ./a.csv", "already an output"),
        ("--ratings r.csv --out - --also /dev/stdout", "already an output"),
    ],
)
def test_nothing_given_twice_is_dropped(ratings, arguments, message):
    assert message in run(arguments, status=2).stderr


def test_options_for_one_input(ratings):
    said = run("--ratings r.csv --column user=a --column lists.user=b=c --encoding cp1252 --encoding items=utf-16")
    assert said.stdout == "({'user': 'a', 'lists.user': 'b=c'}, {'default': 'cp1252', 'items': 'utf-16'})\n"


@pytest.mark.parametrize(
    ("inputs", "target"),
    [
        ("--ratings r.csv", "r.csv"),
        ("--ratings r.csv", "link.csv"),
        ("--ratings parts", "parts/part-0.csv"),
        ("--ratings parts/*.csv", "parts/part-0.csv"),
        ("--ratings r.csv --vectors v.npy", "v.ids.txt"),  # No option names it.
    ],
)
def test_no_output_replaces_a_file_that_was_read(ratings, inputs, target):
    Path("link.csv").symlink_to("r.csv")
    Path("parts").mkdir()
    Path("parts/part-0.csv").write_text("user,item\n1,10\n")
    np.save("v.npy", np.eye(2))
    Path("v.ids.txt").write_text("10\n20\n")
    before = Path(target).read_bytes()
    assert "already an input" in run(f"{inputs} --out {target} --also other.csv", status=2).stderr
    assert Path(target).read_bytes() == before and not Path("other.csv").exists()


@pytest.mark.parametrize("value", ["r.csv", {"name": "corpus", "path": "r.csv"}, {"name": "corpus", "path": "."}])
def test_a_file_named_within_an_option_is_protected_before_any_work(ratings, value):
    with pytest.raises(click.UsageError, match="already an input"):
        cli_files.protect_inputs([Path("r.csv")], {"counts": value})


def test_an_earlier_output_under_the_data_folder_may_be_replaced(cli, files):
    Path("out.csv").write_text("old")
    cli(*SCORE, "--lists", "lists.csv", "--data-dir", ".", "--out", "out.csv")
    assert len(pd.read_csv("out.csv")) == 60


@pytest.mark.slow
@pytest.mark.parametrize("name", ["/dev/stdout", "log"])
def test_output_that_is_appended_to_a_log_keeps_the_log(files, name):
    Path("log").write_text("yesterday\n")
    with open("log", "a") as log, open("lists.csv") as lists:
        command = [*COMMAND, *SCORE, "--lists", "-", "--out", name]
        subprocess.run(command, stdin=lists, stdout=log, check=True, timeout=300)
    assert Path("log").read_text().startswith("yesterday\nuser_id,")
