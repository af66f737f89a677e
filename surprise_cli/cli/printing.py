"""How results reach the terminal and the user's files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from surprise_cli.cli.options import THRESHOLD_MISSED


def figure(path: Path | None, draw: Callable[[], Any]) -> dict[Path | None, Callable[[], bytes]]:
    from surprise_cli.report.canvas import rendered

    return {path: lambda: rendered(draw, path.suffix[1:].lower())} if path else {}


def echo_table(title: str, frame: Any) -> None:
    from surprise_cli.report.formats import as_text

    if len(frame):
        click.echo(f"{title}\n\n{as_text(frame)}\n")


def echo_score(summary: Any, comparisons: Any) -> None:
    from surprise_cli.report.parts import with_interval

    first = summary.iloc[0]
    table = summary[["system", "users"]].assign(mean=with_interval(summary["mean"], summary.ci_low, summary.ci_high))
    table.loc[summary.yardstick, "system"] += " (yardstick)"
    if "normalised_low" in summary:
        table["proven range"] = [
            f"{low:.3f} to {high:.3f}"
            for low, high in zip(summary.normalised_low, summary.normalised_high, strict=True)
        ]
        table["greedy"] = summary.normalised_greedy
    metrics = (
        summary.loc[:, "exact" if "exact" in summary else "surprise" :].iloc[:, 1:].drop(columns=["model", "distance"])
    )
    title = (
        f"Normalised surprise, with 95% intervals (model {first.model}, "
        f"distance {first.distance}, {first.limits} limits).\n"
        "0 is the least that the catalogue could offer each user, and 1 the most."
    )
    echo_table(title, table.join(metrics))
    echo_table("Paired differences, first less second; p_holm is corrected for their number", comparisons)


def echo_json(values: dict[str, Any]) -> None:
    """Strict JSON: NaN becomes null."""

    def plain(value: Any) -> Any:
        return value.to_dict("records") if hasattr(value, "to_dict") else value.item()

    click.echo(json.dumps(json.loads(json.dumps(values, default=plain), parse_constant=lambda _: None), indent=2))


def miss(message: str) -> NoReturn:
    click.echo(f"Threshold missed: {message}.", err=True)
    raise click.exceptions.Exit(THRESHOLD_MISSED)
