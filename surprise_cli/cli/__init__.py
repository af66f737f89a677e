"""Options and printing. Commands import the work only when they run, which keeps `--help` quick."""

import logging
import os
import sys
from typing import Any

import click

from surprise_cli.cli import audits, cache, configs, stages
from surprise_cli.core.errors import SurpriseError

INTERRUPTED = 130


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(record.getMessage(), sys.stderr)


class _Commands(click.Group):
    """The one place where a failure becomes a message and an exit status."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except SurpriseError as error:
            message, status = str(error), error.exit_status
        except BrokenPipeError:
            raise
        except OSError as error:
            message, status = (
                f"{error.filename or 'A file'}: {error.strerror or error}. Earlier results are unchanged.",
                1,
            )
        except MemoryError:
            message, status = (
                "Out of memory. Lower the budget (--memory, or `memory:` in a config), or use fewer users.",
                1,
            )
        except KeyboardInterrupt:
            click.echo("Interrupted. Earlier results are unchanged, and finished work is cached.", err=True)
            os._exit(INTERRUPTED)  # Threads inside compiled code cannot be stopped, and every write is atomic.
        click.echo(f"Error: {message}", err=True)
        context.exit(status)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
)
@click.version_option(package_name="surprise-cli")
@click.option("-q", "--quiet", is_flag=True, help="Print no notices of progress.")
def main(quiet: bool) -> None:
    """Measure how deep a recommender's filter bubble is.

    Normalised surprise places each user's list between the least (0) and the most (1) surprise that
    the catalogue could offer them.

    \b
    Try it, offline:     surprise-cli run demo
    Score your lists:    surprise-cli score --ratings ratings.csv --lists lists.csv --out scores.csv
    Repeat Lima (2019):  surprise-cli run thesis

    Results go to stdout and notices to stderr. Exit status: 0 done, 1 bad data or a failed run,
    2 bad usage or config, 3 a threshold was missed.
    """
    log = logging.getLogger("surprise_cli")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


for _command in (*stages.COMMANDS, *audits.COMMANDS, *configs.COMMANDS, *cache.COMMANDS):
    main.add_command(_command)
