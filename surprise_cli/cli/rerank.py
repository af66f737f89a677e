"""The `rerank` command."""

from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.cli.options import Component, Share
from surprise_cli.core import defaults


@click.command(cls=files.Command, short_help="Re-rank candidate lists by curiosity or by surprise.")
@options.ratings
@click.option("--lists", type=FILE, required=True, help="Ranked candidates, such as each user's top 100.")
@click.option(
    "--by",
    type=click.Choice(["curiosity", "surprise"]),
    required=True,
    help="Curiosity needs --items with topics, and timed ratings.",
)
@click.option("--weight", type=Share(), default=0.5, help="0 keeps the base order; 1 ignores it.")
@click.option("--out", type=OUTPUT, required=True, help="Write the new lists here.")
@click.option(
    "--pool", type=click.IntRange(1), default=defaults.POOL, help="How many of each list's first items may move."
)
@click.option(
    "--sweep",
    "figure",
    type=OUTPUT,
    callback=files.check_figure,
    help="Try many weights, and draw accuracy against surprise here.",
)
@options.held_out
@click.option("--curves", type=OUTPUT, help="Write each user's curiosity curve here.")
@click.option(
    "--forgetting", type=click.FloatRange(0), default=defaults.FORGETTING, help="How fast exposure to a topic dulls it."
)
@click.option(
    "--counts",
    type=Component(),
    default="catalogue",
    help="Where topics are counted: catalogue, '{name: corpus, path: F}' or '{name: wikipedia, contact: EMAIL}'.",
)
@click.option(
    "--untimed",
    type=click.Choice(["refuse", "shuffle"]),
    default="refuse",
    help="What to do with ratings that have no times.",
)
@options.system
@options.list_handling
@options.evaluator
def rerank(out: Path, figure: Path | None, curves: Path | None, **given: Any) -> None:
    """Trade the base order for each user's own appetite (Abbas & Niu 2019), or for list surprise.

    \b
    Examples:
      surprise-cli rerank --ratings train.csv --lists top100.csv --by surprise --top-n 10 --out new.csv
      surprise-cli rerank ... --by curiosity --items movies.csv --held-out test.csv --sweep tradeoff.svg
    """
    from surprise_cli.report.curiosity_figures import tradeoff
    from surprise_cli.report.formats import as_text
    from surprise_cli.report.parts import Table

    files.protect_inputs([out, figure, curves], given)
    result = surprise_cli.rerank(sweep=figure is not None, **given)
    swept = None if result.sweep is None else result.sweep.assign(name=f"by {given['by']}")
    files.write(
        {
            out: lambda: result.lists,
            curves: result.curves,
            figure: lambda: printing.figure(figure, lambda: tradeoff(swept)),
        }
    )
    if swept is not None:
        shown = [name for name in ("weight", "normalised_surprise", "recall", "ndcg", "kept") if name in swept]
        caption = f"The top {swept.top_n[0]} at each weight, under {swept.limits[0]} limits"
        printing.echo(as_text(Table("sweep", caption, swept[shown])))
    printing.echo(
        f"Re-ranked {(result.lists['rank'] == 1).sum():,} lists by {given['by']} at weight {given['weight']:g}: {out}"
    )
