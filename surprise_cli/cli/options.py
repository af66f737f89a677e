"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from surprise_cli.cli import files
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.core import defaults

type Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class Share(click.FloatRange):
    """From 0 to 1. NaN would pass every comparison with a threshold."""

    def __init__(self) -> None:
        super().__init__(0, 1)

    def convert(self, value: Any, *where: Any) -> float:
        number = super().convert(value, *where)
        return self.fail("nan is not a number.", *where) if math.isnan(number) else number


class ComponentName(click.ParamType):
    name = "name"

    def convert(self, value: Any, *where: Any) -> Any:
        """A name, or YAML with parameters, such as '{name: svd, rank: 50}'."""
        if not (isinstance(value, str) and value.lstrip().startswith("{")):
            return value
        from surprise_cli.experiment.loading import parse_yaml

        return parse_yaml(value)


data_dir = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="data",
    envvar="SURPRISE_DATA_DIR",
    help="Datasets and the cache.",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to spread the work over, or 'local'.")
ratings = click.option(
    "--ratings", type=FILE, required=True, help="What each user knows: user and item, and any rating and time."
)
held_out = together(
    click.option("--held-out", type=FILE, help="What users chose that the recommender did not see."),
    click.option("--relevant-from", type=float, help="The least held-out rating that counts as a hit."),
)
metrics = click.option(
    "--metric", "metrics", type=ComponentName(), multiple=True, help="Another metric, such as mrr, novelty or gini."
)
system = click.option("--system", help="Which system's lists to use, if the file has several.")
users = click.option("--users", default="all", metavar="N|auto|all", help="Score a seeded sample of so many users.")
list_handling = together(
    click.option("--top-n", type=click.IntRange(1), help="Keep only the first items of each list."),
    click.option("--drop-unknown", is_flag=True, help="Leave out listed items that are outside the catalogue."),
)
audit = together(
    click.option(
        "--min-users",
        type=click.IntRange(1),
        help=f"A gate exits with 1 if fewer are scored.  [default: {defaults.MIN_USERS}]",
    ),
    click.option("--report", type=OUTPUT, help="Write a page that needs no network here: F.html."),
    click.option("--markdown", type=OUTPUT, help="Write a summary for a pull request here."),
    click.option("--json", "as_json", is_flag=True, help="Print everything as JSON."),
    click.option("--segments", type=FILE, help="Users and their attributes, to break every measure down by."),
    users,
    click.option("--new-only", is_flag=True, help="Leave out listed items that their user already knows."),
    list_handling,
)
evaluator = together(
    click.option("--vectors", type=FILE, help="Your own item embeddings. Their items are the catalogue."),
    click.option("--vector-ids", type=FILE, help="The item ids of an .npy file, one a line."),
    click.option("--items", type=FILE, help="Titles, and genres, tags or categories."),
    click.option("--descriptions", type=FILE, help="Item and text, for the text models."),
    click.option(
        "--model",
        type=ComponentName(),
        help=f"{defaults.MODEL} (the default), ratings, svd, topics, titles, terms, doc2vec or sentence.",
    ),
    click.option(
        "--distance",
        type=ComponentName(),
        default=defaults.DISTANCE,
        help="euclidean, cosine, jaccard, kullback-leibler, jensen-shannon or aitchison.",
    ),
    click.option(
        "--limits", type=ComponentName(), default=defaults.LIMITS, help="tight, greedy (as published) or exact."
    ),
    click.option(
        "--min-ratings", type=click.IntRange(1), default=defaults.MIN_RATINGS, help="Leave out users with fewer."
    ),
    files.column,
    files.encoding,
    click.option("--seed", type=int, default=defaults.SEED, help="Fixes samples, peers and random lists."),
    click.option("--memory", default=defaults.MEMORY, help="The budget for matrices and blocks."),
    data_dir,
    scheduler,
)
