"""The commands of the truth: reference, align and suggest."""

import sys
from typing import Annotated, Any

import typer

from ppa_lang.api import studies as study
from ppa_lang.cli.asking import PANEL
from ppa_lang.cli.options import Dumps, Format, Output, SpecPath, fraction, joined, reads_dumps, reads_records
from ppa_lang.cli.progress_bar import progress_bar

app = typer.Typer()

Records = Annotated[
    str,
    typer.Argument(metavar="MICRODATA", help="Survey records, in any format that a dump can have.", show_default=False),
]


@app.command(rich_help_panel=PANEL)
@reads_records
def reference(spec: SpecPath, records: Records, output: Output = "-", **reading: Any) -> None:
    """Compute the true shares and targets from weighted survey records."""
    from ppa_lang.files.writing import check_destination, write_dump

    check_destination(output, [spec, records])
    with progress_bar():
        figures = study.reference(spec, records, **reading)
    write_dump(figures, output, [spec, records])


@app.command(rich_help_panel=PANEL)
@reads_dumps
def align(
    spec: SpecPath,
    dumps: Dumps,
    reference: Annotated[
        str, typer.Option(metavar="FILE", help="A dump of true figures or outcomes.", show_default=False)
    ],
    pool: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Average over these run columns, or `target`.")
    ] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Count wins between this run column's values.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the bootstrap.")] = 0,
    output: Format = "text",
    **reading: Any,
) -> None:
    """Measure direct, aggregated and repaired estimates against the truth."""
    with progress_bar():
        found = study.align(spec, dumps, reference, pool=joined(pool), compare=compare, seed=seed, **reading)
    from ppa_lang.files.writing import write_csv
    from ppa_lang.output.text.data import flattened, nested, write_json
    from ppa_lang.output.text.study_text import alignment_text

    if output == "text":
        print(alignment_text(found), end="")
    elif output == "json":
        tables = {"alignment": [nested(found.runs, found.rows)], "wins": [] if found.wins is None else [found.wins]}
        left_out = {"without_truth": found.without_truth, "impossible": found.impossible, "invalid": found.invalid}
        write_json({"seed": seed, **left_out}, tables, sys.stdout.buffer)
    else:
        write_csv(flattened(found.table) if found.wins is None else found.wins, sys.stdout.buffer)


@app.command(rich_help_panel=PANEL)
@reads_records
def suggest(
    spec: SpecPath,
    records: Records,
    target: Annotated[str, typer.Option(metavar="NAME", help="The target to explain.", show_default=False)],
    depth: Annotated[int, typer.Option(metavar="N", help="The most levels.")] = 3,
    min_share: Annotated[
        float,
        typer.Option(parser=lambda text: fraction(str(text)), metavar="S", help="The least that a branch may hold."),
    ] = 0.2,
    **reading: Any,
) -> None:
    """Print the spec with a tree that explains much of a target's variance."""
    with progress_bar():
        text = study.suggest(spec, records, target, depth, min_share=min_share, **reading)
    sys.stdout.buffer.write(text.encode())
