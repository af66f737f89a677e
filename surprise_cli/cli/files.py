"""The options that name files or say how to read them, and the writing of a command's outputs."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from surprise_cli.core.globbing import files_of
from surprise_cli.core.progress import clock
from surprise_cli.io.overwrite_guard import Identity, identity, watching

FILE = click.Path(allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path)
_NOT_INPUTS = ("data_dir", "results_dir", "save", "columns", "encoding", "system")
_FILES_READ = "surprise_cli.files_read"


class Command(click.Command):
    """Refuses a second value for an option that takes one, shows a clock, and notes the files read for `write`."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        if not context.resilient_parsing:
            _, _, given = self.make_parser(context).parse_args(list(arguments))
            for option, count in Counter(given).items():
                if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                    raise click.UsageError(f"{option.opts[-1]} is given {count} times, but takes one value.", context)
        return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> Any:
        with watching() as context.meta[_FILES_READ], clock("working"):
            return super().invoke(context)


def _by_key(pairs: Iterable[tuple[str, str]], advice: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise click.BadParameter(f"{values[key]!r} and {value!r} are both given for {key!r}. {advice}")
    return values


def _columns(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("write ROLE=NAME, as in user=customer.")
    pairs = (each.partition("=")[::2] for each in given)
    return _by_key(pairs, "Say which input each is for, as in ratings.user=customer and lists.user=visitor.")


def _encodings(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> str | dict[str, str]:
    pairs = []
    for each in given:
        scope, _, name = each.rpartition("=")
        pairs.append((scope or "default", name))
    encodings = _by_key(pairs, "Say which input each is for, as in items=latin-1.")
    return encodings.get("default", "utf-8") if encodings.keys() <= {"default"} else encodings


column = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="[INPUT.]ROLE=NAME",
    callback=_columns,
    help="A column with an unusual name, its position, or 'none': user=customer, lists.rank=3.",
)
encoding = click.option(
    "--encoding",
    multiple=True,
    metavar="[INPUT=]NAME",
    callback=_encodings,
    help="Of the text files, if not UTF-8; or of one, as in items=latin-1.",
)


def check_figure(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise click.BadParameter("a figure's name must end in .svg, .pdf or .png.")
    return path


def to_stdout(outputs: Iterable[Path | None]) -> bool:
    """Whether an output goes to stdout, which then has no room for a summary."""
    from surprise_cli.io.writing import STDOUT, descriptor_of

    return any(descriptor_of(path) == STDOUT for path in filter(None, outputs))


def protect_inputs(outputs: list[Path | None], inputs: dict[str, Any], as_json: bool = False) -> None:
    """Refuse, before any work, an output that would destroy an input or another output.

    `inputs` has the command's other options. `write` checks again, against every file that was really read.
    """
    from surprise_cli.io.writing import check_form, descriptor_of

    paths = list(_paths_in([value for name, value in inputs.items() if name not in _NOT_INPUTS]))
    if paths.count(Path("-")) > 1:
        raise click.UsageError("Only one input can come from stdin ('-').")
    if as_json and to_stdout(outputs):
        raise click.UsageError("--json and another output cannot both go to stdout.")
    wanted = [path for path in outputs if path and path != Path(os.devnull)]
    destinations = [descriptor_of(path) or os.path.realpath(path) for path in wanted]
    for path, destination in zip(wanted, destinations, strict=True):
        check_form(path)
        if destinations.count(destination) > 1:
            raise click.UsageError(f"{str(path)!r} is already an output of this command. Choose another name.")
    if any(map(identity, wanted)):
        _refuse_inputs(wanted, {identity(file) for path in paths for file in files_of(path)})


def _paths_in(value: Any) -> Iterator[Path]:
    """Text counts too: `--primitive` may be a file, and a component's parameters may name one."""
    if isinstance(value, Path | str) and value and "\0" not in str(value):
        yield Path(os.path.expanduser(value))
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(inner)


def _refuse_inputs(outputs: Iterable[Path], inputs: set[Identity | None]) -> None:
    for path in outputs:
        if path != Path("-") and identity(path) in inputs - {None}:
            raise click.UsageError(f"{str(path)!r} is already an input of this command. Choose another name.")


def write(outputs: Mapping[Path | None, Callable[[], Any]]) -> None:
    """Each file that was asked for: all of them, or none. A function gives a table, or the bytes of a file."""
    from surprise_cli.io.writing import replacing, write_table

    paths = [path for path in outputs if path]
    # Files take their places from the last to the first. Stdout cannot be taken back, so it waits for the rest.
    paths.sort(key=lambda path: not to_stdout([path]))
    with ExitStack() as all_or_none:
        for path in paths:
            content = outputs[path]()
            scratch = all_or_none.enter_context(replacing(path))
            if isinstance(content, bytes):
                scratch.write_bytes(content)
            else:
                write_table(content, scratch)
        if context := click.get_current_context(silent=True):
            _refuse_inputs(paths, context.meta.get(_FILES_READ, set()))
