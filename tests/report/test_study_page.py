import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from surprise_cli.report.formats import as_latex, as_markdown
from surprise_cli.report.parts import Table

HOSTILE = "=<script>alert(1)</script>$x^$"


@pytest.fixture
def page(cli, files):
    lists = f"{{name: lists, path: lists.csv, title: '{HOSTILE}'}}"
    cli(
        "run",
        "study.yaml",
        "--set",
        f"algorithm=[knn, {lists}]",
        "--set",
        "split=random",
        "--set",
        "metrics=[ndcg, zhang]",
    )
    return Path("results/study/report.html")


def test_names_stay_text_everywhere(page):
    html = page.read_text()
    assert "<script" not in html and "&lt;script&gt;alert(1)" in html
    assert "&lt;script&gt;" in Path("results/study/figures/boxes.svg").read_text()
    assert f"'{HOSTILE}" in Path("results/study/summary.csv").read_text()
    assert not re.search(r"""(src|href)=["'](?!data:)""", html)


def test_tables_escape_what_markdown_and_latex_would_act_on():
    frame = pd.DataFrame({"a_b": ["x|<y>", r"50% \input"], "p": [0.0001, 0.25]})
    frame = Table("name", "caption", frame)
    assert as_markdown(frame).splitlines()[2] == r"| x\|\<y\> | \<0.001 |"
    assert r"50\% \textbackslash{}input & 0.250 \\" in as_latex(frame) and r"a\_b" in as_latex(frame)


def test_only_the_sections_that_the_run_supports_are_shown(cli, page):
    def sections():
        return re.findall("<h2>(.*)</h2>", page.read_text())

    assert {"Accuracy and other metrics", "Statistics"} <= set(sections()) and sections()[:2] == [
        "What was run",
        "What was found",
    ]
    assert {path.suffix for path in Path("results/study/tables").glob("means.*")} == {".csv", ".md", ".tex"}
    cli("run", "study.yaml", "--set", "distance=cosine", "--set", "algorithm=knn", "--set", "users=1")
    assert not {"Accuracy and other metrics", "Statistics"} & set(sections())


def test_the_page_opens_offline_with_no_console_message(page):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --enable-logging=stderr --dump-dom"
    )
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={Path.cwd() / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    opened = subprocess.run(
        [*command, page.resolve().as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert "What was found" in opened.stdout and "CONSOLE" not in opened.stderr
