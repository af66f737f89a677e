"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import os
import re
import sys
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, run

import surprise_cli
from surprise_cli.rerankers import METHODS

WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("surprise_cli/**/*.py"))
    if ">>> " in path.read_text()
]


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return lambda script: run(["bash", "-ec", script])


@pytest.mark.slow
@pytest.mark.parametrize("page", ["audit", "gate", "watch", "mend", "study", "python", "curiosity"])
def test_examples(page, shell):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            done = shell(code)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings(module):
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted and not outcome.failed


def test_the_reference_names_all_that_is_public():
    manual = (ROOT / "docs/python.md").read_text()
    assert [name for name in surprise_cli.__all__ if not re.search(rf"`(surprise_cli\.)?{name}\b", manual)] == []


@pytest.mark.parametrize("name", METHODS.members)
def test_every_reranker_is_named_wherever_users_choose_one(name, cli):
    places = {
        "the help of --by": cli("rerank", "--help").stdout,
        "the docstring of Evaluator.rerank": surprise_cli.Evaluator.rerank.__doc__,
        "the docstring of Evaluator.reranker": surprise_cli.Evaluator.reranker.__doc__,
        "docs/mend.md": (ROOT / "docs/mend.md").read_text(),
    }
    assert [place for place, text in places.items() if not re.search(rf"\b{name}\b", text)] == []


def test_links():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page.name


@pytest.mark.slow
def test_the_sample_ci_job_gates_with_no_variables_or_secrets(small, shell):
    text = (ROOT / "docs/ci-job.yml").read_text()
    steps = {step.get("name"): step for step in yaml.safe_load(text)["jobs"]["audit"]["steps"]}
    held = small[0].sample(frac=0.2, random_state=0)
    held.to_csv("test.csv", index=False)
    small[0].drop(held.index).to_csv("train.csv", index=False)
    evaluator = surprise_cli.Evaluator("train.csv")
    evaluator.recommend("als").to_csv("old.csv", index=False)
    for algorithm, status, word in (("als", 0, "passed"), ("random", 3, "failed")):
        evaluator.recommend(algorithm).to_csv("new.csv", index=False)
        assert shell(steps["Gate"]["run"]).returncode == status
        assert f"The gate {word}" in Path("summary.md").read_text()
    assert not re.search(r"\b(vars|secrets)\.\w", text)


@pytest.mark.slow
def test_shell_completion_offers_the_shipped_configs(shell):
    offered = shell("COMP_WORDS='surprise-cli run the' COMP_CWORD=2 _SURPRISE_CLI_COMPLETE=bash_complete surprise-cli")
    assert offered.stdout.split() == ["plain,thesis"]
