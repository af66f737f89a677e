"""The `rerank` command."""

from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.cli.options import ComponentName, Share
from surprise_cli.core import defaults


@click.command(cls=files.Command, short_help="Open the bubble: re-rank candidates, within a budget of accuracy.")
@options.ratings
@click.option("--lists", type=FILE, required=True, help="Each user's candidates, such as a top 100, with any scores.")
@click.option("--out", type=OUTPUT, help="Write the new lists here.")
@click.option(
    "--by",
    type=ComponentName(),
    default=defaults.RERANK_BY,
    help="surprise, depth (which also lowers bubble depth), mmr, dpp, curiosity or module:Class. "
    "Curiosity needs --items with topics, and timed ratings.",
)
@options.held_out
@click.option(
    "--max-loss",
    type=Share(),
    help=f"The share of NDCG that may be lost.  [default: {defaults.MAX_LOSS}, with --held-out and no --weight]",
)
@click.option("--weight", type=Share(), help="0 keeps the base order; 1 ignores it.  [default: a gentle one]")
@click.option(
    "--save", type=click.Path(path_type=Path), metavar="FOLDER", help="Save the re-ranker here, for Reranker.load."
)
@click.option(
    "--sweep",
    "figure",
    type=OUTPUT,
    callback=files.check_figure,
    help="Try every method at several weights, and draw what each gains for its loss here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@click.option(
    "--pool", type=click.IntRange(1), default=defaults.POOL, help="How many of each list's first items may move."
)
@click.option("--users", metavar="N|auto|all", help="Measure surprise, depth and diversity on a sample of this size.")
@click.option("--curves", type=OUTPUT, help="Write each user's curiosity curve here.")
@click.option(
    "--forgetting", type=click.FloatRange(0), default=defaults.FORGETTING, help="How fast exposure to a topic dulls it."
)
@click.option(
    "--counts",
    type=ComponentName(),
    default=defaults.COUNTS,
    help="Where topics are counted: catalogue, '{name: corpus, path: F}' or '{name: wikipedia, contact: EMAIL}'.",
)
@click.option(
    "--untimed",
    type=click.Choice(["refuse", "shuffle"]),
    default=defaults.UNTIMED,
    help="What curiosity does with ratings that have no times.",
)
@options.metrics
@options.system
@options.list_handling
@options.evaluator
def rerank(
    out: Path | None, save: Path | None, figure: Path | None, curves: Path | None, as_json: bool, **given: Any
) -> None:
    """Trade a little accuracy for surprise, and see each measure before and after.

    \b
    Examples:
      surprise-cli rerank --ratings train.csv --lists top100.csv --top-n 10 --out new.csv
      surprise-cli rerank --ratings train.csv --lists top100.csv --held-out validation.csv \\
          --max-loss 0.02 --top-n 10 --out new.csv --save reranker --sweep frontiers.svg
    """
    from surprise_cli.report import reranking as report
    from surprise_cli.rerankers.storage import require_replaceable

    outputs = [out, figure, curves]
    if not (out or save or figure):
        raise click.UsageError("Say what to write: --out for the new lists, --save or --sweep.")
    files.protect_inputs(outputs, given, as_json)
    if save:
        require_replaceable(save)
        if any(path.resolve().is_relative_to(save.resolve()) for path in filter(None, outputs)):
            raise click.UsageError(f"{save} is for the re-ranker alone. Write the other outputs elsewhere.")

    result = surprise_cli.rerank(sweep=figure is not None, **given)
    # Whatever can fail comes before anything is written.
    text = printing.as_json(report.rerank_json(result)) if as_json else report.rerank_text(result, out or save)
    reranker = result.reranker if save else None
    files.write(
        {
            out: lambda: result.lists,
            curves: result.curves,
            figure: lambda: printing.figure(figure, lambda: report.frontier_figure(result)),
        }
    )
    if reranker and save:
        reranker.save(save)
    printing.echo(text, to_stderr=files.to_stdout(outputs))
