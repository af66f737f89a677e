"""The six stages. Each builds what it lacks from those before it, and says what it built or reused."""

import logging
import platform
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from surprise_cli.core.cache import Cache, code_version
from surprise_cli.core.components import as_config, content_key
from surprise_cli.core.hashing import checksum, digest
from surprise_cli.core.threads import in_background, parallel_map
from surprise_cli.data.preparation import prepare
from surprise_cli.datasets.known import KNOWN
from surprise_cli.experiment.cluster import executor_for
from surprise_cli.experiment.config import Config
from surprise_cli.experiment.folder import Results
from surprise_cli.experiment.sources import Sources, fetch
from surprise_cli.io.reader import Reader
from surprise_cli.io.writing import write_table
from surprise_cli.report.page import write_report
from surprise_cli.space.cache import SpaceCache, SpaceSpec
from surprise_cli.studies.base import Tables
from surprise_cli.studies.lab import Executor, Lab

log = logging.getLogger(__name__)
STAGES = ("fetch", "preprocess", "distances", "recommend", "evaluate", "report")
_LIBRARIES = (
    "surprise-cli numpy scipy pandas pyarrow numba gensim pystemmer statsmodels matplotlib torch sentence-transformers"
)


class Run:
    """One config, taken as far as the stage `last`."""

    def __init__(
        self, config: Config, last: str, data_dir: Path, results_dir: Path, scheduler: str | None = None
    ) -> None:
        self.config, self.last, self.data_dir, self.scheduler = config, last, data_dir, scheduler
        self.results, self.cache = Results(results_dir, config.name), Cache(data_dir)
        self.manifest: dict[str, Any] = {"name": config.name, "stage": last, "config": as_config(config), "seconds": {}}

    def _reaches(self, stage: str, last: str | None = None) -> bool:
        return STAGES.index(stage) <= STAGES.index(last or self.last)

    def execute(self, origin: Path | None = None) -> Path:
        """Returns the folder that holds what the last stage made."""
        with self._timed("fetch"):
            sources = fetch(self.config, self.data_dir, origin)
        if self.last == "fetch":
            return sources.paths["ratings"].parent
        inputs = {role: {"path": str(path), "sha256": checksum(path)} for role, path in sources.paths.items()}
        folders = [
            Path(encoder) for model in self.config.model if Path(encoder := getattr(model, "encoder", "\0")).is_dir()
        ]
        fingerprint = digest(
            content_key(self.config), [each["sha256"] for each in inputs.values()], *folders, code_version()
        )
        self.manifest |= {"fingerprint": fingerprint, "inputs": inputs}
        with self.results.held():
            earlier = self.results.manifest()
            same = earlier.get("fingerprint") == fingerprint and self.results.intact(earlier)
            done = earlier["stage"] if same else "fetch"
            if self._reaches("recommend") and self._reaches(self.last, done):
                log.info("%s: reused %s, as nothing has changed", self.last, self.results.folder)
                return self.results.folder
            if done == "evaluate" and self.last == "report":
                log.info("evaluate: reused %s", self.results.folder)
                self.manifest, draft = earlier | {"stage": self.last}, self.results.draft(earlier["files"])
            else:
                draft = self.results.draft()
                with executor_for(self.scheduler if self._reaches("distances") else None) as executor:
                    self._compute(sources, executor, draft)
            return self._finish(draft, earlier)

    def _compute(self, sources: Sources, executor: Executor, draft: Path) -> None:
        config = self.config
        with self._timed("preprocess"):
            lab = self._preprocess(sources, executor, draft)
        if self._reaches("distances"):
            with self._timed("distances"):
                self._distances(lab)
        steps: dict[str, Callable[[Lab, Config], Tables]] = {
            "recommend": config.study.recommend,
            "evaluate": config.study.evaluate,
        }
        for stage in filter(self._reaches, steps):
            with self._timed(stage):
                tables = steps[stage](lab, config)
                _write(tables, draft)
                for row in tables["counts"].groupby("what")["count"].sum().items() if "counts" in tables else ():
                    log.warning("%s: %s: %s", stage, row[0].replace("_", " "), f"{row[1]:,}")

    def _preprocess(self, sources: Sources, executor: Executor, draft: Path) -> Lab:
        config = self.config
        reader = Reader(config.dataset)
        read = reader.dataset(**sources.paths, dialects=sources.dialects)
        reader.require_named_columns()
        prepared = prepare(read, config.needs(), config.study.split(config), config.seed, config.dataset.min_ratings)
        ratings, held = prepared.dataset.ratings, prepared.held_out
        facts = {"users": int((ratings.known.lengths > 0).sum()), "items": len(ratings.items), "ratings": len(ratings)}
        facts |= {"held_out": int(held.counts.sum())} if held else {}
        reasons = prepared.rejected.reason.value_counts().to_dict()
        credit = KNOWN[config.dataset.name].credit if config.dataset.name else ""
        self.manifest |= {
            "data": facts | {"credit": credit, "rejected_items": reasons, "left_out": prepared.left_out},
            "configs": len(config.cells()),
        }
        log.info(
            "preprocess: kept %s", ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in facts.items())
        )
        for what, count in (
            {f"items rejected ({reason})": n for reason, n in reasons.items()} | prepared.left_out
        ).items():
            log.info("preprocess: %s: %s", what.replace("_", " "), f"{count:,}")
        skipped = len(config.grid()) - len(config.cells())
        log.info(
            "preprocess: %d configs%s", len(config.cells()), f", leaving out {skipped} incompatible" * bool(skipped)
        )
        write_table(prepared.rejected, draft / "rejected.csv")

        spaces = SpaceCache(prepared.dataset, self.cache, config.memory)
        models = list(dict.fromkeys(spec.model for spec in config.specs()))
        later = [model for model in models if model.slow and self._reaches("distances")]
        for model in later:
            in_background(partial(spaces.vectors, model))
        parallel_map(spaces.vectors, [model for model in models if model not in later])
        return Lab(spaces, config.limits, config.seed, held, executor, self.cache)

    def _distances(self, lab: Lab) -> None:
        if not lab.spaces.holds_matrices:
            log.info(
                "distances: a matrix of %s items is beyond the memory budget, so blocks come from the vectors",
                f"{lab.spaces.size:,}",
            )
            return
        # Later stages build a slow model's spaces when they come to them, and work on the rest meanwhile.
        ready = [spec for spec in self.config.specs() if self.last == "distances" or not spec.model.slow]
        lab.each(lambda spec: lab.executor.map(_build_space, lab.spaces, [(spec,)]), ready, "distances")

    def _finish(self, draft: Path, earlier: dict[str, Any]) -> Path:
        self.manifest["versions"] = _versions()
        if self.last == "report":
            with self._timed("report"):
                write_report(draft, self.manifest)
        if not self._reaches("recommend") and self._reaches("recommend", earlier.get("stage", "fetch")):
            # An early stage has nothing to put in the place of finished results.
            folder = self.data_dir / "preprocessed" / self.config.name
            return Path(shutil.copytree(draft, folder, dirs_exist_ok=True))
        self.results.publish(self.manifest)
        return self.results.folder

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds = self.manifest["seconds"][stage] = round(time.perf_counter() - start, 3)
        if stage != "fetch":
            log.info("%s: %s (%.1f s)", stage, self.cache.news() or "done", seconds)


def _build_space(spaces: SpaceCache, spec: SpaceSpec) -> None:
    spaces.space(spec)


def _write(tables: Tables, draft: Path) -> None:
    """Configs that share their lists share the work of writing them."""
    names: dict[int, list[str]] = {}
    for name, table in tables.items():
        names.setdefault(id(table), []).append(name)

    def write(alike: list[str]) -> None:
        write_table(tables[alike[0]], draft / f"{alike[0]}.csv")
        for name in alike[1:]:
            shutil.copyfile(draft / f"{alike[0]}.csv", draft / f"{name}.csv")

    parallel_map(write, names.values())


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
