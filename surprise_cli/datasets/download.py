"""Getting a dataset's files into its folder, whole or not at all."""

import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from surprise_cli.core.errors import DataError
from surprise_cli.datasets.known import Download
from surprise_cli.io.files import unpacked_limit
from surprise_cli.io.writing import replacing

MAX_MEMBERS = 100_000


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]


def download(source: Download, folder: Path) -> None:
    """SURPRISE_MIRROR names another server that holds the same files; checksums still apply."""
    import pooch

    name, mirror = source.url.rsplit("/", 1)[1], os.environ.get("SURPRISE_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}" if mirror else source.url
    pooch.get_logger().setLevel("ERROR")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".download-") as scratch:
        try:
            downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)
            fetched = pooch.retrieve(url, source.checksum, name, scratch, downloader=downloader)
            if missing := set(source.files.values()) - copy_from(Path(fetched), source.files.values(), folder):
                raise ValueError(f"it holds no {min(missing)}")
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash of downloaded file" in str(error) else str(error)[:200]
            raise DataError(
                f"Cannot download {url}: {cause}. Nothing was kept. Get the file another way, then run: "
                "surprise-cli fetch CONFIG --from FOLDER_OR_ARCHIVE"
            ) from None


def copy_from(source: Path, names: Collection[str], folder: Path, dataset: str = "") -> set[str]:
    """Copy whichever of the named files a folder, an archive or a single file holds. Returns their names."""
    try:
        with _members(source, names) as members, ExitStack() as all_or_none:
            chosen: dict[str, _Member] = {}
            for name in names:
                found = [member for member in members if PurePosixPath(member.name).name == name]
                found = [member for member in found if dataset in PurePosixPath(member.name).parts] or found
                if len(found) > 1:
                    raise DataError(
                        f"{source} holds {len(found)} files called {name}. Name the folder of the right one."
                    )
                chosen |= {name: found[0]} if found else {}
            for name, member in chosen.items():
                with member.open() as file, all_or_none.enter_context(replacing(folder / name)).open("wb") as copy:
                    shutil.copyfileobj(file, copy)
            return set(chosen)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise DataError(f"{source}: is not a folder, or a whole zip or tar archive ({str(error)[:80]}).") from None


@contextmanager
def _members(source: Path, names: Collection[str]) -> Iterator[list[_Member]]:
    if not source.exists():
        raise DataError(f"{source}: does not exist. Give --from a folder or an archive.")
    if source.is_dir() or source.name in names:
        paths = [path for name in names for path in source.rglob(name)] if source.is_dir() else [source]
        yield [_Member(path.as_posix(), 0, partial(path.open, "rb")) for path in paths if path.is_file()]
    elif zipfile.is_zipfile(source) or source.suffix == ".zip":
        with zipfile.ZipFile(source) as zipped:
            yield _checked(
                source, (_Member(m.filename, m.file_size, partial(zipped.open, m)) for m in zipped.infolist())
            )
    else:
        with tarfile.open(source) as tar:
            yield _checked(source, (_Member(m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile()))


def _checked(source: Path, members: Iterator[_Member]) -> list[_Member]:
    checked, room = [], unpacked_limit(source.stat().st_size)
    for member in members:
        path, room = PureWindowsPath(member.name), room - member.size
        if path.anchor or ".." in path.parts:
            raise DataError(f"{source}: refused, because '{member.name}' points outside the archive's folder.")
        checked.append(member)
        if room < 0 or len(checked) > MAX_MEMBERS:
            raise DataError(f"{source}: refused, because it unpacks to an absurd size.")
    return checked
