"""The commands that look after the cache."""

from datetime import datetime
from pathlib import Path

import click

from surprise_cli.cli import files, options
from surprise_cli.cli.printing import echo


@click.group()
def cache() -> None:
    """List or clear the cache. Datasets and results are never touched.

    It holds up to 4 GB, or SURPRISE_CACHE_LIMIT; the least recently used entries then make room.
    """


@cache.command("list", cls=files.Command)
@options.data_dir
def list_entries(data_dir: Path) -> None:
    """Show each entry, its size and its last use. The first is the next to go."""
    from surprise_cli.core.cache import Cache

    store = Cache(data_dir)
    usages = sorted(store.usage())
    for last_used, size, entry in usages:
        when = datetime.fromtimestamp(last_used / 1e9)
        echo(f"{size / 1e6:10.1f} MB  {when:%Y-%m-%d %H:%M}  {entry.parent.name}/{entry.name}")
    total = sum(usage.size for usage in usages)
    where = data_dir / "cache"
    echo(f"{total / 1e6:10.1f} MB  in {len(usages)} entries under {where}, of {store.limit / 1e6:,.0f} MB allowed")


@cache.command(cls=files.Command)
@click.argument("kinds", nargs=-1)
@options.data_dir
def clear(kinds: tuple[str, ...], data_dir: Path) -> None:
    """Remove the entries of these KINDS, such as `distances`; by default, all but Wikipedia's counts."""
    from surprise_cli.core.cache import Cache

    store = Cache(data_dir)
    usages = store.usage(lasting=bool(kinds))
    if kinds:
        usages = [usage for usage in usages if usage.entry.parent.name in kinds]
    for usage in usages:
        store.remove(usage.entry)
    total = sum(usage.size for usage in usages)
    echo(f"Removed {len(usages)} entries, {total / 1e6:.1f} MB.")


COMMANDS = [cache]
