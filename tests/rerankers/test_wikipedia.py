"""Against a local server that answers as MediaWiki does."""

import json
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import ClassVar
from urllib.parse import parse_qs, urlparse

import helpers
import numpy as np
import pytest
import scipy.sparse as sp

from surprise_cli import DataError
from surprise_cli.core.cache import Cache
from surprise_cli.data.items import Topics
from surprise_cli.rerankers.curiosity import wikipedia

CONTACT = "me@example.org"
TOPICS = Topics(["art", 'say "war"', "x", "yy"], sp.csr_array(np.ones((1, 4))))
TIMED_OUT = {"warnings": {"search": {"*": "The search timed out."}}, "query": {"searchinfo": {"totalhits": 1}}}


@pytest.fixture
def wiki():
    """Each search has as many hits as characters, once the `troubles` are used up."""

    class Wiki(BaseHTTPRequestHandler):
        asked: ClassVar = []
        troubles: ClassVar = []

        def do_GET(self):
            query = parse_qs(urlparse(self.path).query)
            self.asked.append((query, self.headers["User-Agent"]))
            hits = len(query.get("srsearch", [""])[0])
            sound = (200, {"query": {"statistics": {"articles": 1000}, "searchinfo": {"totalhits": hits}}})
            status, body = (self.troubles.pop(0) if self.troubles else None) or sound
            self.send_response(status)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with helpers.serving(Wiki) as Wiki.url:
        yield Wiki


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(wikipedia.time, "sleep", slept.append)
    return slept


def count(wiki, first=(0,), second=(1,), pause=0, **options):
    source = wikipedia.WikipediaCounts(contact=CONTACT, url=wiki.url, pause=pause, **options)
    found = source.count(TOPICS, np.array(first), np.array(second), Cache(Path("data")))
    return found.single.tolist(), found.joint.tolist(), found.total


def test_it_asks_politely_and_resumes(wiki, waits):
    wiki.troubles += [(200, {"error": {"code": "maxlag"}}), (429, {}), None, None, (200, {"error": {"code": "denied"}})]
    with pytest.raises(DataError, match=r"denied.*resume"):
        count(wiki)
    assert count(wiki) == ([5, 11, 0, 0], [17], 1000)
    assert len(wiki.asked) == 7 and waits == [7, 7]
    assert all(query["maxlag"] == ["5"] and CONTACT in agent for query, agent in wiki.asked)


def test_a_partial_count_is_neither_used_nor_cached(wiki, waits):
    wiki.troubles += [None] + [(200, TIMED_OUT)] * 7
    with pytest.raises(DataError, match=r"may be partial.*timed out"):
        count(wiki)
    assert count(wiki) == ([5, 11, 0, 0], [17], 1000)


def test_the_pause_holds_over_all_connections(wiki):
    start = time.monotonic()
    count(wiki, (0, 0, 0, 1, 1), (1, 2, 3, 2, 3), pause=0.05, connections=3)
    assert len(wiki.asked) == 10 and time.monotonic() - start >= 10 * 0.05


def test_wikipedia_itself_never_gets_200_requests_a_minute():
    assert 60 / wikipedia.WikipediaCounts(contact=CONTACT, pause=0, connections=3).spacing < 200
