"""The commands that look after the cache."""

from pathlib import Path

import click

from surprise_cli.cli import options


@click.group()
def cache() -> None:
    """List or clear the cache. Datasets and results are never touched."""


def _megabytes(entry: Path) -> float:
    return sum(file.stat().st_size for file in entry.iterdir()) / 1e6


@cache.command("list")
@options.data_dir
def list_entries(data_dir: Path) -> None:
    """Show each entry and its size."""
    from surprise_cli.core.cache import Cache

    sizes = {entry: _megabytes(entry) for entry in Cache(data_dir).entries()}
    for entry, size in sizes.items():
        click.echo(f"{size:10.1f} MB  {entry.parent.name}/{entry.name}")
    click.echo(f"{sum(sizes.values()):10.1f} MB  in {len(sizes)} entries under {data_dir / 'cache'}")


@cache.command()
@click.argument("kinds", nargs=-1)
@options.data_dir
def clear(kinds: tuple[str, ...], data_dir: Path) -> None:
    """Remove the entries of these KINDS, such as `distances`; by default, all but Wikipedia's counts."""
    from surprise_cli.core.cache import Cache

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


COMMANDS = [cache]
