"""Arguments and options that several commands take."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import typer

from ppa_lang.api.options import read_options
from ppa_lang.files.read_options import Average
from ppa_lang.language.diagnostics import SpecError
from ppa_lang.text import fitted

SpecPath = Annotated[str, typer.Argument(metavar="SPEC", help="A .ppa file.", show_default=False)]
SpecPaths = Annotated[list[str], typer.Argument(metavar="SPEC...", help=".ppa files.", show_default=False)]
Dumps = Annotated[
    list[str],
    typer.Argument(
        metavar="DUMP...", help="Files of estimates, in any format and layout; - is standard input.", show_default=False
    ),
]
Output = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="The file to write, whose ending picks the format; - is standard output.",
        show_default=False,
    ),
]
Format = Annotated[
    Literal["text", "json", "csv"], typer.Option("--format", help="Text is a summary, and JSON is complete.")
]

_READING: dict[str, tuple[Any, str, str]] = {
    "shares": (str | None, "FILE", "Known shares or counts. They replace the dump's own."),
    "by": (list[str] | None, "COLUMNS", "The columns that tell runs apart, in place of the spec's."),
    "ignore": (list[str] | None, "COLUMNS", "Columns that only tell repeats apart."),
    "percent": (bool, "", "Read bare probabilities and shares as percentages."),
    "average": (Average | None, "HOW", "How to combine repeats: mean (the default), median or odds."),
    "noise": (bool, "", "Give each figure two standard errors of its repeats as a margin."),
    "skip_invalid": (bool, "", "Go on without invalid rows, and count them."),
    "sheet": (str | None, "NAME", "The sheet of a workbook that has several."),
    "encoding": (str | None, "NAME", "The encoding of text that is not UTF-8, such as cp1252."),
    "decimal": (str | None, "MARK", "The decimal mark, . or , where 1,234 could be read both ways."),
}


def reads_dumps(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of reading, which it gets together as `reading`."""

    @functools.wraps(command)
    def with_them_together(**given: Any) -> None:
        own = {name: given.pop(name) for name in given.keys() & _READING.keys()}
        for name in own.keys() & {"by", "ignore"}:
            own[name] = joined(own[name])
        command(**given, reading=read_options(**own))

    return with_options(with_them_together, _READING, "Reading the dump")


def reads_records(command: Callable[..., None]) -> Callable[..., None]:
    options = {name: _READING[name] for name in ("sheet", "encoding", "decimal")}
    return with_options(command, options, "Reading the records")


def with_options(
    command: Callable[..., None], options: Mapping[str, tuple[Any, str, str]], panel: str
) -> Callable[..., None]:
    """Gives a command these options, by type, placeholder and help. It gets those that were set as keywords."""

    @functools.wraps(command)
    def with_those_set(**given: Any) -> None:
        command(**{n: each for n, each in given.items() if n not in options or not (each is None or each is False)})

    signature = inspect.signature(command)
    parameters = [
        each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD and each.name != "reading"
    ]
    for name, (kind, metavar, help) in options.items():
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar or None, help=help, rich_help_panel=panel)
        default = False if kind is bool else None
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
        )
    with_those_set.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_those_set.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_those_set


def fraction(text: str, most: float = 1) -> float:
    """`0.02` or `2%`."""
    try:
        value = float(text[:-1] + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= most:
        raise typer.BadParameter("write a number from 0 to 1, such as 0.02, or a percentage, such as 2%")
    return value


def complain(error: BaseException | str) -> int:
    """The exit status of a job that could not be done."""
    tell(str(error) if isinstance(error, SpecError) else f"error: {error}")
    return 2


def tell(*messages: str) -> None:
    """On standard error. A log gets each on one line, so that it can be searched."""
    for message in messages:
        print(fitted(message) if sys.stderr.isatty() else message, file=sys.stderr)


def joined(columns: list[str] | None) -> str:
    return ",".join(columns or ())


Tolerance = Annotated[
    float | None,
    typer.Option(
        parser=lambda text: fraction(text, 100),
        metavar="T",
        help="How far figures may disagree, such as 0.02 or 2%. It overrides the spec's.",
    ),
]
Rounded = Annotated[
    float | None, typer.Option(parser=fraction, metavar="STEP", help="Allow for rounding to this step, such as 1%.")
]
LogOdds = Annotated[bool, typer.Option("--log-odds", help="Measure probabilities in log-odds, for rare events.")]
Effort = Annotated[float, typer.Option(metavar="N", help="Multiply the limits of work, if a result is undecided.")]
NewSpec = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="The spec to write, if not to standard output.")
]
