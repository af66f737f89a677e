"""A saved re-ranker: a folder of JSON and plain arrays, with a manifest that holds the checksum of each."""

import json
import re
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surprise_cli.core.components import as_config, without_folders
from surprise_cli.core.errors import ConfigError, DataError, SurpriseError, examples
from surprise_cli.core.families import Family
from surprise_cli.core.hashing import checksum
from surprise_cli.core.settings import validate
from surprise_cli.core.store import Arrays
from surprise_cli.rerankers import METHODS
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.distances import KINDS
from surprise_cli.rerankers.distances.table import DistanceSource
from surprise_cli.space.distances import DISTANCES

FORMAT = 1
MANIFEST = "reranker.json"
_MARK = "surprise-cli re-ranker"
_SETTINGS = "settings.json"
_ITEM_IDS = "item_ids.json"
_ARRAY = re.compile(r"(state|distances)\.(\w+)\.npy")
_PLAIN_FIELDS = ("weight", "pool", "top_n", "sorts_by_score", "holds_histories")


@dataclass(frozen=True)
class Parts:
    """All that a `Reranker` is made of."""

    method: RerankMethod
    weight: float
    pool: int
    top_n: int  # What it was tuned for.
    sorts_by_score: bool  # False if the lists that it was fitted to had ranks that contradict their scores.
    holds_histories: bool
    item_ids: Sequence[str]
    state: Arrays
    distances: DistanceSource


def require_replaceable(folder: Path) -> None:
    """Refuse a place that holds anything that `write` did not put there."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise ConfigError(f"{folder} is a file. Save the re-ranker to a new folder.")
    try:
        ours = {MANIFEST, *_manifest(folder)["files"]}
    except DataError:
        ours = set()
    foreign = sorted(path.name for path in folder.iterdir() if path.name not in ours or not path.is_file())
    if foreign:
        raise ConfigError(
            f"{folder} holds {examples(foreign)}, which saving would destroy. Save the re-ranker to a new folder."
        )


def write(parts: Parts, folder: Path) -> None:
    """The folder is built aside and swapped in."""
    if type(parts.distances.distance).__module__ == "function":
        raise ConfigError("A distance that is a function cannot be saved. Make it a subclass of `Distance`.")
    require_replaceable(folder)
    target = folder.resolve()
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:12]}.partial")
    draft = scratch / "new"
    previous = scratch / "previous"
    try:
        draft.mkdir(parents=True)
        _write_files(parts, draft)
        if target.exists():
            target.rename(previous)
        draft.rename(target)
    except OSError as error:
        raise SurpriseError(f"Cannot write {folder}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)


def _write_files(parts: Parts, folder: Path) -> None:
    settings = {name: getattr(parts, name) for name in _PLAIN_FIELDS}
    settings["method"] = without_folders(as_config(parts.method))
    settings["distance"] = without_folders(as_config(parts.distances.distance))
    settings["distances_from"] = parts.distances.kind
    (folder / _SETTINGS).write_text(json.dumps(settings, indent=2, default=str) + "\n", encoding="utf-8")
    (folder / _ITEM_IDS).write_text(json.dumps(list(parts.item_ids)), encoding="utf-8")
    for group, arrays in (("state", parts.state), ("distances", parts.distances.arrays)):
        for name, array in arrays.items():
            file_name = f"{group}.{name}.npy"
            if not _ARRAY.fullmatch(file_name) or np.asarray(array).dtype.hasobject:
                raise ConfigError(f"Cannot save '{name}': a re-ranker's state must be plain arrays, named by words.")
            np.save(folder / file_name, array, allow_pickle=False)
    files = {path.name: checksum(path) for path in sorted(folder.iterdir())}
    manifest = {"kind": _MARK, "format": FORMAT, "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def read(folder: Path, plug_ins: Sequence[type]) -> Parts:
    files = _manifest(folder)["files"]
    for name, expected in files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise _damaged(folder, f"{name} has changed since it was saved")
    if unlisted := [path.name for path in folder.iterdir() if _is_ours(path.name) and path.name not in files]:
        raise _damaged(folder, f"{MANIFEST} does not list {examples(unlisted)}")
    try:
        settings = json.loads((folder / _SETTINGS).read_text(encoding="utf-8"))
        arrays: dict[str, Arrays] = {"state": {}, "distances": {}}
        for match in filter(None, map(_ARRAY.fullmatch, files)):
            arrays[match[1]][match[2]] = np.load(folder / match[0], allow_pickle=False)
        distance = _component(DISTANCES, settings["distance"], plug_ins, folder)
        return Parts(
            method=_component(METHODS, settings["method"], plug_ins, folder),
            item_ids=json.loads((folder / _ITEM_IDS).read_text(encoding="utf-8")),
            state=arrays["state"],
            distances=KINDS[settings["distances_from"]](distance, arrays["distances"]),
            **{name: settings[name] for name in _PLAIN_FIELDS},
        )
    except ConfigError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"it cannot be read ({error!r:.200})") from error


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} is not a saved re-ranker: there is no {MANIFEST} in it.")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except OSError, ValueError:
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    if not isinstance(manifest, dict) or manifest.get("kind") != _MARK:
        raise DataError(f"{folder} is not a saved re-ranker: its {MANIFEST} is not one of ours.")
    version = manifest.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise DataError(
            f"{folder} was saved in format {version} by a newer surprise-cli, and this one reads format {FORMAT}. "
            "Upgrade, or save the re-ranker again."
        )
    files = manifest.get("files")
    if version != FORMAT or not isinstance(files, dict) or not all(map(_is_ours, files)):
        raise _damaged(folder, f"{MANIFEST} is not as it was written")
    return manifest


def _is_ours(name: str) -> bool:
    return name in (_SETTINGS, _ITEM_IDS) or _ARRAY.fullmatch(name) is not None


def _damaged(folder: Path, fault: str) -> DataError:
    return DataError(f"The re-ranker in {folder} is damaged: {fault}. Copy it or save it again.")


def _component(family: Family, saved: dict[str, Any], plug_ins: Sequence[type], folder: Path) -> Any:
    """A folder is data, so it never chooses a module to import: the caller hands over any class of their own."""
    parameters = dict(saved)
    name = parameters.pop("name")
    offered = {plug_in.__qualname__: plug_in for plug_in in plug_ins if issubclass(plug_in, family.base)}
    own_class = name.partition(":")[2]
    kind: Any = offered.get(own_class) if own_class else family.members.get(name)
    if kind is None:
        raise ConfigError(
            f"The re-ranker in {folder} uses the {family.kind} '{name}', which is not built in. Import its class, and "
            f"pass it: Reranker.load(folder, plug_ins=[{own_class or 'TheClass'}])."
        )
    # A part such as curiosity's `counts` has done its work by now. It is not parsed, as that could import a module.
    for key, field in kind.model_fields.items():
        if any(isinstance(each, Family) for each in field.metadata):
            parameters.pop(key, None)
    return validate(kind, parameters)
