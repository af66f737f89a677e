"""The `stock` command."""

from pathlib import Path
from typing import Any

import click

import surprise_cli
from surprise_cli.cli import files, options, printing
from surprise_cli.cli.files import OUTPUT


@click.command(cls=files.Command, short_help="Find how much surprise the catalogue still holds for each user.")
@options.ratings
@click.option("--out", type=OUTPUT, help="Write each user's limits here.")
@options.users
@click.option(
    "--length", type=click.IntRange(1), help="The limits for so many items, in place of all that are unknown."
)
@options.evaluator
def stock(out: Path | None, **given: Any) -> None:
    """The least and the most surprise of meeting every unknown item (Lima 2019, Eq. 36-44).

    \b
    Example:
      surprise-cli stock --ratings train.csv --users 100 --out stock.csv
    """
    from surprise_cli.report.parts import ReportTable
    from surprise_cli.report.table_formats import as_text

    files.protect_inputs([out], given)
    users = surprise_cli.stock(**given)
    files.write({out: lambda: users})
    spread = (
        users.drop(columns="user_id")
        .select_dtypes("number")
        .agg(["mean", "min", "max"])
        .reset_index(names="over users")
    )
    caption = f"The stock of surprise of {len(users):,} users, under {users.limits[0]} limits."
    printing.echo(as_text(ReportTable("stock", caption, spread)), files.to_stdout([out]))
