"""The pages of `score` and `drift`."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import in_browser

HOSTILE = "<script>alert(1)</script>\x1b[2J\x07"
# Measures the page in a frame of a given width, since the page itself may run no script.
PROBE = """<iframe src="{page}" width="{width}" height="800" onload="
const page = this.contentDocument;
document.body.textContent = JSON.stringify({{
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: [...page.images].map(image => [image.naturalWidth, image.width]),
  verdict: page.querySelector('.answers').getBoundingClientRect().top,
}})"></iframe>"""


@pytest.fixture
def pages(cli, files, small, small_lists):
    """What each command printed."""
    ratings, items = small
    items.assign(title=HOSTILE + items.title).to_csv("items.csv", index=False)
    held = ratings.sample(frac=0.05, random_state=0)
    held.to_csv("held.csv", index=False)
    pd.DataFrame({"user_id": range(1, 61), "shop": [HOSTILE, "south"] * 30}).to_csv("users.csv", index=False)
    pd.concat([small_lists.assign(system=name) for name in (f"={HOSTILE}", "b")]).to_csv("two.csv", index=False)
    pd.concat([small_lists.assign(timestamp=day) for day in ("2024-09-01", "2024-11-01")]).to_csv(
        "timed.csv", index=False
    )
    shared = (
        "--ratings",
        Path("ratings.csv").resolve(),
        "--items",
        "items.csv",
        "--segments",
        "users.csv",
        "--drop-unknown",
    )
    return {
        "score": cli(
            "score",
            *shared,
            "--lists",
            "two.csv",
            "--held-out",
            "held.csv",
            "--report",
            "score.html",
            "--markdown",
            "score.md",
        ),
        "drift": cli(
            "drift",
            *shared,
            "--lists",
            "timed.csv",
            "--max-drop",
            0.5,
            "--report",
            "drift.html",
            "--markdown",
            "drift.md",
        ),
    }


def test_the_pages_lead_with_the_verdict_and_show_who_is_enclosed(pages):
    titles = {name: re.findall("<h2>(.*)</h2>", Path(f"{name}.html").read_text()) for name in pages}
    assert all(own[0].startswith("The verdict") for own in titles.values())
    assert all(
        {"How users are spread", "The items served most", "The most enclosed users"} <= set(own)
        for own in titles.values()
    )
    html = Path("score.html").read_text()
    assert (
        "Accuracy against narrowness" in titles["score"]
        and "users&#39; own choices" in html
        and "already known" in html
    )


def test_text_stays_text_and_no_path_is_shown(pages):
    for name, said in pages.items():
        html = Path(f"{name}.html").read_text()
        markdown = Path(f"{name}.md").read_text()
        assert not re.search("[\x07\x1b]", html + markdown + said.output)
        assert "<script" not in html and "&lt;script&gt;" in html and not re.search(r"(?<!\\)<", markdown)
        assert str(Path.cwd()) not in html + markdown and "'=" not in markdown + said.stdout
        assert not re.search(r"""(src|href)=["'](?!data:)""", html)
        for image in re.findall('base64,([^"]+)', html):
            assert ElementTree.fromstring(base64.b64decode(image)).tag.endswith("svg")


@pytest.mark.slow
def test_in_a_browser_they_fit_a_desktop_and_a_phone(pages):
    for name in pages:
        for width in (1280, 375):
            Path("probe.html").write_text(PROBE.format(page=f"{name}.html", width=width))
            found = json.loads(re.search(r"<body>(\{.*\})", in_browser(Path("probe.html")))[1])
            assert found["overflow"] == 0 and found["verdict"] < 500
            # Each figure has loaded, and its text is at two thirds of its size or more.
            assert len(found["images"]) >= 5 and all(0 < 2 * natural <= 3 * shown for natural, shown in found["images"])
