"""What the adapters share: labels, the library's version, and the checks of a model's name and parameters."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from surprise_cli.core.components import assignments
from surprise_cli.core.errors import ConfigError, DataError, SurpriseError, import_extra, suggestion
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders.base import ListMaker, Recommender, Request, Training


class Adapter(Recommender):
    """One `model` of a library. `name` is the library's module.

    `fit` gives -inf to an item that the model has no score for.
    """

    classes: ClassVar[dict[str, str]]  # For each model, the full name of its class in the library.

    model: str

    @classmethod
    def library_version(cls) -> str:
        return import_extra(cls.name).__version__

    @model_validator(mode="after")
    def _suits_the_library(self) -> Self:
        """Faults are found as a config is read, not an hour into its run."""
        if self.model not in self.classes:
            raise ConfigError(f"{self.name} has no model '{self.model}'. {suggestion(self.model, self.classes)}")
        accepted = self.accepted_parameters()
        for key in self.parameters:
            if key not in accepted:
                raise ConfigError(f"{self.title_when_tuned} has no parameter '{key}'. {suggestion(key, accepted)}")
        self.check_values()
        return self

    def accepted_parameters(self) -> Collection[str]:
        """Those that this model takes."""
        raise NotImplementedError

    def check_values(self) -> None:
        """Override this where no field checks the parameters."""

    @property
    def parameters(self) -> dict[str, object]:
        """Those that were given. The library's own defaults stand for the rest."""
        return {key: value for key, value in self.changed.items() if key != "model"}

    @property
    def model_class(self) -> Any:
        module, _, name = self.classes[self.model].rpartition(".")
        found = getattr(import_extra(module), name, None)
        if found is None:
            raise SurpriseError(f"{self.name} {self.library_version()} has no {name}. Upgrade {self.name}.")
        return found

    @property
    def title_when_tuned(self) -> str:
        return f"{self.name}-{self.model}"

    @property
    def label(self) -> str:
        """Such as `implicit-als-factors=32`."""
        return "-".join([self.title_when_tuned, *assignments(self.parameters)])

    def list_maker(self, training: Training) -> ListMaker:
        """As in the library, a list is short if the model has a score for too few items."""
        model = self.fitted(training)

        def make(request: Request) -> Lists:
            lists = model.recommend(request)
            assert lists.scores is not None
            return lists.keep(lists.scores > -np.inf)

        return make

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        """Around calls to the library, which may raise anything: say which of a grid's algorithms failed."""
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise DataError(
                f"Algorithm '{self.label}' failed in {self.name} ({cause}). Check its parameters."
            ) from error
