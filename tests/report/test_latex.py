"""A study's LaTeX tables compile, and show what they hold. Skipped where there is no TeX."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")]

AWKWARD = [r"[v2] 5% & $1 #a_b {c}", r"*x~y^z \input <a|b>", "café – “λ≥−1” ±2×3", "αβγδεζηθικμνξπρστφχψω"]
PREAMBLE = r"""\documentclass{article}
\usepackage[paperwidth=60cm, paperheight=60cm, margin=1cm]{geometry}
\usepackage{booktabs}
\begin{document}
"""


@pytest.fixture
def tables(cli, files):
    from_files = [{"name": "lists", "path": "lists.csv", "title": title} for title in AWKWARD]
    config = {
        "dataset": {"ratings": "ratings.csv"},
        "algorithm": [{"name": "ease", "regularisation": [10, 100]}, "popular", *from_files],
        "distance": ["cosine", "jaccard"],
        "split": "random",
        "seed": [1, 2],
        "tune": "ndcg",
        "metrics": ["ndcg", "hit-rate", "gini"],
        "limits": "greedy",
    }
    Path("paper.yaml").write_text(json.dumps(config))
    cli("run", "paper.yaml")
    return sorted(Path("results/paper/tables").glob("*.tex"))


def test_every_table_of_a_study_compiles(tables):
    results = Path("results/paper/tables/results.tex").read_text(encoding="utf-8")
    assert r"\textbf{" in results and r"\dagger" in results and len(tables) >= 6

    body = "".join(f"\\input{{{table.as_posix()}}}\n\n\\bigskip\n" for table in tables)
    Path("paper.tex").write_text(PREAMBLE + body + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in Path("paper.log").read_text(errors="replace")
