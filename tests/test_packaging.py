import os
import sys
from pathlib import Path

import pytest
from helpers import ROOT, run

UV = [sys.executable, "-m", "uv", "--quiet"]
NEWEST = "3.15"


@pytest.mark.slow
@pytest.mark.network
def test_on_the_newest_python_wheels_alone_run_the_demo_away_from_the_checkout():
    made = run([*UV, "venv", "--no-python-downloads", "--python", NEWEST, "venv"])
    if made.returncode and not os.environ.get("CI"):
        pytest.skip(f"needs Python {NEWEST}")
    run([*UV, "build", "--wheel", "--python", "venv", "--out-dir", ".", ROOT], check=True)
    wheels_alone = ["--only-binary", ":all:", "--constraint", ROOT / "constraints.txt"]
    run([*UV, "pip", "install", "--python", "venv", *wheels_alone, *Path().glob("*.whl")], check=True)

    run(["venv/bin/surprise-cli", "run", "demo"], check=True)
    assert Path("results/demo/report.html").exists()
    assert f'"python": "{NEWEST}.' in Path("results/demo/manifest.json").read_text()

    for library, job in (("gensim", "thesis"), ("implicit", "demo --set algorithm=implicit")):
        refused = run(["venv/bin/surprise-cli", "run", *job.split()])
        assert refused.returncode == 1 and refused.stderr.count("\n") == 1
        assert refused.stderr.endswith(f"-m surprise_cli install {library}\n")
