"""The commands of a whole study: plan, elicit, reference, align and suggest."""

import signal
import sys
from typing import Annotated, Any, Literal

import typer

from ppa_lang.api import studies as study
from ppa_lang.cli.options import Dumps, Format, Output, SpecPath, fraction, joined, reads_dumps, reads_records
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.errors import OptionError
from ppa_lang.text import write_file

app = typer.Typer()
_PANEL = "Run a study"

Records = Annotated[
    str,
    typer.Argument(metavar="MICRODATA", help="Survey records, in any format that a dump can have.", show_default=False),
]
Style = Annotated[Literal["third-person", "persona", "micro-to-macro"], typer.Option(help="How questions are put.")]
Template = Annotated[str | None, typer.Option(metavar="FILE", help="A Jinja2 template, in place of the style's.")]
SharesBy = Annotated[Literal["level", "split"], typer.Option(help="Ask for shares a level or a split at a time.")]
Run = Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="A run column. Prompts state it.")]


def _asking(
    style: str, template: str | None, shares_by: Literal["level", "split"], run: list[str] | None
) -> study.Asking:
    pairs = [each.partition("=") for each in run or ()]
    if not all(column.strip() and value.strip() for column, _, value in pairs):
        raise OptionError("--run takes a column and its value, as in --run country=France")
    return {
        "style": style,
        "template": template,
        "shares_by": shares_by,
        "run": {a.strip(): b.strip() for a, _, b in pairs},
    }


@app.command(rich_help_panel=_PANEL)
def plan(
    spec: SpecPath,
    output: Output = "-",
    blank: Annotated[bool, typer.Option("--blank", help="Write a dump for a person to fill in.")] = False,
    style: Style = "third-person",
    template: Template = None,
    shares_by: SharesBy = "level",
    run: Run = None,
) -> None:
    """List every question that the checks need, with its prompt, as JSON Lines."""
    from ppa_lang.files.writing import check_destination, check_unfilled, write_dump

    inputs = [spec, template or spec]
    check_destination(output, inputs)
    planned = study.plan(spec, **_asking(style, template, shares_by, run))
    if blank or output.lower().endswith((".csv", ".tsv", ".xlsx")):
        check_unfilled(output)
        write_dump(planned.blank, output, inputs)
    elif output == "-" or output.lower().endswith((".jsonl", ".ndjson")):
        write_file(output, planned.prompts.write_ndjson)
    else:
        raise OptionError("prompts are written as JSON Lines: end the name in `.jsonl`, or ask for a --blank dump")


@app.command(rich_help_panel=_PANEL)
def elicit(
    spec: SpecPath,
    model: Annotated[str, typer.Option(metavar="NAME", help="As the server names it.", show_default=False)],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="The dump to write.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server.")] = None,
    key_env: Annotated[str | None, typer.Option(metavar="NAME", help="The environment variable with its key.")] = None,
    samples: Annotated[int, typer.Option(metavar="N", help="How often to ask each question.")] = 1,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="By default, the output + .replies.jsonl")] = None,
    temperature: Annotated[float | None, typer.Option(metavar="T", help="By default, the server's.")] = None,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help="By default, the server's.")] = None,
    structured: Annotated[bool, typer.Option(help="Ask for structured output, where the server has it.")] = True,
    attempts: Annotated[int, typer.Option(metavar="N", help="Tries at getting a readable reply.")] = 3,
    concurrency: Annotated[int, typer.Option(metavar="N", help="Requests in flight.")] = 4,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the requests, and make none.")] = False,
    style: Style = "third-person",
    template: Template = None,
    shares_by: SharesBy = "level",
    run: Run = None,
) -> None:
    """Ask a model every question. It resumes where it stopped. Exit 1 if some stay unanswered."""
    import os

    from ppa_lang.files.writing import check_destination, check_unfilled, write_dump
    from ppa_lang.output.text.study_text import elicitation_text

    if not dry_run and (output is None or (output == "-" and not log)):
        raise OptionError("name the dump to write with -o, and if that is standard output, the log with --log")
    output = output or "-"
    log = log or f"{output}.replies.jsonl"
    if os.path.realpath(log) == os.path.realpath(output):
        raise OptionError("--log and -o must be different files")
    check_destination(output, inputs := [spec, template or spec, log])
    if not dry_run and not os.path.exists(log):
        check_unfilled(output)
    if hasattr(signal, "SIGPIPE"):
        # A server that hangs up calls for a retry.
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    with progress_bar():
        done = study.elicit(
            spec,
            model,
            log,
            samples=samples,
            base_url=base_url,
            key_env=key_env,
            temperature=temperature,
            max_tokens=max_tokens,
            structured=structured,
            attempts=attempts,
            concurrency=concurrency,
            dry_run=dry_run,
            **_asking(style, template, shares_by, run),
        )
    if not dry_run:
        write_dump(done.estimates, output, inputs)
    print(
        elicitation_text(done, dry_run, attempts),
        end="",
        file=sys.stderr if output == "-" and not dry_run else sys.stdout,
    )
    raise typer.Exit(1 if done.unanswered and not dry_run else 0)


@app.command(rich_help_panel=_PANEL)
@reads_records
def reference(spec: SpecPath, records: Records, output: Output = "-", **reading: Any) -> None:
    """Compute the true shares and targets from weighted survey records."""
    from ppa_lang.files.writing import check_destination, write_dump

    check_destination(output, [spec, records])
    with progress_bar():
        figures = study.reference(spec, records, **reading)
    write_dump(figures, output, [spec, records])


@app.command(rich_help_panel=_PANEL)
@reads_dumps
def align(
    spec: SpecPath,
    dumps: Dumps,
    reference: Annotated[
        str, typer.Option(metavar="FILE", help="A dump of true figures or outcomes.", show_default=False)
    ],
    pool: Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Average over these run columns.")] = None,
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
        write_json({"seed": seed, "without_truth": found.without_truth}, tables, sys.stdout.buffer)
    else:
        write_csv(flattened(found.table) if found.wins is None else found.wins, sys.stdout.buffer)


@app.command(rich_help_panel=_PANEL)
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
