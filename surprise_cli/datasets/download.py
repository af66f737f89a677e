"""Getting a dataset's files into its folder, whole or not at all."""

import logging
import os
import re
import shutil
import sys
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from surprise_cli.core.errors import DataError
from surprise_cli.core.globbing import files_of
from surprise_cli.datasets.known import Download
from surprise_cli.io.excerpts import escaped, quoted, root_cause
from surprise_cli.io.files import label, unpacked_limit
from surprise_cli.io.writing import replacing

log = logging.getLogger(__name__)
MAX_MEMBERS = 100_000
RETRY_WAITS = (1, 3)  # Seconds before each further attempt.


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]


def download(source: Download, folder: Path) -> None:
    """SURPRISE_MIRROR names another server that holds the same files; checksums still apply."""
    name = source.url.rsplit("/", 1)[1]
    mirror = os.environ.get("SURPRISE_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}" if mirror else source.url
    log.info("fetch: downloading %s", _shown(url))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".download-") as scratch:
        try:
            fetched = _retrieve(url, source.checksum, Path(scratch) / name)
            missing = set(source.files.values()) - copy_from(fetched, source.files.values(), folder)
            if missing:
                raise ValueError(f"it holds no {min(missing)}")
        except (OSError, ValueError) as error:
            raise DataError(
                f"Cannot download {_shown(url)}: {_cause(error, url)}. Get the file another way, then run: "
                "surprise-cli fetch CONFIG --from FOLDER_OR_ARCHIVE"
            ) from error


def _retrieve(url: str, checksum: str | None, target: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)
    attempt = partial(pooch.retrieve, url, checksum, target.name, target.parent, downloader=downloader)
    for wait in RETRY_WAITS:
        try:
            return Path(attempt())
        except OSError as error:
            if not _may_pass(error):
                raise
            log.warning("fetch: %s; trying again in %g s", _cause(error, url), wait)
        time.sleep(wait)
    return Path(attempt())


def _may_pass(error: OSError) -> bool:
    """Whether the same request could succeed a moment later. A bad certificate or a missing file could not."""
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    is_broken = isinstance(error, exceptions.ConnectionError | exceptions.Timeout | exceptions.ChunkedEncodingError)
    return is_broken and not isinstance(error, exceptions.SSLError)


def _cause(error: Exception, url: str) -> str:
    if "hash of downloaded file" in str(error):
        return "its checksum is wrong"
    cause = root_cause(error)
    last_url = getattr(getattr(error, "request", None), "url", None)
    if last_url and _shown(last_url) != _shown(url):
        cause += f" (after a redirect to {_shown(last_url)})"
    return cause


def _shown(url: str) -> str:
    """Without any password or signature."""
    return escaped(re.sub(r"(?<=://)[^/]*@|\?.*", "", url))


def copy_from(source: Path, names: Collection[str], folder: Path, dataset: str = "") -> set[str]:
    """Copy whichever of the named files a folder, an archive or a single file holds. Returns their names."""
    try:
        with _members(source, names) as members, ExitStack() as all_or_none:
            copied = set()
            for name in names:
                member = _member_called(name, members, source, dataset)
                if member is not None:
                    scratch = all_or_none.enter_context(replacing(folder / name))
                    with member.open() as original, scratch.open("wb") as copy:
                        shutil.copyfileobj(original, copy)
                    copied.add(name)
            return copied
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        cause = escaped(error)[:80]
        raise DataError(f"{label(source)}: is not a folder, or a whole zip or tar archive ({cause}).") from None


def _member_called(name: str, members: list[_Member], source: Path, dataset: str) -> _Member | None:
    """Of several, the one in a folder that is named after the dataset."""
    found = [member for member in members if PurePosixPath(member.name).name == name]
    in_own_folder = [member for member in found if dataset in PurePosixPath(member.name).parts]
    found = in_own_folder or found
    if len(found) > 1:
        raise DataError(f"{label(source)} holds {len(found)} files called {name}. Name the folder of the right one.")
    return found[0] if found else None


@contextmanager
def _members(source: Path, names: Collection[str]) -> Iterator[list[_Member]]:
    if not source.exists():
        raise DataError(f"{label(source)}: does not exist. Give --from a folder or an archive.")
    if source.is_dir() or source.name in names:
        paths = [path for path in files_of(source) if path.name in names and path.is_file()]
        yield [_Member(path.as_posix(), 0, partial(path.open, "rb")) for path in paths]
    elif zipfile.is_zipfile(source) or source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            zipped = (_Member(each.filename, each.file_size, partial(archive.open, each)) for each in archive.filelist)
            yield _checked(source, zipped)
    else:
        with tarfile.open(source) as tar:
            tarred = (_Member(each.name, each.size, partial(tar.extractfile, each)) for each in tar if each.isfile())
            yield _checked(source, tarred)


def _checked(source: Path, members: Iterator[_Member]) -> list[_Member]:
    checked = []
    room = unpacked_limit(source.stat().st_size)
    for member in members:
        path = PureWindowsPath(member.name)  # It takes both kinds of slash.
        if path.anchor or ".." in path.parts:
            raise DataError(f"{label(source)}: refused, because {quoted(member.name)} points outside its folder.")
        checked.append(member)
        room -= member.size
        if room < 0 or len(checked) > MAX_MEMBERS:
            raise DataError(f"{label(source)}: refused, because it unpacks to an absurd size.")
    return checked
