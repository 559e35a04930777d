"""Arguments and options that several commands take."""

from __future__ import annotations

from typing import Annotated

import typer

_READING = "Reading the dump"

SpecPath = Annotated[str, typer.Argument(metavar="SPEC", help="A .ppa file.", show_default=False)]
Dumps = Annotated[
    list[str],
    typer.Argument(metavar="DUMP...", help="Estimates as CSV or JSON Lines; - is standard input.", show_default=False),
]
Shares = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Known shares or counts. They replace the dump's own.", rich_help_panel=_READING),
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMNS", help="The columns that tell runs apart, in place of the spec's.", rich_help_panel=_READING
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMNS", help="Columns that only tell repeats apart.", rich_help_panel=_READING),
]
Percent = Annotated[
    bool,
    typer.Option("--percent", help="Read bare probabilities and shares as percentages.", rich_help_panel=_READING),
]
SkipInvalid = Annotated[
    bool,
    typer.Option("--skip-invalid", help="Go on without invalid rows, and count them.", rich_help_panel=_READING),
]


def fraction(text: str) -> float:
    """`0.02` or `2%`."""
    try:
        value = float(text[:-1] + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise typer.BadParameter("write a number from 0 to 1, such as 0.02, or a percentage, such as 2%")
    return value


def joined(columns: list[str] | None) -> str:
    return ",".join(columns or ())
