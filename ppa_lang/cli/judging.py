"""The commands that take a spec and its estimates. Each loads its libraries only when it runs."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ppa_lang.api.options import Distance, Judging, Metric, Solver
from ppa_lang.cli.options import (
    Dumps,
    Effort,
    Format,
    LogOdds,
    Output,
    Rounded,
    SpecPath,
    Tolerance,
    fraction,
    joined,
    reads_dumps,
    tell,
)
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.text import fitted, printable, write_file


@reads_dumps
def check(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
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
) -> None:
    """Find the estimates that do not add up.

    The exit status is 0 if they are consistent, 1 if they are not, and 2 if that is undecided or nothing was tested.

    $ ppa check tennis/tennis.ppa tennis/estimates.csv
    $ ppa check opinion/opinion.ppa opinion/estimates.csv --rounded 1% --format json
    """
    judging = Judging(tolerance, rounded or 0, log_odds, effort)
    with progress_bar():
        from ppa_lang.api.checking import run_check

        report = run_check(spec, dumps, reading, judging, joined(pool))
    from ppa_lang.output.text.check_text import check_text
    from ppa_lang.output.text.commands import Commands, next_steps
    from ppa_lang.output.text.data import write_check_csv, write_check_json
    from ppa_lang.output.text.notes import reading_notes

    if output == "text":
        print(check_text(report, everything), end="")
        if report.verdict == "inconsistent":
            commands = Commands(spec, dumps, reading, asdict(judging))
            print(next_steps(commands.diagnose(), commands.repair()), end="")
    elif output == "json":
        write_file("-", lambda file: write_check_json(report, file))
    else:
        write_file("-", lambda file: write_check_csv(report, file, everything))
        tell(*reading_notes(report))
    if min_score is None or report.exit_status == 2:
        raise typer.Exit(report.exit_status)
    raise typer.Exit(0 if report.reaches(min_score) else 1)


@reads_dumps
def repair(
    spec: SpecPath,
    dumps: Dumps,
    output: Output,
    reading: ReadOptions,
    trust: Annotated[
        str, typer.Option(metavar="POLICY", help="What to lean on: equal, leaves, level=N, root, levels or samples.")
    ] = "equal",
    distance: Annotated[
        Distance | None,
        typer.Option(
            metavar="NAME",
            help="What is nearest. The default is l2, and kl where l2 would make a figure 0 or 1. l1 moves few "
            "estimates. log and brier score no worse whatever happens.",
        ),
    ] = None,
    fill: Annotated[bool, typer.Option("--fill", help="Add the subgroups that the result determines.")] = False,
    decimals: Annotated[int | None, typer.Option(metavar="N", help="Round, and keep the sums at 1.")] = None,
    long: Annotated[bool, typer.Option("--long", help="Write a wide dump in the long layout.")] = False,
    solver: Annotated[Solver, typer.Option(help="cvxpy is the reference, and slower.")] = "auto",
    effort: Effort = 1,
) -> None:
    """Write the nearest estimates that do add up.

    The exit status is 1 if some had to be left out.

    $ ppa repair tennis/tennis.ppa tennis/estimates.csv -o repaired.csv
    $ ppa repair tennis/tennis.ppa tennis/estimates.csv -o rounded.xlsx --trust leaves --decimals 2
    """
    with progress_bar():
        from ppa_lang.api.repairing import Repairing, run_repair
        from ppa_lang.files.writing import check_destination
        from ppa_lang.output.text.repair_text import repair_text

        check_destination(output, [spec, *dumps, reading.shares or spec])
        repaired = run_repair(spec, dumps, reading, Repairing(trust, distance, fill, decimals, solver, effort))
        summary = repair_text(repaired, "standard output" if output == "-" else output)
    repaired.write(output, long)
    print(summary, end="", file=sys.stderr if output == "-" else sys.stdout)
    raise typer.Exit(0 if repaired.complete else 1)


@reads_dumps
def score(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
    metric: Annotated[
        Metric, typer.Option(metavar="NAME", help="consistent, split, order, distance, radius or arbitrage.")
    ] = "consistent",
    rank: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Rank the values of these run columns, such as model.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the ranking's bootstrap.")] = 0,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    output: Format = "text",
    effort: Effort = 1,
) -> None:
    """Give each run a number, and rank the models.

    The exit status is 2 if no run has a number, or if some could not be worked out.

    $ ppa score forecasts/forecasts.ppa forecasts/estimates.csv --metric arbitrage --rank model
    """
    judging = Judging(tolerance, rounded or 0, log_odds, effort)
    with progress_bar():
        from ppa_lang.api.scoring import run_score

        scores = run_score(spec, dumps, reading, judging, metric, joined(rank), seed)
    from ppa_lang.output.text.data import write_scores
    from ppa_lang.output.text.score_text import score_notes, score_text

    if output == "text":
        print(score_text(scores), end="")
    else:
        write_file("-", lambda file: write_scores(scores, output, file))
        tell(*score_notes(scores))
    raise typer.Exit(2 if scores.overall is None or scores.unsettled else 0)


@reads_dumps
def diagnose(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    output: Format = "text",
    effort: Effort = 1,
) -> None:
    """Find which estimates are to blame, and by how much.

    The exit status is that of `check`.

    $ ppa diagnose tennis/tennis.ppa tennis/estimates.csv
    """
    judging = Judging(tolerance, rounded or 0, log_odds, effort)
    with progress_bar():
        from ppa_lang.api.diagnosing import run_diagnosis
        from ppa_lang.output.text.commands import Commands, next_steps
        from ppa_lang.output.text.data import write_tables
        from ppa_lang.output.text.diagnosis_text import diagnosis_text

        found = run_diagnosis(spec, dumps, reading, judging)
        result = diagnosis_text(found) if output == "text" else found.explained
    report = found.report
    if isinstance(result, str):
        print(result, end="")
        if report.verdict == "inconsistent":
            print(next_steps(Commands(spec, dumps, reading, asdict(judging)).repair()), end="")
    else:
        summary: dict[str, object] = {"consistent": report.consistent, "verdict": report.verdict}
        tables = {"verdicts": report.verdict_rows, "radius": found.radius_rows, **result._asdict()}
        write_file("-", lambda file: write_tables(output, summary, found.runs, tables, file))
    raise typer.Exit(report.exit_status)


@reads_dumps
def bounds(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
    target: Annotated[str, typer.Option(metavar="NAME", help="The target to bound.")],
    given: Annotated[
        str | None,
        typer.Option(metavar="SUBGROUP", help="Such as age=young, or all. By default, every one without an estimate."),
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(
            "--within",
            "--tolerance",
            parser=fraction,
            metavar="T",
            help="Let the estimates move this far, even if they fit a population with less.",
        ),
    ] = None,
    rounded: Rounded = None,
    output: Format = "text",
    effort: Effort = 1,
) -> None:
    """Give the tightest interval for a question that nobody asked.

    $ ppa bounds tennis/tennis.ppa tennis/estimates.csv --target federer_wins --given all --within 6%
    """
    judging = Judging(rounded=rounded or 0, effort=effort)
    with progress_bar():
        from ppa_lang.api.bounding import run_bounds

        found = run_bounds(spec, dumps, reading, judging, target, given, within or 0)
    from ppa_lang.output.text.data import write_tables
    from ppa_lang.output.text.diagnosis_text import bounds_text

    if output == "text":
        print(bounds_text(found), end="")
    else:
        write_file("-", lambda file: write_tables(output, {"target": target}, found.runs, {"bounds": found.rows}, file))


@reads_dumps
def report(
    spec: SpecPath,
    dumps: Dumps,
    reading: ReadOptions,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="A dump of true figures or outcomes.")] = None,
    tolerance: Tolerance = None,
    rounded: Rounded = None,
    log_odds: LogOdds = False,
    effort: Effort = 1,
) -> None:
    """Write one page of the verdict, the suspects and the repair.

    The page works offline. The exit status is 0 whatever the verdict.

    $ ppa report tennis/tennis.ppa tennis/estimates.csv -o report.html
    """
    judging = Judging(tolerance, rounded or 0, log_odds, effort)
    with progress_bar():
        from ppa_lang.api.showing import run_report

        run_report(spec, dumps, reading, judging, reference).write(output)
    if output != "-":
        print(fitted(f"Wrote {printable(output)}"))
