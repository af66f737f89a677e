"""The `drift` command."""

from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import FILE, OUTPUT
from surprise_cli.cli.options import Share
from surprise_cli.core import defaults


@click.command(cls=files.Command, short_help="Track your lists over time, to catch a bubble as it forms.")
@options.ratings
@click.option("--lists", type=FILE, required=True, help="Ranked lists, each with the time when it was made.")
@click.option("--period", type=click.Choice(["day", "week", "month", "quarter", "year"]), default=defaults.PERIOD)
@click.option("--timezone", default=defaults.TIMEZONE, help="Whose calendar the periods follow, such as Europe/Paris.")
@click.option("--out", type=OUTPUT, help="Write a row for each period here.")
@click.option("--changes", type=OUTPUT, help="Write each user's change here, the greatest fall first.")
@click.option(
    "--figure", type=OUTPUT, callback=files.check_figure, help="Draw the time series here: .svg, .pdf or .png."
)
@click.option(
    "--max-drop",
    type=Share(),
    help="Exit with 3 if the last period is clearly worse by more than this, or has any other alarm.",
)
@options.metrics
@options.system
@options.audit
@options.evaluator
def drift(
    out: Path | None,
    changes: Path | None,
    figure: Path | None,
    report: Path | None,
    markdown: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Score each list against what its user knew, and the catalogue that existed, when it was made.

    \b
    Example:
      surprise-cli drift --ratings events.csv --lists served.csv --max-drop 0.05 --report drift.html
    """
    from surprise_cli.report import text
    from surprise_cli.report.audit_figures import timelines
    from surprise_cli.report.audit_page import audit_page

    files.protect_inputs([out, changes, figure, report, markdown], given, as_json)
    result = surprise_cli.drift(**given)
    outputs = {
        out: lambda: result.periods,
        changes: lambda: result.changes,
        figure: lambda: printing.figure(figure, lambda: timelines({given["system"] or "your lists": result})),
        report: lambda: audit_page(result),
        markdown: lambda: text.drift_markdown(result).encode(),
    }
    files.write(outputs)
    printing.echo(
        printing.as_json(text.drift_json(result)) if as_json else text.drift_text(result), files.to_stdout(outputs)
    )
    printing.enforce(result.gate)
