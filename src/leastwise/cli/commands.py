"""The commands, gathered under one name."""

from collections.abc import Sequence
from typing import Annotated

import typer

from leastwise import __version__
from leastwise.cli import examine, fit, predict, rates, stream, terminal
from leastwise.cli.outcome import exit_status

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with: leastwise fit data.csv --target price --out model.json",
)
for command in (
    fit.fit,
    predict.predict,
    examine.evaluate,
    examine.show,
    rates.rates,
    stream.stream,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        terminal.result(f"leastwise {__version__}")
        raise typer.Exit


@app.callback()
def leastwise(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Linear and logistic regression: exact, fast and never silently wrong."""


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    command = typer.main.get_command(app)
    # Globs are ours to expand: Windows would otherwise turn one into many arguments.
    return exit_status(lambda: command.main(arguments, "leastwise", windows_expand_args=False))
