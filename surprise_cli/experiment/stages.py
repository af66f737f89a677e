"""The six stages. Each builds what it lacks from those before it, and says what it built or reused."""

import logging
import platform
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from surprise_cli.core.cache import Cache, code_version, installed_versions
from surprise_cli.core.components import as_config, content_key, reusable
from surprise_cli.core.display_text import spoken
from surprise_cli.core.hashing import checksum, digest
from surprise_cli.core.threads import in_background, parallel_map
from surprise_cli.datasets.known import KNOWN
from surprise_cli.evaluation.study.results import GridResult, StudyResult, Tables
from surprise_cli.experiment.config import Config
from surprise_cli.experiment.folder import Results
from surprise_cli.experiment.sources import Sources, fetch
from surprise_cli.experiment.trials import Trial, prepare_trials
from surprise_cli.io.reader import Reader
from surprise_cli.io.writing import write_table
from surprise_cli.report.study_page import study_text, write_study_page
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec

log = logging.getLogger(__name__)
STAGES = ("fetch", "preprocess", "distances", "recommend", "evaluate", "report")
SUMMARY_TEXT = "summary.txt"  # What the terminal shows.
_LIBRARIES = """surprise-cli numpy scipy pandas pyarrow numba gensim pystemmer matplotlib torch sentence-transformers
implicit lenskit"""


def _reaches(last: str, stage: str) -> bool:
    return STAGES.index(stage) <= STAGES.index(last)


class Run:
    """One config, taken as far as the stage `last`."""

    def __init__(
        self, config: Config, last: str, data_dir: Path, results_dir: Path, scheduler: str | None = None
    ) -> None:
        self.config = config
        self.last = last
        self.data_dir = data_dir
        self.scheduler = scheduler if _reaches(last, "distances") else None
        self.results = Results(results_dir, config.name)
        self.manifest: dict[str, Any] = {"name": config.name, "stage": last, "config": as_config(config), "seconds": {}}
        self._cache: Cache | None = None
        self._background: list[Future[Any]] = []

    def execute(self, origin: Path | None = None) -> Path:
        """Returns the folder that holds what the last stage made."""
        with self._timed("fetch"):
            sources = fetch(self.config, self.data_dir, origin)
        if self.last == "fetch":
            return sources.paths["ratings"].parent
        self._note_inputs(sources)
        with self.results.held():
            earlier = self.results.manifest()
            if self._is_done(earlier):
                log.info("%s: reused %s, as nothing has changed", self.last, self.results.folder)
                return self.results.folder
            draft = self.results.draft()
            with self._timed("preprocess"):
                trials = self._preprocess(sources, draft)
            with closing(trials[0].context.executor):
                self._later_stages(trials, draft)
            return self._publish(draft, earlier)

    def _note_inputs(self, sources: Sources) -> None:
        inputs = {role: {"path": str(path), "sha256": checksum(path)} for role, path in sources.paths.items()}
        folders = [folder for model in self.config.model for folder in model.folders]
        contents = [each["sha256"] for each in inputs.values()]
        fingerprint = digest(content_key(self.config), contents, *folders, code_version())
        self.manifest |= {"fingerprint": fingerprint, "inputs": inputs}

    def _is_done(self, earlier: dict[str, Any]) -> bool:
        if not (reusable(self.config) and earlier.get("fingerprint") == self.manifest["fingerprint"]):
            return False
        return (
            _reaches(self.last, "recommend") and _reaches(earlier["stage"], self.last) and self.results.intact(earlier)
        )

    def _preprocess(self, sources: Sources, draft: Path) -> list[Trial]:
        config = self.config
        reader = Reader(config.dataset)
        read = reader.dataset(**sources.paths, dialects=sources.dialects)
        reader.require_named_columns()
        split = config.study.split(config)
        trials = prepare_trials(config, split, config.options(split, self.data_dir, self.scheduler), reader, read)
        store = trials[0].context.spaces.store
        self._cache = store if isinstance(store, Cache) else None
        self.manifest["readings"] = [asdict(reading) for reading in reader.readings]
        self._describe(trials)
        write_table(trials[0].context.prepared.rejected, draft / "rejected.csv")
        if config.save_split and split:
            for trial in trials:
                _write(trial.split_tables(), draft)

        models = list(dict.fromkeys(spec.model for spec in config.specs()))
        later = [model for model in models if model.slow and _reaches(self.last, "distances")]
        spaces = trials[0].context.spaces
        self._background = [in_background(partial(spaces.vectors, model)) for model in later]
        parallel_map(spaces.vectors, [model for model in models if model not in later])
        return trials

    def _describe(self, trials: list[Trial]) -> None:
        """With several trials, the figures are the first one's."""
        prepared = trials[0].context.prepared
        ratings = prepared.dataset.ratings
        sizes = {"users": len(ratings.with_history), "items": len(ratings.items), "ratings": len(ratings)}
        if prepared.held_out:
            sizes["held_out"] = int(prepared.held_out.counts.sum())
        rejected = prepared.rejected.reason.value_counts().to_dict()
        name = self.config.dataset.name
        about = {
            "credit": KNOWN[name].credit if name else "",
            "rejected_items": rejected,
            "left_out": prepared.left_out,
        }
        self.manifest |= {"data": sizes | about, "configs": len(self.config.cells), "trials": len(trials)}

        log.info("preprocess: kept %s", ", ".join(f"{count:,} {spoken(what)}" for what, count in sizes.items()))
        for reason, count in rejected.items():
            log.info("preprocess: items rejected (%s): %s", reason, f"{count:,}")
        for what, count in prepared.left_out.items():
            log.info("preprocess: %s: %s", spoken(what), f"{count:,}")
        plan = f"{len(self.config.cells)} configs"
        if skipped := len(self.config.every_cell()) - len(self.config.cells):
            plan += f", leaving out {skipped} incompatible"
        if len(trials) > 1:
            plan += f", each run {len(trials)} times"
        log.info("preprocess: %s", plan)

    def _later_stages(self, trials: list[Trial], draft: Path) -> None:
        study = self.config.study
        if _reaches(self.last, "distances"):
            with self._timed("distances"):
                self._distances(trials)
        # A stage that is not the last leaves whatever needs a slow model to the next, and so need not wait for it.
        later = [cell for cell in self.config.cells if cell.is_slow and self.last != "recommend"]
        if _reaches(self.last, "recommend"):
            with self._timed("recommend"):
                _write(study.recommend(trials, [cell for cell in self.config.cells if cell not in later]), draft)
        if _reaches(self.last, "evaluate"):
            with self._timed("evaluate"):
                result = study.evaluate(trials)
                _write(result.tables() | study.recommend(trials, later), draft)
                self._note(result)
                report = study.report(result)
                (draft / SUMMARY_TEXT).write_text(study_text(report, self.manifest), encoding="utf-8")
        for job in self._background:
            job.result()
        if self.last == "report":
            with self._timed("report"):
                write_study_page(report, result, self.manifest, draft)

    def _distances(self, trials: list[Trial]) -> None:
        first = trials[0].context
        if not first.spaces.holds_matrices:
            size = f"{first.spaces.size:,}"
            log.info(
                "distances: a matrix of %s items is beyond the memory budget, so blocks come from the vectors", size
            )
            return
        ready = [spec for spec in self.config.specs() if self.last == "distances" or not spec.model.slow]

        def build(job: tuple[Trial, SpaceSpec]) -> None:
            first.executor.map(_build_space, job[0].context.spaces, [(job[1],)])

        first.each(build, product(trials, ready), "distances")

    def _note(self, result: StudyResult) -> None:
        totals: Counter[str] = Counter()
        for row in result.counts.to_dict("records"):
            totals[row["what"]] += row["count"]
        for what, count in totals.items():
            log.warning("evaluate: %s: %s", spoken(what), f"{count:,}")
        self.manifest["flagged"] = totals
        if isinstance(result, GridResult) and len(result.tuning):
            self.manifest["tuned"] = result.tuning[result.tuning.chosen].drop(columns="chosen").to_dict("records")

    def _publish(self, draft: Path, earlier: dict[str, Any]) -> Path:
        self.manifest["versions"] = {"python": platform.python_version()} | installed_versions(_LIBRARIES.split())
        if not _reaches(self.last, "recommend") and _reaches(earlier.get("stage", "fetch"), "recommend"):
            # An early stage has nothing to put in the place of finished results.
            folder = self.data_dir / "preprocessed" / self.config.name
            return Path(shutil.copytree(draft, folder, dirs_exist_ok=True))
        self.results.publish(self.manifest)
        return self.results.folder

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds = round(time.perf_counter() - start, 3)
        self.manifest["seconds"][stage] = seconds
        if self._cache:
            log.info("%s: %s (%.1f s)", stage, self._cache.news() or "done", seconds)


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
