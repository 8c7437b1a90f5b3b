"""Each flag that stands for a parameter of the library, declared once for every command."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any

import typer

from leastwise.cli import values
from leastwise.cli.terminal import flag_of
from leastwise.errors import DataError
from leastwise.tables import ReadOptions

# The library's parameters that were given, by name. Reading options are under "read".
Parameters = dict[str, Any]
Command = Callable[..., None]


@dataclass(frozen=True)
class Flag:
    parameter: str
    # None for a switch.
    metavar: str | None
    help: str
    parse: Callable[[str], Any] = str
    spelling: str | None = None

    def value_of(self, given: str | bool) -> Any:
        return (
            given if isinstance(given, bool) else parsed(flag_of(self.parameter), self.parse, given)
        )


def parsed(flag: str, parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        raise DataError(f"{flag} takes {_EXPECTED[parse]}, not {text!r}.") from None


_EXPECTED: dict[Callable[[str], Any], str] = {
    int: "a whole number",
    float: "a number",
    values.numbers: "numbers, separated by commas",
    values.whole_or_share: "a count, or a share such as 0.95",
    values.penalty: "a number, a list such as 0.1,1,10, or cv",
    values.rate: "a number or auto",
    values.class_weights: "balanced, or weights such as yes=5,no=1",
}


def _switch(parameter: str, help: str, word: str | None = None) -> Flag:
    word = word or parameter
    return Flag(parameter, None, help, spelling=f"--{word}/--no-{word}")


PANELS: dict[str, list[Flag]] = {
    "Columns": [
        Flag("features", "COLS", "Use only these columns, separated by commas.", values.names),
        Flag("drop", "COLS", "Leave these columns out.", values.names),
        Flag("categorical", "COLS", "Treat these columns as categories.", values.names),
        Flag("missing", "HOW", "For missing cells: drop (default), fill or error."),
        Flag("degree", "N", "Add products of numbers up to this degree.", int),
        Flag(
            "pca",
            "N",
            "Fit on N principal components, or on a share of the variance, as 0.95.",
            values.whole_or_share,
        ),
        _switch("fit_intercept", "Default: fit one.", "intercept"),
    ],
    "Penalties": [
        Flag(
            "l2", "SIZE", "Ridge penalty: a number, a list to choose from, or cv.", values.penalty
        ),
        Flag("l1", "SIZE", "Lasso penalty, given likewise.", values.penalty),
        Flag("cv", "FOLDS", "Folds for cross-validation. Default: 5.", int),
        _switch("standardize", "Default: all but sparse data."),
    ],
    "Classes": [
        Flag("multiclass", "HOW", "softmax (default) or ovr, for one-vs-rest."),
        Flag("class_weight", "WEIGHTS", "balanced, or as in yes=5,no=1.", values.class_weights),
        Flag("positive", "CLASS", "Which of two classes to model. Default: the later."),
    ],
    "Solver": [
        Flag("solver", "NAME", "auto (default), normal, newton, batch or online."),
        Flag("learning_rate", "RATE", "For descent. Default: auto.", values.rate),
        Flag("batch_size", "ROWS", "Rows per online update.", int),
        _switch("shuffle", "For online passes. Default: shuffle."),
        Flag("max_iter", "N", "The most steps, or passes.", int),
        Flag("tol", "TOL", "When to stop. 0 runs exactly --max-iter steps.", float),
        Flag("stop_cost", "COST", "Stop once the cost is below this.", float),
        Flag("random_state", "SEED", "For folds and shuffles.", int),
        Flag("n_jobs", "N", "Threads. Default: all cores.", int),
    ],
    "Reading files": [
        Flag("encoding", "NAME", "Such as cp1252."),
        Flag("delimiter", "CHAR", "One character, tab or space."),
        Flag("decimal", "MARK", "The decimal mark: . or ,"),
        Flag("na", "WORDS", "Spellings of a missing cell, such as NA,-999.", values.names),
        Flag("date_format", "FORMAT", "Such as %d/%m/%Y."),
        Flag("ignore_case", None, "Merge labels that differ only in case."),
        _switch("header", "Whether the first row has names."),
        _switch("totals", "Whether the last row has totals."),
        Flag("sheet", "SHEET", "A worksheet's name or number."),
        Flag("memory", "SIZE", "Past this, rows go to a temporary file. Default: 2GB."),
    ],
}
ALL = frozenset(flag.parameter for panel in PANELS.values() for flag in panel)
READING = frozenset(field.name for field in fields(ReadOptions))
# What matters when a saved model is applied to rows.
APPLYING = READING | {"missing", "n_jobs"}


def with_flags(wanted: Iterable[str]) -> Callable[[Command], Command]:
    """Give a command these flags. Those that the user sets reach it as `parameters`."""
    chosen = set(wanted)
    flags = {flag: panel for panel in PANELS for flag in PANELS[panel] if flag.parameter in chosen}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {
                flag.parameter: flag.value_of(text)
                for flag in flags
                if (text := arguments.pop(flag.parameter)) is not None
            }
            read = ReadOptions(**{name: given.pop(name) for name in READING & given.keys()})
            command(parameters={**given, "read": read}, **arguments)

        own = dict(inspect.signature(command).parameters)
        del own["parameters"]
        signature = [*own.values(), *(_declared(flag, panel) for flag, panel in flags.items())]
        run.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in signature}
        return run

    return decorate


def _declared(flag: Flag, panel: str) -> inspect.Parameter:
    option = typer.Option(
        flag.spelling or flag_of(flag.parameter),
        metavar=flag.metavar,
        help=flag.help,
        rich_help_panel=panel,
        show_default=False,
    )
    kind: Any = bool | None if flag.metavar is None else str | None
    return inspect.Parameter(
        flag.parameter,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind, option],
    )


def option(spelling: str, metavar: str, help: str) -> Any:
    return typer.Option(spelling, metavar=metavar, help=help, show_default=False)


def _argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


Data = Annotated[
    str, _argument("DATA", "A CSV, Parquet, xlsx or svmlight file, a quoted glob, or - for stdin.")
]
ModelFile = Annotated[str, _argument("MODEL", "A model file, as --out saved it.")]
Target = Annotated[str | None, option("--target", "COL", "The column to predict.")]
Weight = Annotated[str | None, option("--weight", "COL", "A column of row weights.")]
Kind = Annotated[
    str | None, option("--model", "KIND", "linear or logistic. Default: as the target suggests.")
]
ModelOut = Annotated[str | None, option("--out", "FILE", "Save the model here, as JSON.")]
Report = Annotated[str | None, option("--report", "FILE", "Write an HTML report here.")]
Keep = Annotated[
    str | None,
    option("--keep", "COLS", "Columns to copy to the output besides IDs, or '*' for all."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, at full precision.")]
