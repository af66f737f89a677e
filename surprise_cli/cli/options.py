"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
THRESHOLD_MISSED = 3
Decorator = Callable[[Any], Any]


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


class Component(click.ParamType):
    name = "name"

    def convert(self, value: Any, *where: Any) -> Any:
        """A name, or YAML with parameters, such as '{name: svd, rank: 50}'."""
        if not (isinstance(value, str) and value.lstrip().startswith("{")):
            return value
        from surprise_cli.experiment.loading import parse_yaml

        return parse_yaml(value)


def _by_role(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write ROLE=NAME, as in user=customer.")
    return {role: name for role, _, name in (pair.partition("=") for pair in pairs)}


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
held_out = click.option("--held-out", type=FILE, help="Ratings that the recommender did not see, for accuracy.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
system = click.option("--system", help="Which system's lists to use, if the file has several.")
list_handling = together(
    click.option("--top-n", type=click.IntRange(1), help="Keep only the first items of each list."),
    click.option("--drop-unknown", is_flag=True, help="Leave out listed items that are outside the catalogue."),
)
setting = together(
    click.option("--vectors", type=FILE, help="Your own item embeddings. Their items are the catalogue."),
    click.option("--vector-ids", type=FILE, help="The item ids of an .npy file, one a line."),
    click.option("--items", type=FILE, help="Titles, and genres, tags or categories."),
    click.option("--descriptions", type=FILE, help="Item and text, for the text models."),
    click.option("--model", type=Component(), help="ratings (the default), svd, topics, terms, doc2vec or sentence."),
    click.option(
        "--distance",
        type=Component(),
        default="cosine",
        help="euclidean, cosine, jaccard, kullback-leibler, jensen-shannon or aitchison.",
    ),
    click.option("--limits", type=Component(), default="tight", help="tight, greedy (as published) or exact."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=_by_role,
        help="A column with an unusual name, or its position.",
    ),
    click.option("--encoding", default="utf-8", help="Of the text files."),
    click.option("--seed", type=int, default=23),
    click.option("--memory", default="2GB", help="The budget for matrices and blocks."),
    data_dir,
    scheduler,
)


def protect_inputs(outputs: list[Path | None], inputs: dict[str, Any]) -> None:
    """Refuse, before any work, an output that would destroy an input or another output."""
    given = (each for value in inputs.values() for each in (value if isinstance(value, tuple) else [value]))
    taken = {path.resolve() for path in given if isinstance(path, Path)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise click.UsageError(f"{path} is already an input or an output of this command. Choose another name.")
        taken.add(path.resolve())
