"""The commands for other people's lists."""

import textwrap
from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.cli.options import Component, Share
from surprise_cli.core.errors import DataError


@click.command(cls=files.Command, short_help="Score your recommender's lists.")
@options.ratings
@click.option("--lists", type=FILE, required=True, multiple=True, help="Ranked lists. Repeat it to compare systems.")
@click.option("--out", type=OUTPUT, help="Write each user's scores here.")
@click.option("--explain", type=OUTPUT, help="Write each listed item's surprise, and its nearest known item, here.")
@click.option("--fail-under", type=Share(), help="Exit with 3 if a system's mean is below this.")
@options.as_json
@click.option(
    "--metric", "metrics", type=Component(), multiple=True, help="Another metric, such as recall, novelty or zhang."
)
@options.held_out
@click.option(
    "--primitive", type=Component(), default="popular", help="The algorithm, or file of lists, that counts as obvious."
)
@options.list_handling
@options.setting
def score(
    lists: tuple[Path, ...],
    out: Path | None,
    explain: Path | None,
    fail_under: float | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Score your recommender's lists, beside popular and random ones for the same users.

    Files may be CSV, TSV, '::', Parquet or JSON Lines, compressed or not; lists may be long, wide or nested.

    \b
    Examples:
      surprise-cli score --ratings train.csv --lists top10.csv --out scores.csv
      surprise-cli score --ratings train.csv --lists old.csv --lists new.csv --vectors items.npy
    """
    files.protect_inputs([out, explain], given | {"lists": lists})
    result = surprise_cli.score(lists=list(lists), **given)
    files.write({out: lambda: result.users, explain: result.explain})
    systems = result.summary[~result.summary.yardstick]
    missed = systems[systems["mean"] < (fail_under or 0)]
    if as_json:
        first = systems.iloc[0][["users", "mean", "ci_low", "ci_high", "limits", "model", "distance"]].to_dict()
        tables = {
            "systems": systems,
            "yardsticks": result.summary[result.summary.yardstick],
            "comparisons": result.comparisons,
        }
        printing.echo_json(first | tables | {"left_out": result.left_out, "passed": missed.empty})
    else:
        printing.echo_score(result.summary, result.comparisons)
    if len(missed):
        printing.miss(
            "; ".join(f"{row.system} scores {row['mean']:.4f}, under {fail_under}" for _, row in missed.iterrows())
        )


@click.command(cls=files.Command, short_help="Track surprise over time, to catch a bubble as it forms.")
@options.ratings
@click.option("--lists", type=FILE, required=True, help="Ranked lists, each with the time when it was made.")
@click.option("--period", type=click.Choice(["day", "week", "month", "quarter", "year"]), default="month")
@click.option("--out", type=OUTPUT, help="Write a row for each period here.")
@click.option("--changes", type=OUTPUT, help="Write each user's change here, the greatest fall first.")
@click.option(
    "--figure", type=OUTPUT, callback=files.check_figure, help="Draw the time series here: .svg, .pdf or .png."
)
@click.option("--max-drop", type=Share(), help="Exit with 3 if surprise fell significantly, and by more than this.")
@options.as_json
@options.system
@options.list_handling
@options.setting
def drift(
    out: Path | None, changes: Path | None, figure: Path | None, max_drop: float | None, as_json: bool, **given: Any
) -> None:
    """Score each list against what its user knew, and the catalogue that existed, when it was made.

    \b
    Example:
      surprise-cli drift --ratings events.csv --lists served.csv --period week --max-drop 0.02 --out drift.csv
    """
    from surprise_cli.report.drift import period_table, timeline

    files.protect_inputs([out, changes, figure], given)
    result = surprise_cli.drift(**given)
    plot = result.periods.assign(name=given["system"] or "your lists")
    files.write(
        {out: lambda: result.periods, changes: lambda: result.changes} | printing.figure(figure, lambda: timeline(plot))
    )
    failed, fallen = (
        max_drop is not None and result.verdict.fell_by_more_than(max_drop),
        result.changes.query("change < 0").head(),
    )
    undecided = max_drop is not None and result.verdict.outcome == "undecided"
    if as_json:
        details = {
            "periods": result.periods,
            "fell_most": fallen,
            "left_out": result.left_out,
            "passed": None if undecided else not failed,
        }
        printing.echo_json(result.verdict.row() | {"limits": result.periods.limits[0]} | details)
    else:
        printing.echo_table(
            f"Surprise by {given['period']}, under {result.periods.limits[0]} limits", period_table(result.periods)
        )
        printing.echo_table("The users whose surprise fell most", fallen)
        click.echo(textwrap.fill(str(result.verdict), 100))
    if undecided:
        raise DataError("--max-drop cannot be tested: the first and the last period each need two users or more.")
    if failed:
        printing.miss(f"normalised surprise fell by {-result.verdict.change.mean:.4f}, more than {max_drop}")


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
@click.option("--pool", type=click.IntRange(1), default=100, help="How many of each list's first items may move.")
@click.option(
    "--sweep",
    "figure",
    type=OUTPUT,
    callback=files.check_figure,
    help="Try many weights, and draw accuracy against surprise here.",
)
@options.held_out
@click.option("--curves", type=OUTPUT, help="Write each user's curiosity curve here.")
@click.option("--forgetting", type=click.FloatRange(0), default=0.02, help="How fast exposure to a topic dulls it.")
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
@options.setting
def rerank(out: Path, figure: Path | None, curves: Path | None, **given: Any) -> None:
    """Trade the base order for each user's own appetite (Abbas & Niu 2019), or for list surprise.

    \b
    Examples:
      surprise-cli rerank --ratings train.csv --lists top100.csv --by surprise --top-n 10 --out new.csv
      surprise-cli rerank ... --by curiosity --items movies.csv --held-out test.csv --sweep tradeoff.svg
    """
    from surprise_cli.report.curiosity_figures import tradeoff

    files.protect_inputs([out, figure, curves], given)
    result = surprise_cli.rerank(sweep=figure is not None, **given)
    swept = None if result.sweep is None else result.sweep.assign(name=f"by {given['by']}")
    files.write({out: lambda: result.lists, curves: result.curves} | printing.figure(figure, lambda: tradeoff(swept)))
    if swept is not None:
        shown = [name for name in ("weight", "normalised_surprise", "recall", "ndcg", "kept") if name in swept]
        printing.echo_table(f"The top {swept.top_n[0]} at each weight, under {swept.limits[0]} limits", swept[shown])
    click.echo(
        f"Re-ranked {(result.lists['rank'] == 1).sum():,} lists by {given['by']} at weight {given['weight']:g}: {out}"
    )


@click.command(cls=files.Command, short_help="Find how much surprise the catalogue still holds for each user.")
@options.ratings
@click.option("--out", type=OUTPUT, help="Write each user's limits here.")
@click.option("--users", default="all", help="all, auto, or how many to sample.")
@click.option(
    "--length", type=click.IntRange(1), help="The limits for so many items, in place of all that are unknown."
)
@options.setting
def stock(out: Path | None, **given: Any) -> None:
    """The least and the most surprise of meeting every unknown item (Lima 2019, Eq. 36-44).

    \b
    Example:
      surprise-cli stock --ratings train.csv --users 100 --out stock.csv
    """
    files.protect_inputs([out], given)
    users = surprise_cli.stock(**given)
    files.write({out: lambda: users})
    spread = users.drop(columns="user_id").select_dtypes("number").agg(["mean", "min", "max"]).reset_index(names="")
    printing.echo_table(f"The stock of surprise of {len(users):,} users, under {users.limits[0]} limits", spread)


COMMANDS = [score, drift, rerank, stock]
