"""The `toolkit` command."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from toolkit.cli import check, files, importing, label, recommend, review, run, serve, watch
from toolkit.cli.output import tell_error
from toolkit.errors import ToolkitError
from toolkit.version import VERSION

INTERRUPTED = 130


class _Commands(click.Group):
    """The group of commands. It keeps their order, and turns errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ToolkitError as error:
            tell_error(error)
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo("Interrupted. Whatever was recorded is kept.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            click.echo(f"Error: {error}. Check the path and its permissions.", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="toolkit")
def cli() -> None:
    """Record a study of decision models, replay it exactly, and publish the results.

    \b
    Example:
      toolkit init my-study && cd my-study
      toolkit record tasks/demo.toml
      mkdocs serve

    Exit codes: 0 done, 1 a check failed, 2 bad input, 3 unfinished, 130 interrupted.
    """


for _command in (
    files.init,
    run.record,
    run.replay,
    review.show,
    recommend.recommend,
    label.label,
    review.diff,
    check.check,
    watch.watch,
    importing.import_,
    files.export,
    serve.serve,
    files.report,
):
    cli.add_command(_command)


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin for longer than the work takes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the libraries for cycles, as they load and at exit, would slow every short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="toolkit")
