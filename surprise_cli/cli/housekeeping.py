"""The commands that look after configs and the cache."""

import json
from pathlib import Path

import click

from surprise_cli.cli import options
from surprise_cli.cli.stages import complete_config
from surprise_cli.core.errors import ConfigError, suggestion


@click.command()
@click.argument("name", required=False, shell_complete=complete_config)
def configs(name: str | None) -> None:
    """List the shipped configs, or print one to copy from."""
    from surprise_cli.experiment.shipped import shipped_configs

    shipped = {stem: path.read_text(encoding="utf-8") for stem, path in shipped_configs().items()}
    if name is None:
        for stem, text in shipped.items():
            click.echo(f"{stem:16}{text.splitlines()[0].removeprefix('# ')}")
    elif name in shipped:
        click.echo(shipped[name], nl=False)
    else:
        raise ConfigError(f"no shipped config is called '{name}'. {suggestion(name, shipped)}")


@click.command()
def components() -> None:
    """List every name that a config can use, with its parameters."""
    from surprise_cli.experiment.config import FAMILIES

    for family in FAMILIES:
        click.echo(f"{family.kind}:")
        for member in family.members.values():
            click.echo(f"  {member.name:18}{member.code:4}{(member.__doc__ or '').splitlines()[0]}")
            defaults = {
                key: "required" if field.is_required() else field.get_default(call_default_factory=True)
                for key, field in member.model_fields.items()
            }
            if defaults:
                click.echo(
                    " " * 24 + ", ".join(f"{key}={getattr(value, 'label', value)}" for key, value in defaults.items())
                )


@click.command()
def schema() -> None:
    """Print the JSON Schema of configs, for an editor to check them by."""
    from surprise_cli.experiment.config import Config

    click.echo(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Config.model_json_schema(), indent=2)
    )


@click.group()
def cache() -> None:
    """List or clear the cache. Datasets and results are never touched."""


def _megabytes(entry: Path) -> float:
    return sum(file.stat().st_size for file in entry.iterdir()) / 1e6


@cache.command("list")
@options.data_dir
def list_entries(data_dir: Path) -> None:
    """Show each entry and its size."""
    from surprise_cli.experiment.cache import Cache

    sizes = {entry: _megabytes(entry) for entry in Cache(data_dir).entries()}
    for entry, size in sizes.items():
        click.echo(f"{size:10.1f} MB  {entry.parent.name}/{entry.name}")
    click.echo(f"{sum(sizes.values()):10.1f} MB  in {len(sizes)} entries under {data_dir / 'cache'}")


@cache.command()
@click.argument("kinds", nargs=-1)
@options.data_dir
def clear(kinds: tuple[str, ...], data_dir: Path) -> None:
    """Remove the entries of these KINDS, such as `distances`; by default, all but Wikipedia's counts."""
    from surprise_cli.experiment.cache import Cache

    store = Cache(data_dir)
    entries = [
        entry
        for entry in store.entries()
        if (entry.parent.name in kinds if kinds else entry.parent.name != "wikipedia")
    ]
    size = sum(map(_megabytes, entries))
    for entry in entries:
        store.remove(entry)
    click.echo(f"Removed {len(entries)} entries, {size:.1f} MB.")


COMMANDS = [configs, components, schema, cache]
