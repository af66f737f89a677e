import gzip
import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import helpers
import pandas as pd
import pytest

from surprise_cli.datasets import download as downloading
from surprise_cli.datasets.known import KNOWN
from surprise_cli.io import files as data_files

MEMBERS = {
    "ml-100k/u.data": "1\t10\t5\t100\n2\t20\t3\t200\n",
    "ml-100k/u.item": "10|Café|||url" + "|0" * 19,
    "ml-100k/README": "",
}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text.encode("latin-1"))
    return buffer.getvalue()


ARCHIVE = zipped(MEMBERS)


def kept():
    return sorted(path.name for path in Path("data").rglob("*") if path.is_file())


@pytest.fixture
def mirror(monkeypatch):
    """Serves `mirror.body` for ml-100k.zip, whose checksum is taken to be that of ARCHIVE."""

    class Mirror(BaseHTTPRequestHandler):
        body = ARCHIVE
        status = 200
        busy_for = 0  # Requests.
        requests = 0

        def do_GET(self):
            Mirror.requests += 1
            status = 503 if self.requests <= self.busy_for else self.status
            self.send_response(status if self.path == "/ml-100k.zip" else 404)
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            self.wfile.write(self.body)

    monkeypatch.setattr(downloading, "RETRY_WAITS", (0, 0))
    known = KNOWN["ml-100k"]
    download = replace(known.downloads[0], checksum="sha256:" + hashlib.sha256(ARCHIVE).hexdigest())
    monkeypatch.setitem(KNOWN, "ml-100k", replace(known, downloads=(download,)))
    with helpers.serving(Mirror) as Mirror.url:
        monkeypatch.setenv("SURPRISE_MIRROR", Mirror.url)
        yield Mirror


def test_a_download_is_checked_unpacked_and_reused(cli, mirror):
    cli("fetch", "single")
    assert "reused" in cli("preprocess", "single").stderr
    assert (kept(), mirror.requests) == (["u.data", "u.item"], 1)


def test_a_download_is_tried_again_and_names_the_address_that_it_used(cli, mirror, monkeypatch):
    monkeypatch.setenv("SURPRISE_MIRROR", mirror.url.replace("//", "//ann:hunter2@"))
    mirror.busy_for = 2
    said = cli("fetch", "single").stderr
    assert (kept(), mirror.requests) == (["u.data", "u.item"], 3)
    assert f"downloading {mirror.url}/ml-100k.zip" in said and said.count("HTTP 503") == 2
    assert "grouplens" not in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ("checksum", "checksum is wrong", 1),
        ("cut short", "IncompleteRead", 3),
        ("not found", "HTTP 404", 1),
        ("not https", "SSL", 0),
    ],
)
def test_a_failed_download_keeps_nothing_and_points_to_from(cli, mirror, monkeypatch, fault, cause, requests):
    mirror.body = {"checksum": ARCHIVE[::-1], "cut short": ARCHIVE[:50]}.get(fault, ARCHIVE)
    mirror.status = 404 if fault == "not found" else 200
    if fault == "not https":
        monkeypatch.setenv("SURPRISE_MIRROR", mirror.url.replace("http", "https"))
    error = cli("fetch", "single", status=1).stderr
    assert "/ml-100k.zip" in error and "--from" in error and not kept()
    assert cause in error.splitlines()[-1] and mirror.requests == requests


@pytest.mark.parametrize("origin", ["copy.zip", "copy.tar.gz", "copy", "copy/ml-100k"])
def test_from_takes_a_folder_or_an_archive(cli, origin):
    Path("copy.zip").write_bytes(ARCHIVE)
    zipfile.ZipFile("copy.zip").extractall("copy")
    with tarfile.open("copy.tar.gz", "w:gz") as archive:
        archive.add("copy")
    cli("fetch", "single", "--from", origin)
    assert Path("data/ml-100k/u.data").read_text() == MEMBERS["ml-100k/u.data"]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (zipped(MEMBERS | {"../escaped": "x"}), "points outside"),
        (zipped({"/tmp/u.data": "x"}), "points outside"),
        (zipped({"u.data": "0" * 10**7}), "absurd size"),
        (zipped({"other.txt": ""}), "holds none of the files"),
        (ARCHIVE[:100], "whole zip or tar archive"),
    ],
    ids=range(5),
)
def test_a_bad_archive_is_refused(cli, archive, message, monkeypatch):
    monkeypatch.setattr(data_files, "EXPANSION_FLOOR", 10**6)
    Path("bad.zip").write_bytes(archive)
    assert message in cli("fetch", "single", "--from", "bad.zip", status=1).stderr
    assert not kept()


def test_amazon_books_keeps_books_with_categories_and_users_with_ten_ratings(cli, small):
    ratings, items = small
    Path("amazon").mkdir()
    light = ratings.head(9).assign(user_id=999)
    lines = (
        f"A{row.user_id:012},{row.item_id:010},{row.rating}.0,{row.timestamp}\n"
        for row in pd.concat([ratings, light]).itertuples()
    )
    Path("amazon/ratings_Books.csv").write_text("".join(lines))
    paths = {
        row.item_id: [["Books", genre] for genre in row.genres.split("|")] if row.item_id % 10 else [["Books"]]
        for row in items.itertuples()
    }
    meta = "\n".join(
        repr({"asin": f"{item:010}", "salesRank": {"Books": item}, "categories": own}) for item, own in paths.items()
    )
    Path("amazon/meta_Books.json.gz").write_bytes(gzip.compress(meta.encode()))
    cli("run", "amazon-books", "--from", "amazon")
    curves = pd.read_csv("results/amazon-books/curves.csv")
    counts = ratings[ratings.item_id % 10 > 0].groupby("user_id").size()
    assert curves.user_id.tolist() == [f"A{user:012}" for user in counts.index[counts >= 10]]
    assert (pd.read_csv("results/amazon-books/rejected.csv").reason == "no topics").sum() == 9
