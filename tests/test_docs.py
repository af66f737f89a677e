"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import ROOT


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return lambda script: subprocess.run(["bash", "-ec", script], capture_output=True, text=True)


@pytest.mark.parametrize("page", ["scoring", "python", "drift", "curiosity"])
def test_examples(page, shell):
    blocks, names = (re.findall(r"```(sh|python)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL), {})
    assert len(blocks) >= 1
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            done = shell(code)
            assert done.returncode == 0, done.stderr


def test_links():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower().replace(
                    "-", " "
                ), anchor


def test_the_sample_ci_job_gates(files, shell):
    command = yaml.safe_load((ROOT / "docs/ci-job.yml").read_text())["jobs"]["surprise"]["steps"][-1]["run"]
    assert [shell(line).returncode for line in (command, command.replace("0.35", "0.99"))] == [0, 3]


def test_shell_completion_offers_the_shipped_configs(shell):
    offered = shell("COMP_WORDS='surprise-cli run the' COMP_CWORD=2 _SURPRISE_CLI_COMPLETE=bash_complete surprise-cli")
    assert offered.stdout.split() == ["plain,thesis"]
