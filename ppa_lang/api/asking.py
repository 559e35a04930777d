"""The API of asking: list the questions, put them to models, and read replies that came another way."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from ppa_lang import limits
from ppa_lang.api.options import Method, SharesBy, Style, check_choice, check_range, check_type
from ppa_lang.api.specs import compiled
from ppa_lang.audience import either, option
from ppa_lang.errors import OptionError
from ppa_lang.language.names import fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.study.asking.batches import Ingestion, batch_lines, read_records
from ppa_lang.study.asking.costs import Budget, Price
from ppa_lang.study.asking.elicitation import Elicitation, elicitation
from ppa_lang.study.asking.endpoint import Endpoint, address
from ppa_lang.study.asking.interviewer import Interviewer
from ppa_lang.study.asking.ledger import Ledger
from ppa_lang.study.asking.log import ReplyLog, locked_log
from ppa_lang.study.asking.plans import Planned
from ppa_lang.study.asking.prompts import Prompter
from ppa_lang.study.asking.questionnaire import Form, list_questions
from ppa_lang.study.asking.replies import read_reply
from ppa_lang.study.asking.requests import Respondent
from ppa_lang.text import StrPath, counted, shown

type Models = str | Sequence[str]
type Prices = tuple[float, float] | Mapping[str, tuple[float, float]]
"""Of a million tokens read and of a million written: for every model, or by its name."""

_OWN_FIELDS = {"model", "messages", "stream", "n"}


class Plan:
    """What `plan` gives: every question, in every run. `len` counts them. Its tables are Polars frames.

    >>> plan = ppa.plan(ppa.example("tennis").spec)
    >>> plan.prompts["given"].to_list()[:2]
    ['', 'surface=clay']
    """

    def __init__(self, planned: Planned) -> None:
        self._planned = planned

    @property
    def prompts(self) -> pl.DataFrame:
        """A row for each question: `id`, `run`, `target`, `given`, `outcomes`, `kind`, `keys`, `bounds`, `prompt`."""
        return self._planned.prompts

    @property
    def blank(self) -> pl.DataFrame:
        """A dump with empty values and each `question` in words, for a person to fill in."""
        return self._planned.blank

    def __len__(self) -> int:
        return len(self._planned)

    def _repr_html_(self) -> str:
        return in_notebook(self, self.prompts)

    def __repr__(self) -> str:
        return f"<Plan: {counted(len(self), 'question')}>"


def plan(
    spec: Spec | StrPath,
    *,
    style: Style = "third-person",
    template: StrPath | None = None,
    shares_by: SharesBy = "level",
    run: Mapping[str, str | Sequence[str]] | None = None,
    method: Method = "stated",
    shuffle_options: bool = False,
) -> Plan:
    """Gives a `Plan`: every question that the spec's checks need, with its prompt.

    These keywords say how questions are put, here and in `elicit`, `batch` and `ingest`:
        style: Asks about a person, asks as if of that person, or has the model think of subgroups first.
        template: A Jinja2 file to use in place of the style's.
        shares_by: Asks for shares a whole level at a time, or a split at a time.
        run: Values of run columns, such as `{"country": ["France", "Spain"]}`. Every combination is a run.
        method: Asks for figures, or reads them from the probabilities of the options' letters.
        shuffle_options: Gives each sample another order of the options.

    >>> ppa.plan(ppa.example("tennis").spec)
    <Plan: 16 questions>
    """
    return Plan(_planned(spec, style, template, shares_by, run, method, shuffle_options))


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
    samples: int = 1,
    attempts: int = 3,
    base_url: str | None = None,
    system: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
    structured: bool = True,
    style: Style = "third-person",
    template: StrPath | None = None,
    shares_by: SharesBy = "level",
    run: Mapping[str, str | Sequence[str]] | None = None,
    method: Method = "stated",
    shuffle_options: bool = False,
) -> Elicitation:
    """Asks each model on an OpenAI-compatible server every question, and gives an `Elicitation` with their answers.

    Each reply goes to the file `log`, and what that already answers is not asked again. If the server fails, this
    raises `EndpointError`, and `dry_run=True` then gives what was answered. It takes the keywords of `plan`, and these:
        key_env: The environment variable that holds the key.
        concurrency, rpm: The most requests in flight, and in a minute.
        timeout: How many seconds to wait for one reply.
        price: That of a million tokens read and of a million written, or a dict of those by model.
        budget: Stops before a request that could take the study past this cost.
        dry_run: Counts the requests and tokens, and makes none.
        samples: How often each question is asked.
        attempts: How often it is tried, if the reply cannot be read.
        base_url: The server. By default it is `OPENAI_BASE_URL`, or else OpenAI.
        system, temperature, max_tokens, reasoning_effort: Sent only if given.
        extra_body: Further fields of each request.
        structured: Asks for structured output, where the server has it.

    >>> ppa.elicit(ppa.example("tennis").spec, "my-model", "replies.jsonl", samples=3, dry_run=True).pending
    48
    """
    check_range("concurrency", concurrency, 1, 256)
    for keyword, value in (("rpm", rpm), ("timeout", timeout), ("budget", budget)):
        if value is not None and not 0 < value < math.inf:
            raise OptionError(f"{option(keyword)} must be above 0, not {value:g}")
    planned = _planned(spec, style, template, shares_by, run, method, shuffle_options)
    settings = _settings(system, temperature, max_tokens, reasoning_effort, extra_body)
    ledger, prices = _ledger(planned, model, base_url, settings, structured, samples, attempts), _prices(price, model)
    if budget is not None and len(prices) < len(ledger.respondents):
        raise OptionError(f"{option('budget')} needs a {option('price')} for every model")
    if dry_run:
        ledger.log = ReplyLog(log)
        return elicitation(ledger, prices)
    with locked_log(log) as ledger.log:
        endpoint = Endpoint(base_url, key_env, timeout)
        interviewer, pending = Interviewer(ledger, endpoint, rpm, Budget(budget, prices)), ledger.pending()
        if pending:
            ledger.log.prepare()
            interviewer.run(pending, concurrency)
        return replace(elicitation(ledger, prices, len(pending)), unstructured=interviewer.unstructured)


def batch(
    spec: Spec | StrPath,
    model: str,
    log: StrPath | None = None,
    *,
    samples: int = 1,
    attempts: int = 3,
    base_url: str | None = None,
    system: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
    structured: bool = True,
    style: Style = "third-person",
    template: StrPath | None = None,
    shares_by: SharesBy = "level",
    run: Mapping[str, str | Sequence[str]] | None = None,
    method: Method = "stated",
    shuffle_options: bool = False,
) -> list[dict[str, Any]]:
    """Gives the lines of an OpenAI batch file: a request for each answer that `log` does not settle.

    The keywords are as in `elicit`. Give `ingest` the same ones.

    >>> lines = ppa.batch(ppa.example("tennis").spec, "my-model")
    >>> len(lines), lines[0]["body"]["model"]
    (16, 'my-model')
    """
    planned = _planned(spec, style, template, shares_by, run, method, shuffle_options)
    settings = _settings(system, temperature, max_tokens, reasoning_effort, extra_body)
    ledger = _ledger(planned, model, base_url, settings, structured, samples, attempts)
    ledger.log = ReplyLog(log)
    return batch_lines(ledger)


def ingest(
    spec: Spec | StrPath,
    replies: StrPath | Sequence[Mapping[str, Any]],
    model: Models,
    log: StrPath,
    *,
    price: Prices | None = None,
    samples: int = 1,
    attempts: int = 3,
    base_url: str | None = None,
    system: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
    structured: bool = True,
    style: Style = "third-person",
    template: StrPath | None = None,
    shares_by: SharesBy = "level",
    run: Mapping[str, str | Sequence[str]] | None = None,
    method: Method = "stated",
    shuffle_options: bool = False,
) -> Elicitation:
    """Adds a batch's output, or any harness's replies, to the file `log`, and gives an `Elicitation` of all it has.

    `replies` are JSON Lines, or their objects. The keywords are as in `elicit`.

    >>> spec = ppa.parse("target rain: probability")
    >>> replies = [{"id": ppa.plan(spec).prompts["id"][0], "reply": "[[0.3]]"}]
    >>> ppa.ingest(spec, replies, "my-model", "replies.jsonl").estimates["value"].to_list()
    [0.3]
    """
    planned = _planned(spec, style, template, shares_by, run, method, shuffle_options)
    settings = _settings(system, temperature, max_tokens, reasoning_effort, extra_body)
    ledger, prices = _ledger(planned, model, base_url, settings, structured, samples, attempts), _prices(price, model)
    with locked_log(log) as ledger.log:
        pending = len(ledger.pending())
        failed, surplus = Ingestion(ledger).run(list(read_records(replies)))
        return replace(elicitation(ledger, prices, pending), failed=failed, surplus=surplus)


def parse_reply(reply: str, question: Mapping[str, Any], finish: str | None = None) -> dict[str, float]:
    """Gives the figures in a model's reply, by outcome. Raises `ReplyError` if they are in any doubt.

    `question` is a row of a plan's `prompts`, and `finish` the server's reason for ending the reply.

    >>> question = ppa.plan(ppa.parse("target sky: nominal { clear, cloudy }")).prompts.row(0, named=True)
    >>> ppa.parse_reply("I would say [[20%, 80%]].", question)
    {'clear': 0.2, 'cloudy': 0.8}
    """
    if not isinstance(question, Mapping) or not question.keys() >= {"kind", "keys", "bounds", "outcomes", "prompt"}:
        raise OptionError("`question` must be a line of `ppa plan`, or a row of a plan's `prompts` as a dict")
    low, high = question["bounds"]
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    form = Form(question["kind"], tuple(question["keys"]), bounds)
    return dict(zip(question["outcomes"], read_reply(reply, finish, form, question["prompt"])))


def _planned(
    spec: Spec | StrPath,
    style: Style,
    template: StrPath | None,
    shares_by: SharesBy,
    run: Mapping[str, str | Sequence[str]] | None,
    method: Method,
    shuffle_options: bool,
) -> Planned:
    check_type("run", run, Mapping | None, '{"country": ["France", "Spain"]}')
    check_choice("shares_by", shares_by, SharesBy)
    check_choice("method", method, Method)
    graph = compiled(spec)
    prompter, questions = Prompter(graph.spec, style, template), list_questions(graph, shares_by)
    planned = Planned(questions, _grid(run or {}, len(questions)), prompter, method == "logprobs", shuffle_options)
    planned.check_template()
    return planned


def _ledger(
    planned: Planned,
    model: Models,
    base_url: str | None,
    settings: dict[str, Any],
    structured: bool,
    samples: int,
    attempts: int,
) -> Ledger:
    """With an empty log."""
    models, url = _names(model), address(base_url)
    check_range("samples", samples, 1, limits.REQUESTS // max(len(planned) * len(models), 1))
    check_range("attempts", attempts, 1, 20)
    stated = {*map(fold, planned.runs[0])}
    if "model" in stated and len(models) > 1:
        raise OptionError(f"a `model` in {option('run')} would give several models one name")
    for name in planned.prompter.spec.runs or ():
        if fold(name) not in {*stated, "model", "style"}:
            example = either(shell=f"--run {shown(name + '=...')}", python=shown(f"run={{{name!r}: ...}}"))
            raise OptionError(f"the spec tells runs apart by {shown(name)}. Give its value: {example}")
    respondents = [Respondent(url, each, settings, structured, planned.prompter.reasons) for each in models]
    return Ledger(planned, respondents, ReplyLog(None), samples, attempts)


def _settings(
    system: str | None,
    temperature: float | None,
    max_tokens: int | None,
    reasoning_effort: str | None,
    extra_body: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Those that were given."""
    extra = extra_body or {}
    if not isinstance(extra, Mapping) or extra.keys() & _OWN_FIELDS:
        raise OptionError(f"{option('extra_body')} must be a JSON object, without `model`, `messages`, `stream` or `n`")
    given = {
        "temperature": temperature,
        "max_tokens": max_tokens,
        "reasoning_effort": reasoning_effort,
        "system": system,
        "extra_body": json.loads(json.dumps(dict(extra), sort_keys=True)) or None,
    }
    return {name: value for name, value in given.items() if value is not None}


def _grid(run: Mapping[str, str | Sequence[str]], questions: int) -> list[dict[str, str]]:
    values = {name: _names(each, f"{shown(name)} in {option('run')}") for name, each in run.items()}
    for name in values:
        if fold(name) in (*DUMP_COLUMNS, "question", "mass"):
            raise OptionError(f"{option('run')}: the column {shown(name)} has a meaning of its own")
    if len({*map(fold, values)}) < len(values):
        raise OptionError(f"{option('run')}: two columns have the same name")
    if (requests := math.prod(map(len, values.values())) * questions) > limits.REQUESTS:
        raise OptionError(f"runs × questions must be at most {limits.REQUESTS:,}, not {requests:,}")
    return [dict(zip(values, each)) for each in itertools.product(*values.values())]


def _names(given: object, what: str | None = None) -> list[str]:
    names = [str(each) for each in given] if isinstance(given, list | tuple | range) else [str(given)]
    if given is None or not names or not all(each.strip() for each in names):
        raise OptionError(f"{what or option('model')} needs a value, and none may be empty")
    return list(dict.fromkeys(names))


def _prices(price: Prices | None, model: Models) -> dict[str, Price]:
    check_type("price", price, tuple | list | Mapping | None, "(2, 8)")
    by_model = price if isinstance(price, Mapping) else dict.fromkeys(_names(model), price) if price else {}
    for name, (read, written) in by_model.items():
        if name not in _names(model):
            raise OptionError(f"{option('price')}: {shown(name)} is not one of the models")
        if not (0 <= read < math.inf and 0 <= written < math.inf):
            raise OptionError(f"{option('price')} takes two numbers of 0 or more")
    return {name: Price(*each) for name, each in by_model.items()}
