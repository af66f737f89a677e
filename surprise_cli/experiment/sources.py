"""The `fetch` stage: from a config's dataset to files on disk."""

import logging
from pathlib import Path
from typing import NamedTuple

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.core.globbing import files_of
from surprise_cli.datasets.download import copy_from, download
from surprise_cli.datasets.known import DEMO, KNOWN, Download
from surprise_cli.datasets.synthetic import generate
from surprise_cli.experiment.config import Config
from surprise_cli.io.columns import Dialect
from surprise_cli.io.excerpts import escaped
from surprise_cli.io.files import form_of
from surprise_cli.io.inputs.vectors import ARRAY_FORMS, ids_beside
from surprise_cli.io.writing import write_table

log = logging.getLogger(__name__)
_ROLES = ("ratings", "items", "descriptions", "vectors", "vector_ids")


class Sources(NamedTuple):
    """By role."""

    paths: dict[str, Path]
    dialects: dict[str, Dialect]


def fetch(config: Config, data_dir: Path, origin: Path | None = None) -> Sources:
    """The config's own files, and those that its known dataset adds. `origin` is a copy of that dataset."""
    settings = config.dataset
    if origin and settings.name in (None, DEMO):
        raise ConfigError("--from is for a dataset that is downloaded, such as ml-1m. This config needs no download.")
    paths = _own_files(config)
    dialects: dict[str, Dialect] = dict.fromkeys(paths, settings)
    if not settings.name:
        log.info("fetch: using your %s", ", ".join(paths))
        return Sources(paths, dialects)

    wanted = {"ratings", "items"}
    if config.needs() & {"english", "descriptions"}:
        wanted.add("descriptions")
    wanted -= paths.keys()
    folder = data_dir / settings.name
    known = _demo(folder) if settings.name == DEMO else _downloaded(settings.name, wanted, folder, origin)
    for role, path in known.paths.items():
        if role in wanted:
            paths[role] = path
            dialects[role] = known.dialects[role]
    return Sources(paths, dialects)


def _own_files(config: Config) -> dict[str, Path]:
    paths = {role: path for role in _ROLES if (path := getattr(config.dataset, role))}
    for role, path in paths.items():
        if not path.exists() and not files_of(path):
            raise DataError(
                f"dataset: the {role} file {escaped(path)} does not exist. Paths are relative to the config."
            )
    # The ids beside an array are an input too, whose checksum must be known.
    lacks_ids = "vectors" in paths and "vector_ids" not in paths and form_of(paths["vectors"]) in ARRAY_FORMS
    if lacks_ids and (ids := ids_beside(paths["vectors"])):
        paths["vector_ids"] = ids
    return paths


def _demo(folder: Path) -> Sources:
    paths = {role: folder / f"synthetic_{role}.csv" for role in ("ratings", "items")}
    is_present = all(path.is_file() for path in paths.values())
    if not is_present:
        for table, path in zip(generate(), paths.values(), strict=True):
            write_table(table, path)
    log.info("fetch: %s the synthetic catalogue in %s", "reused" if is_present else "generated", folder)
    return Sources(paths, dict.fromkeys(paths, Dialect()))


def _downloaded(name: str, wanted: set[str], folder: Path, origin: Path | None) -> Sources:
    downloads = KNOWN[name].downloads
    paths = {role: folder / file for each in downloads for role, file in each.files.items()}
    dialects = {role: Dialect(encoding=each.encoding) for each in downloads for role in each.files}
    if origin:
        names = [path.name for path in paths.values()]
        copied = copy_from(origin, names, folder, name)
        if not copied:
            raise DataError(f"{escaped(origin)} holds none of the files of {name}: {', '.join(names)}.")
        log.info("fetch: copied %s from %s", ", ".join(sorted(copied)), escaped(origin))
    lacking = {role for role in wanted & paths.keys() if not paths[role].is_file()}
    needed = [each for each in downloads if _is_needed(each, lacking)]
    for each in needed:
        download(each, folder)
    if not needed and not origin:
        log.info("fetch: reused %s", folder)
    return Sources({role: path for role, path in paths.items() if path.is_file()}, dialects)


def _is_needed(source: Download, lacking: set[str]) -> bool:
    """Titles and genres are seldom needed, so their absence alone does not fetch a whole archive again."""
    supplied = lacking & source.files.keys()
    if supplied == {"items"}:
        return len(source.files) == 1
    return bool(supplied)
