"""The `score` command."""

from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.cli.options import ComponentName, Share
from surprise_cli.core import defaults


def _by_measure(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    allowed = {}
    for pair in pairs:
        measure, _, amount = pair.rpartition("=")
        if not measure:
            raise click.BadParameter("write MEASURE=X, as in ndcg=0.005 or ndcg=2%.")
        if measure in allowed:
            raise click.BadParameter(f"{measure} is given twice.")
        allowed[measure] = amount
    return allowed


@click.command(cls=files.Command, short_help="Audit your recommender's lists, and gate on the result.")
@options.ratings
@click.option("--lists", type=FILE, required=True, multiple=True, help="Ranked lists. Repeat it to compare systems.")
@options.held_out
@click.option("--out", type=OUTPUT, help="Write each user's scores here.")
@click.option("--explain", type=OUTPUT, help="Write each listed item's surprise, and its nearest known item, here.")
@options.metrics
@click.option(
    "--primitive",
    type=ComponentName(),
    default=defaults.PRIMITIVE,
    help="The algorithm, or file of lists, that counts as obvious.",
)
@click.option("--fail-under", type=Share(), help="Exit with 3 if a system's mean normalised surprise is below this.")
@click.option("--baseline", type=FILE, help="The lists that --max-worse compares with; or an arm's name.")
@click.option("--unpaired", is_flag=True, help="The systems are the arms of an A/B test, with different users.")
@click.option(
    "--max-worse",
    multiple=True,
    metavar="MEASURE=X|X%",
    callback=_by_measure,
    help="Pass only if a loss is shown to be within X. Exit with 3 on a clear loss beyond it, and else with 1.",
)
@options.audit
@options.evaluator
def score(
    lists: tuple[Path, ...],
    out: Path | None,
    explain: Path | None,
    report: Path | None,
    markdown: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Is there a bubble? Locked in, narrow, same for everyone, not personalised, open, or cannot tell.

    Files may be CSV, TSV, '::', Parquet, JSON and more, compressed or not; lists may be long, wide or nested.

    \b
    Examples:
      surprise-cli score --ratings train.csv --lists top10.csv --held-out test.csv --report audit.html
      surprise-cli score --ratings train.csv --lists new.csv --held-out test.csv \\
          --baseline old.csv --max-worse ndcg=2% --max-worse narrowness=0.02
    """
    from surprise_cli.report import text
    from surprise_cli.report.audit_page import audit_page

    files.protect_inputs([out, explain, report, markdown], given | {"lists": lists}, as_json)
    result = surprise_cli.score(lists=list(lists), **given)
    outputs = {
        out: lambda: result.users,
        explain: result.explain,
        report: lambda: audit_page(result),
        markdown: lambda: text.score_markdown(result).encode(),
    }
    files.write(outputs)
    printing.echo(
        printing.as_json(text.score_json(result)) if as_json else text.score_text(result), files.to_stdout(outputs)
    )
    printing.enforce(result.gate)
