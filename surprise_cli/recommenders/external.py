"""Lists that another system made, as an algorithm."""

from collections import Counter

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.core.settings import InputPath
from surprise_cli.data.lists import Lists, one_system
from surprise_cli.data.ratings import Ratings
from surprise_cli.io.columns import Dialect
from surprise_cli.io.inputs.lists import system_name
from surprise_cli.io.reader import Reader
from surprise_cli.recommenders.base import ListMaker, Recommender, Request, Scorer, Training


class ExternalLists(Recommender, Dialect):
    """Lists from the file at `path`, in any form that `score` reads, cut to `top_n`."""

    name = "lists"

    path: InputPath
    title: str | None = Field(None, min_length=1)
    system: str | None = None
    drop_unknown: bool = False

    @property
    def label(self) -> str:
        return self.title or self.system or system_name(self.path)

    @property
    def title_when_tuned(self) -> str:
        return self.label

    @property
    def reads_a_file(self) -> bool:
        return True

    def fit(self, training: Training) -> Scorer:
        raise ConfigError(
            f"algorithm: this study scores items outside the lists, which {self.path} cannot do. "
            "Use a built-in algorithm or a plug-in; for a file of lists, see `rerank` and `drift`."
        )

    def list_maker(self, training: Training) -> ListMaker:
        return lambda request: self.read(training.ratings, request)[0]

    def read(self, ratings: Ratings, request: Request) -> tuple[Lists, Counter[str]]:
        """The lists of the users asked for, and counts of what was left out."""
        reader = Reader(self)
        matched = one_system(reader.lists(self.path), self.system).match(ratings, self.drop_unknown, request.top_n)
        reader.require_named_columns()
        lists = matched.lists.where(np.isin(matched.lists.users, request.users))
        if not len(lists):
            raise DataError(f"{self.path} has no list for any of the sampled users. Set `users: all`.")
        left_out = matched.left_out
        left_out["users_without_list"] = len(request.users) - len(lists.distinct_users)
        return lists, left_out
