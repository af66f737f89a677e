"""Options and printing. Commands import the work only when they run, which keeps `--help` quick."""

import atexit
import gc
import logging
import os
from typing import Any

import click

from surprise_cli.cli import cache, configs, stages
from surprise_cli.cli.drift import drift
from surprise_cli.cli.install import install
from surprise_cli.cli.printing import echo
from surprise_cli.cli.rerank import rerank
from surprise_cli.cli.score import score
from surprise_cli.cli.stock import stock
from surprise_cli.core.errors import SurpriseError

INTERRUPTED = 130


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        echo(record.getMessage(), to_stderr=True)


class _Commands(click.Group):
    """The one place where a failure becomes a message and an exit status."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, context: click.Context) -> Any:
        status = 1
        try:
            return super().invoke(context)
        except SurpriseError as error:
            message = str(error)
            status = error.exit_status
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"{error.filename or 'A file'}: {error.strerror or error}. Earlier results are unchanged."
        except MemoryError:
            message = "Out of memory. Lower the budget (--memory, or `memory:` in a config), or use fewer users."
        except KeyboardInterrupt:
            click.echo("Interrupted. Earlier results are unchanged, and finished work is cached.", err=True)
            os._exit(INTERRUPTED)  # Threads inside compiled code cannot be stopped, and every write is atomic.
        echo(f"Error: {message}", to_stderr=True)
        context.exit(status)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
)
@click.version_option(package_name="surprise-cli")
@click.option("-q", "--quiet", is_flag=True, help="Print no notices of progress.")
def main(quiet: bool) -> None:
    """Measure how deep a recommender's filter bubble is.

    Are lists narrower than the people who get them (narrowness)? Is everyone served the same (homogeneity)? How much
    of the surprise on offer is delivered (normalised surprise)?

    \b
    Try it, offline:     surprise-cli run demo
    Audit your lists:    surprise-cli score --ratings ratings.csv --lists lists.csv --report audit.html
    Repeat Lima (2019):  surprise-cli run thesis

    Results go to stdout and notices to stderr. Exit status: 0 done, 1 bad data, a failed run or an
    inconclusive gate, 2 bad usage or config, 3 a threshold was missed.
    """
    # The libraries make many lasting objects, which the collector would walk again and again, and once more at exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("surprise_cli")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


for _command in (score, drift, rerank, stock, *stages.COMMANDS, *configs.COMMANDS, *cache.COMMANDS, install):
    main.add_command(_command)
