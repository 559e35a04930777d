"""The commands. Exit 2 always means that the job could not be done."""

import os
import signal
import sys
from typing import Annotated, Any, Literal

import typer

from ppa_lang.api import showing
from ppa_lang.api import specs as api
from ppa_lang.audience import on_command_line
from ppa_lang.cli import asking, authoring, study
from ppa_lang.cli.options import (
    Dumps,
    Effort,
    Format,
    LogOdds,
    Output,
    Rounded,
    SpecPath,
    SpecPaths,
    Tolerance,
    complain,
    fraction,
    joined,
    reads_dumps,
)
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.errors import PpaError
from ppa_lang.language.diagnostics import Diagnostic
from ppa_lang.text import counted, file_label, listed, printable, shown

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ppa {version('ppa-lang')}")
        raise typer.Exit


@app.callback()
def ppa(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check and repair probability estimates of a population and its subgroups."""


@app.command()
def lint(
    specs: SpecPaths,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    output: Annotated[
        Literal["text", "json", "github"], typer.Option("--format", help="The last two serve CI.")
    ] = "text",
) -> None:
    """Report every problem of each spec. Exit 1 if one has errors."""
    status, found = 0, list[Diagnostic]()
    for path in specs:
        try:
            diagnostics = api.lint(path)
        except PpaError as error:
            status = complain(error)
            continue
        errors = sum(each.severity == "error" for each in diagnostics)
        counts = [
            counted(count, noun) for count, noun in ((errors, "error"), (len(diagnostics) - errors, "warning")) if count
        ]
        if output == "text":
            print(*diagnostics, f"{printable(file_label(path))}: {', '.join(counts) or 'no problems'}", sep="\n\n")
        found += diagnostics
        status = max(status, min(len(diagnostics) if strict else errors, 1))
    if output != "text":
        from ppa_lang.output.text.lint_output import lint_github, lint_json

        sys.stdout.writelines(
            f"{line}\n" for line in ([lint_json(found)] if output == "json" else map(lint_github, found))
        )
    raise typer.Exit(status)


@app.command()
@reads_dumps
def check(
    spec: SpecPath,
    dumps: Dumps,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    pool: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Add the scores up over these run columns.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(parser=fraction, metavar="S", help="Exit 0 if every score is at least this.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List passed checks too.")] = False,
    output: Format = "text",
    effort: Effort = 1,
    **reading: Any,
) -> None:
    """Find the estimates that do not add up. Exit 1 if inconsistent, and 2 if undecided or untested."""
    with progress_bar():
        report = api.check(
            spec,
            dumps,
            tolerance=tolerance,
            rounded=rounded or 0,
            log_odds=log_odds,
            pool=joined(pool),
            effort=effort,
            **reading,
        )
    from ppa_lang.output.text.check_text import check_text
    from ppa_lang.output.text.data import write_check_csv, write_check_json
    from ppa_lang.output.text.notes import reading_notes

    if output == "text":
        print(check_text(report, everything), end="")
    elif output == "json":
        write_check_json(report, sys.stdout.buffer)
    else:
        write_check_csv(report, sys.stdout.buffer, everything)
        sys.stderr.writelines(f"{note}\n" for note in reading_notes(report))
    if min_score is None or report.exit_status == 2:
        raise typer.Exit(report.exit_status)
    raise typer.Exit(0 if report.reaches(min_score) else 1)


@app.command()
@reads_dumps
def repair(
    spec: SpecPath,
    dumps: Dumps,
    output: Output,
    trust: Annotated[
        str, typer.Option(metavar="POLICY", help="What to lean on: equal, leaves, level=N, root, levels or samples.")
    ] = "equal",
    distance: Annotated[
        api.Distance | None,
        typer.Option(
            help="By default l2, and kl where l2 would make a certainty. l1 moves few estimates. "
            "log and brier score no worse whatever happens."
        ),
    ] = None,
    fill: Annotated[bool, typer.Option("--fill", help="Add the subgroups that the result determines.")] = False,
    decimals: Annotated[int | None, typer.Option(metavar="N", help="Round, keeping sums at 1.")] = None,
    long: Annotated[bool, typer.Option("--long", help="Write a wide dump in the long layout.")] = False,
    solver: Annotated[Literal["auto", "cvxpy"], typer.Option(help="cvxpy is the reference, and slower.")] = "auto",
    effort: Effort = 1,
    **reading: Any,
) -> None:
    """Write the nearest consistent estimates. Exit 1 if some had to be left out."""
    from ppa_lang.files.writing import check_destination
    from ppa_lang.output.text.repair_text import repair_text

    check_destination(output, [spec, *dumps, reading.get("shares", spec)])
    with progress_bar():
        repaired = api.repair(
            spec,
            dumps,
            trust=trust,
            distance=distance,
            fill=fill,
            decimals=decimals,
            solver=solver,
            effort=effort,
            **reading,
        )
        summary = repair_text(repaired, "standard output" if output == "-" else output)
    repaired.write(output, long)
    print(summary, end="", file=sys.stderr if output == "-" else sys.stdout)
    raise typer.Exit(0 if repaired.complete else 1)


@app.command()
@reads_dumps
def score(
    spec: SpecPath,
    dumps: Dumps,
    metric: Annotated[api.Metric, typer.Option(help="What to measure.")] = "consistent",
    rank: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Rank the values of these run columns, such as model.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the ranking's bootstrap.")] = 0,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    output: Format = "text",
    effort: Effort = 1,
    **reading: Any,
) -> None:
    """Give each run a number, and rank the models. Exit 2 if no run has one, or some could not be worked out."""
    with progress_bar():
        scores = api.score(
            spec,
            dumps,
            metric=metric,
            rank=joined(rank),
            seed=seed,
            tolerance=tolerance,
            rounded=rounded or 0,
            log_odds=log_odds,
            effort=effort,
            **reading,
        )
    from ppa_lang.output.text.data import write_scores
    from ppa_lang.output.text.score_text import score_notes, score_text

    if output == "text":
        print(score_text(scores), end="")
    else:
        write_scores(scores, output, sys.stdout.buffer)
        sys.stderr.writelines(f"{note}\n" for note in score_notes(scores))
    raise typer.Exit(2 if scores.overall is None or scores.unsettled else 0)


@app.command(rich_help_panel="Look closer")
@reads_dumps
def diagnose(
    spec: SpecPath,
    dumps: Dumps,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    output: Format = "text",
    effort: Effort = 1,
    **reading: Any,
) -> None:
    """Find how far the estimates are from any population, and which are to blame. Exit as `check` does."""
    from ppa_lang.output.text.data import write_tables
    from ppa_lang.output.text.diagnosis_text import diagnosis_text

    with progress_bar():
        found = api.diagnose(
            spec, dumps, tolerance=tolerance, rounded=rounded or 0, log_odds=log_odds, effort=effort, **reading
        )
        result = diagnosis_text(found) if output == "text" else found.explained
    if isinstance(result, str):
        print(result, end="")
    else:
        tables = {"verdicts": found.report.verdict_rows, "radius": found.radius_rows, **result._asdict()}
        write_tables(
            output,
            {"consistent": found.consistent, "verdict": found.report.verdict},
            found.runs,
            tables,
            sys.stdout.buffer,
        )
    raise typer.Exit(found.report.exit_status)


@app.command(rich_help_panel="Look closer")
@reads_dumps
def bounds(
    spec: SpecPath,
    dumps: Dumps,
    target: Annotated[str, typer.Option(metavar="NAME", help="The target to bound.", show_default=False)],
    given: Annotated[
        str | None, typer.Option(metavar="SUBGROUP", help="By default, every one without an estimate.")
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(
            "--within",
            "--tolerance",
            parser=fraction,
            metavar="T",
            help="Let estimates move this far, if the radius is less.",
        ),
    ] = None,
    rounded: Rounded = None,
    output: Format = "text",
    effort: Effort = 1,
    **reading: Any,
) -> None:
    """Give the tightest interval for a question that nobody asked."""
    with progress_bar():
        found = api.bounds(
            spec, dumps, target, given, within=within or 0, rounded=rounded or 0, effort=effort, **reading
        )
    from ppa_lang.output.text.data import write_tables
    from ppa_lang.output.text.diagnosis_text import bounds_text

    if output == "text":
        print(bounds_text(found), end="")
    else:
        write_tables(output, {"target": target}, found.runs, {"bounds": found.rows}, sys.stdout.buffer)


@app.command(rich_help_panel="Look closer")
@reads_dumps
def report(
    spec: SpecPath,
    dumps: Dumps,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.", show_default=False)
    ],
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="A dump of true figures or outcomes.")] = None,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    **reading: Any,
) -> None:
    """Write one self-contained page of the checks, the repair and the suspects."""
    with progress_bar():
        showing.report(
            spec, dumps, reference, tolerance=tolerance, rounded=rounded or 0, log_odds=log_odds, **reading
        ).write(output)
    if output != "-":
        print(f"Wrote {printable(output)}")


@app.command(rich_help_panel=authoring.PANEL)
@reads_dumps
def init(
    dumps: Dumps,
    questions: Annotated[bool, typer.Option("--questions", help="The table is of questions and options.")] = False,
    ordinal: Annotated[bool, typer.Option("--ordinal", help="Take every distribution's outcomes as ordered.")] = False,
    excluding: Annotated[
        list[str] | None, typer.Option(metavar="ANSWER", help="The same, but for this answer, such as Refused.")
    ] = None,
    **reading: Any,
) -> None:
    """Draft a spec from a dump, and try it: ppa init DUMP > study.ppa"""
    from ppa_lang.files.drafts.draft import OFTEN_FAILS, TESTS_NOTHING

    with progress_bar():
        text = api.draft(dumps, questions=questions, ordinal=ordinal, excluding=excluding or (), **reading)
    sys.stdout.buffer.write(text.encode())
    for warning in (TESTS_NOTHING, OFTEN_FAILS):
        if f"\n# {warning}" in text:
            print(f"{warning}. Read its first comments.", file=sys.stderr)


@app.command(rich_help_panel=authoring.PANEL)
def examples(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Where to put them.", show_default=False)],
) -> None:
    """Copy the example specs and their dumps into a folder."""
    from ppa_lang.cli.examples import copy_examples

    print(f"Copied {listed(copy_examples(folder))} to {shown(folder)}")


app.add_typer(authoring.app)
app.add_typer(asking.app)
app.add_typer(study.app)


def main() -> None:
    # The matrices here are small, and idle BLAS threads would only take processors from Polars.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(signal, "SIGPIPE"):
        # `ppa check ... | head` ends quietly, as other commands do.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with on_command_line.set(True):
            app()
    except (PpaError, OSError) as error:
        sys.exit(complain(error))
    except MemoryError:
        sys.exit(complain("there is not enough memory for this input. Take fewer runs at a time."))
    except Exception as error:
        # Python's own exit status for a crash is 1, which a script would take for "violations found".
        if os.environ.get("PPA_DEBUG"):
            raise
        sys.exit(
            complain(f"a fault in ppa, {printable(repr(error))}. Set PPA_DEBUG=1 to see where, and please report it.")
        )
