"""The commands that ask: plan, elicit and ingest."""

import csv
import json
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ppa_lang as api
from ppa_lang.api.options import Method, SharesBy, Style
from ppa_lang.cli.options import Output, SpecPath, with_options
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.errors import OptionError, PpaError
from ppa_lang.text import decode, file_label, read_bytes, shown, write_file

if TYPE_CHECKING:
    from ppa_lang.study.asking.elicitation import Elicitation

_ASKING: dict[str, tuple[Any, str, str]] = {
    "style": (Style | None, "NAME", "third-person (the default), persona or micro-to-macro."),
    "template": (str | None, "FILE", "A Jinja2 template, in place of the style's."),
    "shares_by": (SharesBy | None, "", "Ask for shares a level (the default) or a split at a time."),
    "run": (list[str] | None, "COLUMN=VALUES", "A run column, as country=France,Spain or country=@FILE."),
    "method": (Method | None, "", "Ask for figures (the default), or read them off letters."),
    "shuffle_options": (bool, "", "Vary the order of the options between samples."),
}
_REQUESTING: dict[str, tuple[Any, str, str]] = {
    "samples": (int | None, "N", "How often to ask each question. By default, once."),
    "attempts": (int | None, "N", "Tries at getting a readable reply. By default, 3."),
    "base_url": (str | None, "URL", "An OpenAI-compatible server."),
    "system": (str | None, "TEXT", "A system message, or @FILE."),
    "temperature": (float | None, "T", "By default, the server's."),
    "max_tokens": (int | None, "N", "By default, the server's."),
    "reasoning_effort": (str | None, "LEVEL", "Such as low or high, for models that take it."),
    "extra_body": (str | None, "JSON", "Further fields of each request, or @FILE."),
}

Models = Annotated[
    list[str], typer.Option(metavar="NAME", help="As the server names it. Repeat it for several.", show_default=False)
]
Dump = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="The dump to write.")]
Log = Annotated[str | None, typer.Option(metavar="FILE", help="By default, the output + .replies.jsonl")]
Structured = Annotated[bool, typer.Option(help="Ask for structured output, where the server has it.")]
Price = Annotated[
    list[str] | None, typer.Option(metavar="[MODEL=]IN,OUT", help="Of a million tokens read, and of a million written.")
]


def _asks(command: Callable[..., None]) -> Callable[..., None]:
    return with_options(with_options(command, _ASKING, "The prompts"), _REQUESTING, "The requests")


@_asks
def plan(
    spec: SpecPath,
    output: Output = "-",
    blank: Annotated[bool, typer.Option("--blank", help="Write a dump for a person to fill in.")] = False,
    batch: Annotated[bool, typer.Option("--batch", help="Write an OpenAI batch file, for one --model.")] = False,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Of the batch.")] = None,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="Leave out of the batch what it settles.")] = None,
    structured: Structured = True,
    **options: Any,
) -> None:
    """List every question that the checks need, with its prompt.

    The list is in JSON Lines, unless it is a blank dump.

    $ ppa plan tennis/tennis.ppa -o prompts.jsonl
    $ ppa plan tennis/tennis.ppa --blank -o to_fill_in.xlsx
    """
    from ppa_lang.files.writing import check_destination, check_unfilled, write_dump

    check_destination(output, inputs := [spec, options.get("template", spec)])
    is_dump = blank or output.lower().endswith((".csv", ".tsv", ".xlsx"))
    if (batch or not is_dump) and not (output == "-" or output.lower().endswith((".jsonl", ".ndjson"))):
        raise OptionError("prompts are written as JSON Lines: end the name in `.jsonl`, or ask for a --blank dump")
    if batch:
        if len(model or ()) != 1 or blank:
            raise OptionError("a batch is for one --model, and is not --blank")
        lines = api.batch(spec, (model or [""])[0], log, structured=structured, **_parsed(options))
        write_file(output, lambda file: file.writelines(f"{json.dumps(each)}\n".encode() for each in lines))
    elif model or log or not structured or options.keys() & _REQUESTING.keys():
        raise OptionError("--model, --log and the options of requests go with --batch")
    elif is_dump:
        check_unfilled(output)
        write_dump(api.plan(spec, **_parsed(options)).blank, output, inputs)
    else:
        write_file(output, api.plan(spec, **_parsed(options)).prompts.write_ndjson)


@_asks
def elicit(
    spec: SpecPath,
    model: Models,
    output: Dump = None,
    log: Log = None,
    key_env: Annotated[str | None, typer.Option(metavar="NAME", help="The environment variable with the key.")] = None,
    structured: Structured = True,
    concurrency: Annotated[int, typer.Option(metavar="N", help="Requests in flight.")] = 4,
    rpm: Annotated[float | None, typer.Option(metavar="N", help="The most requests in a minute.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for a reply.")] = 600,
    price: Price = None,
    budget: Annotated[float | None, typer.Option(metavar="AMOUNT", help="Stop before the study costs more.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the requests and tokens, and make none.")] = False,
    **options: Any,
) -> None:
    """Ask models every question, and write their answers as a dump.

    Run again, it goes on where it stopped. The exit status is 1 if some questions stay unanswered.

    $ ppa elicit tennis/tennis.ppa --model my-model --samples 3 --dry-run
    $ ppa elicit tennis/tennis.ppa --model my-model --samples 3 -o answers.csv
    """
    from ppa_lang.output.text.elicitation_text import dry_run_text

    sending: Any = {"key_env": key_env, "concurrency": concurrency, "rpm": rpm, "timeout": timeout, "budget": budget}
    same = {"price": _prices(price, model), "structured": structured, **_parsed(options)}
    ask: Callable[..., Elicitation] = partial(api.elicit, spec, model, **sending, **same)
    if dry_run:
        print(
            dry_run_text(ask(log or f"{output or '-'}.replies.jsonl", dry_run=True), options.get("attempts", 3)), end=""
        )
        return
    if hasattr(signal, "SIGPIPE"):
        # A server that hangs up calls for a retry.
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    for stop in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        # Under nohup, a closed terminal is no reason to stop.
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    _fill(ask, partial(ask, dry_run=True), output, log, [spec, options.get("template", spec)])


@_asks
def ingest(
    spec: SpecPath,
    replies: Annotated[str, typer.Argument(metavar="REPLIES", help="A batch's output, or JSON Lines of id and reply.")],
    model: Models,
    output: Dump = None,
    log: Log = None,
    structured: Structured = True,
    price: Price = None,
    **options: Any,
) -> None:
    """Read the replies of a batch or another harness into a dump.

    The exit status is 1 if some questions stay unanswered. In the example, replies.jsonl is your own file.

    $ ppa ingest tennis/tennis.ppa replies.jsonl --model my-model -o answers.csv
    """
    same = {"price": _prices(price, model), "structured": structured, **_parsed(options)}
    so_far = partial(api.elicit, spec, model, dry_run=True, **same)
    inputs = [spec, replies, options.get("template", spec)]
    _fill(partial(api.ingest, spec, replies, model, **same), so_far, output, log, inputs)


def _fill(
    run: Callable[[str], Elicitation],
    so_far: Callable[[str], Elicitation],
    output: str | None,
    log: str | None,
    inputs: list[str],
) -> None:
    """Both take the log's name. Whatever stops the run, the dump of what was answered is written."""
    from ppa_lang.files.writing import check_destination, check_unfilled, check_writable, write_dump
    from ppa_lang.output.text.elicitation_text import elicitation_text
    from ppa_lang.study.asking.earlier_runs import EarlierRuns
    from ppa_lang.study.asking.log import LogInUseError

    if output is None or (output == "-" and not log):
        raise OptionError("name the dump to write with -o, and if that is standard output, the log with --log")
    if os.path.realpath(log := log or f"{output}.replies.jsonl") == os.path.realpath(output):
        raise OptionError("--log and -o must be different files")
    check_destination(output, [*inputs, log])
    if not os.path.exists(log):
        check_unfilled(output)
    before = so_far(log)
    check_writable(output, before.estimates)
    EarlierRuns(output, before.estimates)

    def finish(done: Elicitation, is_whole: bool) -> None:
        rows, replaced = EarlierRuns(output, done.estimates).beside(done.estimates)
        if is_whole or done.estimates["value"].count():
            write_dump(rows, output, [*inputs, log])
            print(elicitation_text(done, replaced, is_whole), end="", file=sys.stderr if output == "-" else sys.stdout)

    try:
        with progress_bar():
            done = run(log)
    except (PpaError, KeyboardInterrupt) as error:
        if isinstance(error, LogInUseError):
            raise
        # A command that got no new answer has no reason to replace those that the dump has.
        after = so_far(log)
        if not (os.path.exists(output) and after.estimates.equals(before.estimates)):
            finish(after, is_whole=False)
        raise
    finish(done, is_whole=True)
    raise typer.Exit(1 if done.unanswered or done.unasked else 0)


def _parsed(options: dict[str, Any]) -> dict[str, Any]:
    """As the API takes them."""
    parsed, run = dict(options), dict[str, list[str]]()
    for column, _, text in (each.partition("=") for each in options.get("run", ())):
        if not column.strip() or not text.strip():
            raise OptionError("--run takes a column and its values, as in --run country=France,Spain")
        values = _text(text).splitlines() if text.startswith("@") else next(csv.reader([text], skipinitialspace=True))
        run.setdefault(column.strip(), []).extend(each.strip() for each in values if each.strip())
    parsed |= {"run": run} if run else {}
    parsed |= {"system": _text(options["system"])} if "system" in options else {}
    try:
        return parsed | ({"extra_body": json.loads(_text(options["extra_body"]))} if "extra_body" in options else {})
    except ValueError as error:
        raise OptionError(f"--extra-body is not JSON: {error}") from None


def _text(given: str) -> str:
    """`@FILE` stands for what that file holds."""
    if not given.startswith("@"):
        return given
    return decode(read_bytes(given[1:]), file_label(given[1:]), encoding="utf-8-sig").strip()


def _prices(given: list[str] | None, models: list[str]) -> dict[str, tuple[float, float]]:
    prices: dict[str, tuple[float, float]] = {}
    for model, _, text in sorted((each.rpartition("=") for each in given or ()), key=lambda each: bool(each[0])):
        try:
            read, written = (float(each.strip().lstrip("$")) for each in text.split(","))
        except ValueError:
            raise OptionError(f"--price takes two numbers, as in --price 0.15,0.6, not {shown(text)}") from None
        prices |= dict.fromkeys([model] if model else models, (read, written))
    return prices
