"""The `fetch` stage: from a config's dataset to files on disk."""

import logging
from pathlib import Path
from typing import NamedTuple

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.datasets.download import copy_from, download
from surprise_cli.datasets.known import DEMO, KNOWN
from surprise_cli.datasets.synthetic import generate
from surprise_cli.experiment.config import Config
from surprise_cli.io.columns import Dialect
from surprise_cli.io.files import form_of
from surprise_cli.io.vectors import ids_beside
from surprise_cli.io.writing import write_table

log = logging.getLogger(__name__)
_ROLES = ("ratings", "items", "descriptions", "vectors", "vector_ids")


class Sources(NamedTuple):
    """By role."""

    paths: dict[str, Path]
    dialects: dict[str, Dialect]


def fetch(config: Config, data_dir: Path, origin: Path | None = None) -> Sources:
    settings = config.dataset
    paths = {role: path for role in _ROLES if (path := getattr(settings, role))}
    for role, path in paths.items():
        if not path.exists():
            raise DataError(f"dataset: the {role} file {path} does not exist. Paths are relative to the config.")
    if origin and settings.name in (None, DEMO):
        raise ConfigError("--from is for a dataset that is downloaded, such as ml-1m. This config needs no download.")
    if "vectors" in paths and "vector_ids" not in paths and form_of(paths["vectors"]) in (".npy", ".npz"):
        paths |= {"vector_ids": ids} if (ids := ids_beside(paths["vectors"])) else {}
    dialects: dict[str, Dialect] = dict.fromkeys(paths, settings)
    if settings.name:
        folder = data_dir / settings.name
        texts = bool(config.needs() & {"english", "descriptions"})
        wanted = {"ratings", "items", *["descriptions"] * texts} - set(paths)
        named = _demo(folder) if settings.name == DEMO else _downloaded(settings.name, wanted, folder, origin)
        for role, (path, encoding) in named.items():
            if role in wanted:
                paths[role], dialects[role] = path, Dialect(encoding=encoding)
    else:
        log.info("fetch: using your %s", ", ".join(paths))
    return Sources(paths, dialects)


def _demo(folder: Path) -> dict[str, tuple[Path, str]]:
    paths = {role: folder / f"synthetic_{role}.csv" for role in ("ratings", "items")}
    present = all(path.is_file() for path in paths.values())
    if not present:
        for table, path in zip(generate(), paths.values(), strict=True):
            write_table(table, path)
    log.info("fetch: %s the synthetic catalogue in %s", "reused" if present else "generated", folder)
    return {role: (path, "utf-8") for role, path in paths.items()}


def _downloaded(name: str, wanted: set[str], folder: Path, origin: Path | None) -> dict[str, tuple[Path, str]]:
    downloads = KNOWN[name].downloads
    files = {role: (folder / file, each.encoding) for each in downloads for role, file in each.files.items()}
    if origin:
        names = [path.name for path, _ in files.values()]
        if not (copied := copy_from(origin, names, folder, name)):
            raise DataError(f"{origin} holds none of the files of {name}: {', '.join(names)}.")
        log.info("fetch: copied %s from %s", ", ".join(sorted(copied)), origin)
    # Titles and genres are seldom needed, so their absence alone starts no download.
    lacking = {role for role in wanted & files.keys() if not files[role][0].is_file()}
    needed = [
        each
        for each in downloads
        if lacking & each.files.keys() and (lacking & each.files.keys() != {"items"} or len(each.files) == 1)
    ]
    for each in needed:
        log.info("fetch: downloading %s", each.url)
        download(each, folder)
    if not (needed or origin):
        log.info("fetch: reused %s", folder)
    return {role: (path, encoding) for role, (path, encoding) in files.items() if path.is_file()}
