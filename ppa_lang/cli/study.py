"""The commands of the truth: reference, align and suggest."""

from typing import Annotated, Any

import typer

from ppa_lang.cli.options import Dumps, Format, NewSpec, Output, SpecPath, fraction, joined, reads_dumps, reads_records
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.text import write_file

Records = Annotated[
    str, typer.Argument(metavar="RECORDS", help="Survey records, one for each respondent, in any format of a dump.")
]


@reads_records
def reference(spec: SpecPath, records: Records, output: Output = "-", **options: Any) -> None:
    """Compute the true shares and figures from weighted survey records.

    The spec says which columns of the records define its splits and targets. In the example, both files are your own.

    $ ppa reference study.ppa records.csv -o truth.csv
    """
    with progress_bar():
        from ppa_lang.api import studies
        from ppa_lang.files.writing import check_destination, write_dump

        check_destination(output, [spec, records])
        figures = studies.reference(spec, records, **options)
    write_dump(figures, output, [spec, records])


@reads_dumps
def align(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
    reference: Annotated[str, typer.Option(metavar="FILE", help="A dump of true figures or outcomes.")],
    pool: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Average over these run columns, or `target`.")
    ] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Count wins between this run column's values.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the bootstrap.")] = 0,
    output: Format = "text",
) -> None:
    """Measure direct, aggregated and repaired estimates against the truth.

    $ ppa align us_income/us_income.ppa us_income/estimates.csv --reference us_income/reference.csv
    """
    with progress_bar():
        from ppa_lang.api.studies import run_alignment

        found = run_alignment(spec, dumps, reading, reference, joined(pool), compare, seed)
    from ppa_lang.output.text.data import write_alignment
    from ppa_lang.output.text.study_text import alignment_text

    if output == "text":
        print(alignment_text(found), end="")
    else:
        write_file("-", lambda file: write_alignment(found, seed, output, file))


@reads_records
def suggest(
    spec: SpecPath,
    records: Records,
    target: Annotated[str, typer.Option(metavar="NAME", help="The target to explain.")],
    output: NewSpec = "-",
    depth: Annotated[int, typer.Option(metavar="N", help="The most levels.")] = 3,
    min_share: Annotated[
        float,
        typer.Option(parser=lambda text: fraction(str(text)), metavar="S", help="The least that a branch may hold."),
    ] = 0.2,
    **options: Any,
) -> None:
    """Add a tree to a spec that explains much of a target's variance.

    In the example, the spec and the records are your own files.

    $ ppa suggest study.ppa records.csv --target cycles --depth 2 -o with_tree.ppa
    """
    with progress_bar():
        from ppa_lang.api import studies
        from ppa_lang.files.writing import write_new_spec

        text = studies.suggest(spec, records, target, depth, min_share=min_share, **options)
    write_new_spec(output, text)
