"""The `rarefind` command. Each subcommand parses, calls the Python API and formats."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rarefind import __version__
from rarefind.cli import (
    clocks,
    ending,
    evaluate,
    export,
    imports,
    indexing,
    learning,
    searching,
    serve,
    sorting,
)
from rarefind.cli.common import say
from rarefind.errors import RarefindError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Find": [
        serve.serve,
        indexing.index,
        searching.search,
        searching.suggest,
        searching.mark,
        ending.remaining,
        ending.audit,
        ending.cutoff,
        searching.concepts,
        sorting.overview,
        sorting.sort,
        sorting.label,
        learning.learn,
        evaluate.evaluate,
    ],
    "Keep the collection": [
        indexing.status,
        indexing.relink,
        indexing.drop,
        clocks.clock,
        indexing.check,
        indexing.backup,
        indexing.restore,
    ],
    "In and out": [export.export, learning.save, learning.load],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(imports.app, name="import", rich_help_panel="In and out")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rarefind {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find every picture of a rare thing in a large unlabelled collection."""


def main() -> None:
    # Windows would write to a file or a pipe in a code page, which cannot spell most names.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=sys.getfilesystemencoding(), errors="backslashreplace")
    try:
        app(prog_name="rarefind")
    except RarefindError as error:
        say(f"Error: {' '.join(str(error).splitlines())}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # Typer's exit code for Ctrl-C.
            say("Stopped. All that was finished is saved; run the command again to go on.")
        raise
