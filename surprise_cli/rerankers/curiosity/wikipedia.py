"""Topic counts from a MediaWiki search, as Abbas & Niu (2019) took them. Nothing is sent unless chosen."""

import time
from email.utils import parsedate_to_datetime
from typing import Any

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.store import Store
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.items import Topics
from surprise_cli.rerankers.curiosity.counts import Counts, Occurrences

_ATTEMPTS, _LONGEST_WAIT = 6, 600
_PASSING = ("maxlag", "ratelimited", "readonly", "too-busy", "backend-error", "internal_api_error")


class WikipediaCounts(Counts):
    """Articles that mention the topics. Each answer is cached, so a stopped run resumes."""

    name = "wikipedia"

    contact: str = Field(pattern=r"^[ -~]*(@|://)[ -~]+$", description="Your email or web address, for the User-Agent.")
    url: str = Field("https://en.wikipedia.org/w/api.php", pattern=r"^https?://")
    connections: int = Field(1, ge=1, le=3)
    pause: float = Field(0.3, ge=0, description="Seconds after each request.")

    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        # In quotes, a topic is a phrase and never search syntax.
        phrases = ['"{}"'.format(name.replace("\\", " ").replace('"', " ")) for name in topics.names]
        used = np.union1d(first, second)
        searches = [phrases[t] for t in used] + [
            f"{phrases[a]} {phrases[b]}" for a, b in zip(first, second, strict=True)
        ]

        def cached(query: dict[str, Any], *path: str) -> int:
            key = digest(self.url, query)
            return int(
                store.arrays("wikipedia", "count", key, lambda: {"count": self._ask(query, path)}, lasting=True)[
                    "count"
                ][0]
            )

        def hits(search: str) -> int:
            query = {"list": "search", "srsearch": search, "srinfo": "totalhits", "srlimit": 1, "srprop": ""}
            return cached(query, "searchinfo", "totalhits")

        total = cached({"meta": "siteinfo", "siprop": "statistics"}, "statistics", "articles")
        found, single = parallel_map(hits, searches, "Wikipedia", self.connections), np.zeros(len(phrases))
        single[used] = found[: len(used)]
        return Occurrences(single, np.array(found[len(used) :], float), total)

    def _ask(self, query: dict[str, Any], path: tuple[str, ...]) -> np.ndarray:
        import requests

        parameters: dict[str, Any] = {"action": "query", "format": "json", "maxlag": 5} | query
        headers = {"User-Agent": f"surprise-cli ({self.contact}) requests/{requests.__version__}"}
        for attempt in range(_ATTEMPTS):
            wait = 5.0 * 2**attempt
            try:
                response = requests.get(self.url, parameters, headers=headers, timeout=60)
                wait = _seconds(response.headers.get("Retry-After"), wait)
                response.raise_for_status()
                answer = response.json()
                # Lag and load come as HTTP 200 with an error, which must never count as no hits.
                if "error" not in answer:
                    count = int(answer["query"][path[0]][path[1]])
                    time.sleep(self.pause)
                    return np.array([count])
                cause = str(answer["error"].get("code"))
                passing = any(code in cause for code in _PASSING)
            except requests.RequestException as error:
                status = 500 if error.response is None else error.response.status_code
                cause, passing = str(error), status == 429 or status >= 500
            except (KeyError, TypeError, ValueError, AttributeError):
                cause, passing = "its answer holds no count", False
            if not passing or wait > _LONGEST_WAIT or attempt == _ATTEMPTS - 1:
                break
            time.sleep(wait)
        raise DataError(f"{self.url} failed: {cause}. The counts so far are cached: run again to resume.")


def _seconds(retry_after: str | None, otherwise: float) -> float:
    try:
        if retry_after and retry_after.isdecimal():
            return int(retry_after)
        return max(parsedate_to_datetime(retry_after or "").timestamp() - time.time(), 0)
    except ValueError:
        return otherwise
