import subprocess
import sys
from pathlib import Path

from helpers import ROOT


def test_a_wheel_runs_a_shipped_config_away_from_the_checkout():
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", ROOT]
    subprocess.run(install, check=True, capture_output=True)
    subprocess.run(
        [sys.executable, "-m", "surprise_cli", "run", "experiment1"], cwd="site", check=True, capture_output=True
    )
    assert (
        str(Path("site/surprise_cli/configs").resolve()) in Path("site/results/experiment1/manifest.json").read_text()
    )
    assert Path("site/results/experiment1/report.html").exists()
