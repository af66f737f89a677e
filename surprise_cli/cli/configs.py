"""The commands that show what a config can hold."""

import json
from typing import Any

import click

from surprise_cli.cli.files import Command
from surprise_cli.cli.printing import echo
from surprise_cli.cli.stages import complete_config
from surprise_cli.core.errors import ConfigError, suggestion


@click.command(cls=Command)
@click.argument("name", required=False, shell_complete=complete_config)
def configs(name: str | None) -> None:
    """List the shipped configs, or print one to copy from."""
    from surprise_cli.experiment.shipped import shipped_configs

    shipped = {stem: path.read_text(encoding="utf-8") for stem, path in shipped_configs().items()}
    if name is None:
        for stem, text in shipped.items():
            echo(f"{stem:16}{text.splitlines()[0].removeprefix('# ')}")
    elif name in shipped:
        click.echo(shipped[name], nl=False)
    else:
        raise ConfigError(f"no shipped config is called '{name}'. {suggestion(name, shipped)}")


@click.command(cls=Command)
def components() -> None:
    """List every name that a config can use, with its parameters."""
    from surprise_cli.experiment.config import FAMILIES

    for family in FAMILIES:
        echo(f"{family.kind}:")
        for member in family.members.values():
            summary = (member.__doc__ or "").splitlines()[0]
            echo(f"  {member.name:20}{member.code:4}{summary}")
            if member.model_fields:
                echo(" " * 26 + ", ".join(f"{key}={_default(field)}" for key, field in member.model_fields.items()))


def _default(field: Any) -> object:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return getattr(default, "label", default)


@click.command(cls=Command)
def schema() -> None:
    """Print the JSON Schema of configs, for an editor to check them by."""
    from surprise_cli.experiment.config import Config

    echo(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Config.model_json_schema(), indent=2))


COMMANDS = [configs, components, schema]
