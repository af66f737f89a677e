"""The commands that take configs."""

from pathlib import Path
from typing import Any

import click

from surprise_cli.cli import options
from surprise_cli.cli.files import FILE, Command
from surprise_cli.cli.printing import echo

_HELP = {
    "run": "Run every stage of a config, through to the report.",
    "fetch": "Download a config's dataset, or take it --from a copy that you have.",
    "preprocess": "Choose the catalogue, list what was rejected, and build item vectors.",
    "distances": "Build and cache the distance matrices.",
    "recommend": "Make each config's lists.",
    "evaluate": "Score the lists: a file for each config, and summary.csv.",
    "report": "Print the main table, and write report.html with its figures.",
}
_ABOUT = """CONFIG is a YAML file, or the name of a shipped one (see `surprise-cli configs`). A stage builds
whatever it lacks from the stages before it, and reuses what is cached.

\b
Examples:
  surprise-cli {0} demo
  surprise-cli {0} thesis --set users=all --set 'model=[terms, ratings]'"""


def complete_config(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from surprise_cli.experiment.shipped import shipped_configs

    shipped = [name for name in shipped_configs() if name.startswith(start)]
    if start.startswith("/"):
        return shipped
    return shipped + [str(path) for path in Path().glob(f"{start}*") if path.suffix in (".yaml", ".yml")]


def _execute(
    stage: str, configs: tuple[str, ...], overrides: tuple[str, ...], origin: Path | None, **where: Any
) -> None:
    from surprise_cli.core.components import require_libraries
    from surprise_cli.experiment.loading import load_config
    from surprise_cli.experiment.stages import SUMMARY_TEXT, Run

    loaded = [load_config(source, overrides) for source in configs]
    if len({config.name for config in loaded}) < len(loaded):
        raise click.UsageError("Two of the configs have the same name, so one's results would replace the other's.")
    if stage != "fetch":
        require_libraries(loaded)
    for config in loaded:
        folder = Run(config, stage, **where).execute(origin)
        if stage in ("evaluate", "report"):
            echo("\n" + (folder / SUMMARY_TEXT).read_text(encoding="utf-8"))
        echo(f"Report: {folder / 'report.html'}" if stage == "report" else f"Files: {folder}")


def _command(name: str) -> click.Command:
    @click.command(name, cls=Command, help=f"{_HELP[name]}\n\n{_ABOUT.format(name)}", short_help=_HELP[name])
    @click.argument("configs", metavar="CONFIG...", nargs=-1, required=True, shell_complete=complete_config)
    @click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Replace a key; the value is YAML.")
    @click.option("--from", "origin", type=FILE, metavar="FOLDER_OR_ARCHIVE", help="Take the dataset from here.")
    @options.data_dir
    @click.option(
        "--results-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default="results",
        help="Each config gets a folder here.",
    )
    @options.scheduler
    def command(**arguments: Any) -> None:
        _execute("report" if name == "run" else name, **arguments)

    return command


COMMANDS = [_command(name) for name in _HELP]
