"""The API of asking: list the questions, put them to models, and read replies that came another way."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from ppa_lang import limits
from ppa_lang.api.specs import check_range, compiled
from ppa_lang.errors import OptionError
from ppa_lang.language.names import fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath, shown

if TYPE_CHECKING:
    from ppa_lang.study.asking.costs import Price
    from ppa_lang.study.asking.elicitation import Elicitation
    from ppa_lang.study.asking.ledger import Ledger
    from ppa_lang.study.asking.log import ReplyLog
    from ppa_lang.study.asking.plans import Plan

Models = str | Sequence[str]
Prices = tuple[float, float] | Mapping[str, tuple[float, float]]
"""Of a million tokens read and of a million written: for every model, or by its name."""

_OWN_FIELDS = {"model", "messages", "stream", "n"}


class Asking(TypedDict, total=False):
    """How questions are put."""

    style: str
    """`third-person` (the default), `persona` or `micro-to-macro`."""
    template: StrPath | None
    """A Jinja2 file to use in place of the style's."""
    shares_by: Literal["level", "split"]
    run: Mapping[str, str | Sequence[str]]
    """Values of run columns, such as countries. Every combination is a run, which its prompts state."""
    method: Literal["stated", "logprobs"]
    shuffle_options: bool


class Requesting(Asking, total=False):
    """What else a request holds, and how many are made."""

    samples: int
    attempts: int
    base_url: str | None
    system: str | None
    temperature: float | None
    max_tokens: int | None
    reasoning_effort: str | None
    extra_body: Mapping[str, Any] | None
    structured: bool


def plan(spec: Spec | StrPath, **asking: Unpack[Asking]) -> Plan:
    """Every question that the spec's checks need, in every run, with its prompt."""
    _check_names(asking, Asking)
    shares_by, method = asking.get("shares_by", "level"), asking.get("method", "stated")
    if shares_by not in ("level", "split"):
        raise OptionError(f"--shares-by must be `level` or `split`, not {shown(str(shares_by))}")
    if method not in ("stated", "logprobs"):
        raise OptionError(f"--method must be `stated` or `logprobs`, not {shown(str(method))}")
    graph = compiled(spec)
    from ppa_lang.study.asking.plans import Plan
    from ppa_lang.study.asking.prompts import Prompter
    from ppa_lang.study.asking.questionnaire import list_questions

    prompter = Prompter(graph.spec, asking.get("style", "third-person"), asking.get("template"))
    questions = list_questions(graph, shares_by)
    runs = _grid(asking.get("run", {}), len(questions))
    planned = Plan(questions, runs, prompter, method == "logprobs", asking.get("shuffle_options", False))
    planned.check_template()
    return planned


def elicit(
    spec: Spec | StrPath,
    model: Models,
    log: StrPath,
    *,
    key_env: str | None = None,
    concurrency: int = 4,
    rpm: float | None = None,
    timeout: float = 600,
    price: Prices | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    **requesting: Unpack[Requesting],
) -> Elicitation:
    """Asks each model on an OpenAI-compatible server every question, except what `log` already answers.

    If it raises, the replies so far are in the log, and `dry_run` gives their dump.
    """
    from ppa_lang.study.asking.costs import Budget
    from ppa_lang.study.asking.elicitation import elicitation
    from ppa_lang.study.asking.endpoint import Endpoint
    from ppa_lang.study.asking.interviewer import Interviewer
    from ppa_lang.study.asking.log import ReplyLog, locked_log

    check_range("--concurrency", concurrency, 1, 256)
    for option, value in (("--rpm", rpm), ("--timeout", timeout), ("--budget", budget)):
        if value is not None and not 0 < value < math.inf:
            raise OptionError(f"{option} must be above 0, not {value:g}")
    ledger, prices = _ledger(spec, model, ReplyLog(log if dry_run else None), requesting), _prices(price, model)
    if budget is not None and len(prices) < len(ledger.respondents):
        raise OptionError("--budget needs a --price for every model")
    if dry_run:
        return elicitation(ledger, prices)
    with locked_log(log) as ledger.log:
        endpoint = Endpoint(requesting.get("base_url"), key_env, timeout)
        interviewer, pending = Interviewer(ledger, endpoint, rpm, Budget(budget, prices)), ledger.pending()
        if pending:
            ledger.log.prepare()
            interviewer.run(pending, concurrency)
        return replace(elicitation(ledger, prices, len(pending)), unstructured=interviewer.unstructured)


def batch(
    spec: Spec | StrPath, model: str, log: StrPath | None = None, **requesting: Unpack[Requesting]
) -> list[dict[str, Any]]:
    """The lines of an OpenAI batch file: a request for each answer that `log` does not settle."""
    from ppa_lang.study.asking.batches import batch_lines
    from ppa_lang.study.asking.log import ReplyLog

    return batch_lines(_ledger(spec, model, ReplyLog(log), requesting))


def ingest(
    spec: Spec | StrPath,
    replies: StrPath | Sequence[Mapping[str, Any]],
    model: Models,
    log: StrPath,
    *,
    price: Prices | None = None,
    **requesting: Unpack[Requesting],
) -> Elicitation:
    """Adds a batch's output, or any harness's replies, to the log. `replies` are JSON Lines, or their objects."""
    from ppa_lang.study.asking.batches import Ingestion, read_records
    from ppa_lang.study.asking.elicitation import elicitation
    from ppa_lang.study.asking.log import ReplyLog, locked_log

    ledger, prices = _ledger(spec, model, ReplyLog(None), requesting), _prices(price, model)
    with locked_log(log) as ledger.log:
        pending = len(ledger.pending())
        failed, surplus = Ingestion(ledger).run(list(read_records(replies)))
        return replace(elicitation(ledger, prices, pending), failed=failed, surplus=surplus)


def parse_reply(reply: str, question: Mapping[str, Any], finish: str | None = None) -> dict[str, float]:
    """The figures in a model's reply, by outcome. Raises `ReplyError` if they are in any doubt.

    `question` is a line of a plan, and `finish` the server's reason for ending the reply.
    """
    from ppa_lang.study.asking.questionnaire import Form
    from ppa_lang.study.asking.replies import read_reply

    if not isinstance(question, Mapping) or not question.keys() >= {"kind", "keys", "bounds", "outcomes", "prompt"}:
        raise OptionError("`question` must be a line of `ppa plan`, or a row of a plan's `prompts` as a dict")
    low, high = question["bounds"]
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    form = Form(question["kind"], tuple(question["keys"]), bounds)
    return dict(zip(question["outcomes"], read_reply(reply, finish, form, question["prompt"])))


def _ledger(spec: Spec | StrPath, model: Models, log: ReplyLog, options: Requesting) -> Ledger:
    from ppa_lang.study.asking.endpoint import address
    from ppa_lang.study.asking.ledger import Ledger
    from ppa_lang.study.asking.requests import Respondent

    _check_names(options, Requesting)
    asking: Any = {name: value for name, value in options.items() if name in Asking.__annotations__}
    planned, models = plan(spec, **asking), _names(model)
    samples, attempts = options.get("samples", 1), options.get("attempts", 3)
    check_range("--samples", samples, 1, limits.REQUESTS // max(len(planned) * len(models), 1))
    check_range("--attempts", attempts, 1, 20)
    stated = {*map(fold, planned.runs[0])}
    if "model" in stated and len(models) > 1:
        raise OptionError("--run model=... would give several models one name")
    for name in (each for each in planned.prompter.spec.runs or () if fold(each) not in {*stated, "model", "style"}):
        raise OptionError(f"the spec tells runs apart by {shown(name)}. Give its value: --run {shown(name + '=...')}")
    same = _settings(options), options.get("structured", True), planned.prompter.reasons
    url = address(options.get("base_url"))
    return Ledger(planned, [Respondent(url, each, *same) for each in models], log, samples, attempts)


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    extra = options.get("extra_body") or {}
    if not isinstance(extra, Mapping) or extra.keys() & _OWN_FIELDS:
        raise OptionError("--extra-body must be a JSON object, without `model`, `messages`, `stream` or `n`")
    given = {name: options.get(name) for name in ("temperature", "max_tokens", "reasoning_effort", "system")}
    given["extra_body"] = json.loads(json.dumps(dict(extra), sort_keys=True)) or None
    return {name: value for name, value in given.items() if value is not None}


def _grid(run: Mapping[str, str | Sequence[str]], questions: int) -> list[dict[str, str]]:
    values = {name: _names(each, f"--run {name}") for name, each in run.items()}
    for name in (each for each in values if fold(each) in (*DUMP_COLUMNS, "question", "mass")):
        raise OptionError(f"--run: the column {shown(name)} has a meaning of its own")
    if len({*map(fold, values)}) < len(values):
        raise OptionError("--run: two columns have the same name")
    check_range("runs × questions", math.prod(map(len, values.values())) * questions, 0, limits.REQUESTS)
    return [dict(zip(values, each)) for each in itertools.product(*values.values())]


def _names(given: object, option: str = "--model") -> list[str]:
    names = [str(each) for each in given] if isinstance(given, list | tuple | range) else [str(given)]
    if not names or not all(each.strip() for each in names):
        raise OptionError(f"{option} needs a value, and none may be empty")
    return list(dict.fromkeys(names))


def _prices(price: Prices | None, model: Models) -> dict[str, Price]:
    from ppa_lang.study.asking.costs import Price

    by_model = price if isinstance(price, Mapping) else dict.fromkeys(_names(model), price) if price else {}
    for name, (read, written) in by_model.items():
        if name not in _names(model):
            raise OptionError(f"--price: {shown(name)} is not one of the models")
        if not (0 <= read < math.inf and 0 <= written < math.inf):
            raise OptionError("--price takes two numbers of 0 or more")
    return {name: Price(*each) for name, each in by_model.items()}


def _check_names(options: Mapping[str, Any], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise OptionError(f"there is no option {shown(min(unknown))}")
