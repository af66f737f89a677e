"""Topic counts from a MediaWiki search, as Abbas & Niu (2019) took them. Nothing is sent unless chosen."""

import threading
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.store import Arrays, Store
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.items import Topics
from surprise_cli.io.excerpts import escaped, root_cause
from surprise_cli.rerankers.curiosity.counts import Counts, Occurrences

_ATTEMPTS = 6
_FIRST_WAIT = 5.0
_LONGEST_WAIT = 600
_WIKIMEDIA_PAUSE = 0.31  # Wikimedia allows 200 requests a minute to a client that names a contact.
_PASSING_ERRORS = ("maxlag", "ratelimited", "readonly", "too-busy", "backend-error", "internal_api_error")
# Every connection takes its pause while it holds this, so the rate and any order to wait bind them all together.
_turn = threading.Lock()


class WikipediaCounts(Counts):
    """Articles that mention the topics. Each answer is cached, so a stopped run resumes."""

    name = "wikipedia"

    contact: str = Field(pattern=r"^[ -~]*(@|://)[ -~]+$", description="Your email or web address, for the User-Agent.")
    url: str = Field("https://en.wikipedia.org/w/api.php", pattern=r"^https?://")
    connections: int = Field(1, ge=1, le=3)
    pause: float = Field(
        _WIKIMEDIA_PAUSE,
        ge=0,
        description="Seconds between requests, over all connections. Less only on your own wiki.",
    )

    @property
    def spacing(self) -> float:
        """The least time between two requests."""
        host = urlsplit(self.url).hostname or ""
        is_wikimedia = host.endswith(("wikipedia.org", "wikimedia.org"))
        return max(self.pause, _WIKIMEDIA_PAUSE) if is_wikimedia else self.pause

    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        phrases = [_phrase(name) for name in topics.names]
        used = np.union1d(first, second)
        searches = [phrases[topic] for topic in used]
        searches += [f"{phrases[one]} {phrases[other]}" for one, other in zip(first, second, strict=True)]

        def hits(search: str) -> int:
            query = {"list": "search", "srsearch": search, "srinfo": "totalhits", "srlimit": 1, "srprop": ""}
            return self._cached(query, "searchinfo", "totalhits", store)

        total = self._cached({"meta": "siteinfo", "siprop": "statistics"}, "statistics", "articles", store)
        found = np.array(parallel_map(hits, searches, "Wikipedia", self.connections), float)
        single = np.zeros(len(phrases))
        single[used] = found[: len(used)]
        return Occurrences(single, found[len(used) :], total)

    def _cached(self, query: dict[str, Any], section: str, field: str, store: Store) -> int:
        def build() -> Arrays:
            return {"count": np.array([self._ask(query, section, field)])}

        return int(store.arrays("wikipedia", "count", digest(self.url, query), build, lasting=True)["count"][0])

    def _ask(self, query: dict[str, Any], section: str, field: str) -> int:
        _wait(self.spacing)
        for attempt in range(_ATTEMPTS):
            try:
                return self._request(query, section, field)
            except _NoCount as failure:
                cause = escaped(failure)
                wait = _FIRST_WAIT * 2**attempt if failure.retry_after is None else failure.retry_after
                if not failure.may_pass or wait > _LONGEST_WAIT or attempt == _ATTEMPTS - 1:
                    break
            _wait(max(wait, self.spacing))
        raise DataError(f"{escaped(self.url)} failed: {cause}. The counts so far are cached: run again to resume.")

    def _request(self, query: dict[str, Any], section: str, field: str) -> int:
        import requests

        parameters: dict[str, Any] = {"action": "query", "format": "json", "maxlag": 5} | query
        headers = {"User-Agent": f"surprise-cli ({self.contact}) requests/{requests.__version__}"}
        try:
            response = requests.get(self.url, parameters, headers=headers, timeout=60)
        except requests.RequestException as error:
            raise _NoCount(root_cause(error), may_pass=not isinstance(error, requests.exceptions.SSLError)) from None
        retry_after = _seconds(response.headers.get("Retry-After", ""))
        if not response.ok:
            may_pass = response.status_code == 429 or response.status_code >= 500
            raise _NoCount(f"HTTP {response.status_code} {response.reason}", may_pass, retry_after)
        try:
            answer = response.json()
            # Lag and load come as HTTP 200 with an error, which must never count as no hits.
            if "error" in answer:
                code = str(answer["error"].get("code"))
                raise _NoCount(code, any(known in code for known in _PASSING_ERRORS), retry_after)
            # A search that timed out comes as HTTP 200 with a warning, and counts only what it had found by then.
            if warning := answer.get("warnings", {}).get("search"):
                raise _NoCount(f"the count for {query.get('srsearch')} may be partial: {warning}", True, retry_after)
            return int(answer["query"][section][field])
        except KeyError, TypeError, ValueError, AttributeError:
            raise _NoCount("its answer holds no count", may_pass=False) from None


class _NoCount(Exception):
    def __init__(self, cause: str, may_pass: bool, retry_after: float | None = None) -> None:
        super().__init__(cause[:300])
        self.may_pass = may_pass
        self.retry_after = retry_after


def _phrase(topic: str) -> str:
    """In quotes, a topic is a phrase and never search syntax."""
    words = topic.replace("\\", " ").replace('"', " ")
    return f'"{words}"'


def _wait(seconds: float) -> None:
    with _turn:
        if seconds:
            time.sleep(seconds)


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds, or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except ValueError:
        return None
