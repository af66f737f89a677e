import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import in_browser
from scipy import stats

from surprise_cli.report.parts import ReportTable
from surprise_cli.report.table_formats import as_latex, as_markdown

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
    frame = ReportTable("name", "caption", frame)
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


def test_the_best_is_bold_and_what_is_significantly_worse_is_marked(cli, files):
    settings = "distance=cosine", "algorithm=[ease, random, knn]", "split=random", "metrics=[ndcg]"
    said = cli("run", "study.yaml", *(part for each in settings for part in ("--set", each))).stdout
    header, _, ease, random, _ = (
        row.split(" | ") for row in Path("results/study/tables/results.md").read_text().splitlines()
    )
    assert (
        ease[-1].startswith("**")
        and random[-1].endswith("† |")
        and random[header.index("homogeneity")].startswith("**")
    )
    assert r"\textbf{" in Path("results/study/tables/results.tex").read_text()
    said = " ".join(said.split())
    assert "ease is the most accurate" in said and "No algorithm has any bubble depth to speak of" in said
    assert re.search("knn are (less|not shown to be more) accurate than random", said)


def test_only_a_reproduction_cites_the_papers_tables_and_no_page_shows_a_path(cli, page):
    assert "Table 8" not in page.read_text() and str(Path.cwd()) not in page.read_text()
    cli("run", "study.yaml", "--set", "reproduces=Lima (2019)")
    assert "As Table 8 of Lima (2019)" in page.read_text()


def test_a_grid_says_how_far_its_spaces_agree(cli, files):
    said = cli("evaluate", "study.yaml", "--set", "algorithm=[ease, popular, random, obscure]").stdout
    means = pd.read_csv("results/study/summary.csv").pivot(index="algorithm", columns="distance", values="bubble_depth")
    tau = stats.kendalltau(means.cosine, means.jaccard).statistic
    assert f"tau of {tau:.2f} for bubble depth" in " ".join(said.split()) and "mostly its obscurity" in said


@pytest.mark.slow
def test_the_page_opens_offline_with_no_console_message(page):
    assert "What was found" in in_browser(page)


def test_a_lead_that_is_significant_but_small_is_called_slight(cli):
    def said(algorithms):
        printed = cli("evaluate", "demo", "--set", f"algorithm={algorithms}", "--set", "users=all").stdout
        return re.search(
            r"serves the same items most widely .*? significant \(.*?\)(.*?)\. ", " ".join(printed.split())
        )

    assert said("{name: ease, regularisation: [450, 500]}")[1] == ", but slight: under 0.03"
    assert said("[ease, popular]")[1] == ""
