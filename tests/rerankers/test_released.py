"""What release 0.2.0 saved still serves. It wrote `release_0_2` from synthetic data, with its answers to a request."""

import json
from pathlib import Path

import pytest

from surprise_cli import Reranker

STORED = Path(__file__).with_name("release_0_2")
RECORDED = json.loads((STORED / "request.json").read_text())


@pytest.mark.parametrize("method", RECORDED["answers"])
def test_a_saved_reranker_gives_the_answer_that_it_gave(method):
    request = RECORDED["request"]
    assert Reranker.load(STORED / method).one(**request) == RECORDED["answers"][method] != request["items"][:5]
