"""How results reach the terminal, and a gate the exit status."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surprise_cli.core.display_text import printable
from surprise_cli.core.progress import cleared

if TYPE_CHECKING:
    from surprise_cli.evaluation.gates import Gate


def echo(text: str, to_stderr: bool = False) -> None:
    with cleared():
        click.echo(printable(text), err=to_stderr)


def figure(path: Path | None, draw: Callable[[], Any]) -> bytes:
    """In the format that the file's name asks for."""
    from surprise_cli.report.canvas import rendered

    assert path
    return rendered(draw, path.suffix[1:].lower())


def as_json(values: dict[str, Any]) -> str:
    """Strict JSON: NaN becomes null."""

    def plain(value: Any) -> Any:
        return value.to_dict("records") if hasattr(value, "to_dict") else value.item()

    return json.dumps(json.loads(json.dumps(values, default=plain), parse_constant=lambda _: None), indent=2)


def enforce(gate: Gate) -> None:
    if gate.exit_status:
        prefix = "Error" if gate.passed is None else "Threshold missed"
        echo(" ".join([f"{prefix}: {gate.headline}", *gate.reasons]), to_stderr=True)
        raise click.exceptions.Exit(gate.exit_status)
