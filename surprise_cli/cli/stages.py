"""The commands that take configs."""

from pathlib import Path
from typing import Any

import click

from surprise_cli.cli import options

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

    files = (
        (str(path) for path in Path().glob(f"{start}*") if path.suffix in (".yaml", ".yml"))
        if not start.startswith("/")
        else ()
    )
    return [*(name for name in shipped_configs() if name.startswith(start)), *files]


def _execute(
    stage: str, configs: tuple[str, ...], overrides: tuple[str, ...], origin: Path | None, **where: Any
) -> None:
    from surprise_cli.experiment.loading import load_config
    from surprise_cli.experiment.stages import Run

    loaded = [load_config(source, overrides) for source in configs]
    if len({config.name for config in loaded}) < len(loaded):
        raise click.UsageError("Two of the configs have the same name, so one's results would replace the other's.")
    for config in loaded:
        run = Run(config, stage, **where)
        folder = run.execute(origin)
        if stage in ("evaluate", "report"):
            _print_results(folder, run.results.manifest())
        click.echo(f"Report: {folder / 'report.html'}" if stage == "report" else f"Files: {folder}")


def _print_results(folder: Path, manifest: dict[str, Any]) -> None:
    import textwrap

    from surprise_cli.report.formats import as_text
    from surprise_cli.report.page import build_report

    report = build_report(folder, manifest)
    click.echo(f"\n{manifest['name']}: {report.headline.caption}\n\n{as_text(report.headline.frame)}\n")
    for finding in report.findings:
        click.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    click.echo()


def _command(name: str) -> click.Command:
    @click.command(name, help=f"{_HELP[name]}\n\n{_ABOUT.format(name)}", short_help=_HELP[name])
    @click.argument("configs", metavar="CONFIG...", nargs=-1, required=True, shell_complete=complete_config)
    @click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Replace a key; the value is YAML.")
    @click.option(
        "--from", "origin", type=options.FILE, metavar="FOLDER_OR_ARCHIVE", help="Take the dataset from here."
    )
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
