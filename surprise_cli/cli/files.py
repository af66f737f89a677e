"""The options that name files or say how to read them, and the writing of a command's outputs."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


def _by_role(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write ROLE=NAME, as in user=customer.")
    return {role: name for role, _, name in (pair.partition("=") for pair in pairs)}


column = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_by_role,
    help="A column with an unusual name, or its position.",
)
encoding = click.option("--encoding", default="utf-8", help="Of the text files.")


def check_figure(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise click.BadParameter("a figure's name must end in .svg, .pdf or .png.")
    return path


def protect_inputs(outputs: list[Path | None], inputs: dict[str, Any]) -> None:
    """Refuse, before any work, an output that would destroy an input or another output."""
    given = (each for value in inputs.values() for each in (value if isinstance(value, tuple) else [value]))
    taken = {path.resolve() for path in given if isinstance(path, Path)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise click.UsageError(f"{path} is already an input or an output of this command. Choose another name.")
        taken.add(path.resolve())


def write(outputs: Mapping[Path | None, Callable[[], Any]]) -> None:
    """Each file that was asked for: all of them, or none. A function gives a table, or the bytes of a file."""
    from surprise_cli.io.writing import replacing, write_table

    with ExitStack() as all_or_none:
        for path in filter(None, outputs):
            content = outputs[path]()
            scratch = all_or_none.enter_context(replacing(path))
            if isinstance(content, bytes):
                scratch.write_bytes(content)
            else:
                write_table(content, scratch)
