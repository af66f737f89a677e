import sys
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, run


@pytest.mark.slow
@pytest.mark.network
def test_a_wheel_runs_a_shipped_config_away_from_the_checkout():
    run([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", ROOT], check=True)
    run([*COMMAND, "run", "experiment1"], cwd="site", check=True)
    results = Path("site/results/experiment1")
    assert str(Path("site/surprise_cli/configs").resolve()) in (results / "manifest.json").read_text()
    assert (results / "report.html").exists()
