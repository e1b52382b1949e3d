"""The `rarefind` command. Each subcommand parses, calls the Python API and formats."""

import sys
from typing import Annotated

import typer

from rarefind import __version__
from rarefind.cli import evaluate, export, imports, indexing, learning, searching
from rarefind.cli.common import say
from rarefind.errors import RarefindError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (searching.search, searching.suggest, searching.mark, searching.concepts):
    app.command(rich_help_panel="Find")(command)
for command in (learning.remaining, learning.learn):
    app.command(rich_help_panel="Find")(command)
for command in (learning.save, learning.load):
    app.command(rich_help_panel="In and out")(command)
for command in (indexing.index, indexing.status, indexing.relink, indexing.drop, indexing.check):
    app.command(rich_help_panel="Keep the collection")(command)
app.command(rich_help_panel="Find")(evaluate.evaluate)
app.command(rich_help_panel="In and out")(export.export)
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
