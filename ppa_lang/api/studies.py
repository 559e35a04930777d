"""The API of a whole study: plan, ask, build the truth, and measure against it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from ppa_lang import limits
from ppa_lang.api.core import Columns, Reading, column_names, compiled, parse, read
from ppa_lang.errors import OptionError
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath, shown

if TYPE_CHECKING:
    import polars as pl

    from ppa_lang.files.sources import Source as Dump
    from ppa_lang.study.asking.elicitation import Elicitation
    from ppa_lang.study.asking.plans import Plan
    from ppa_lang.study.truth.alignment import Alignment


class Asking(TypedDict, total=False):
    """How questions are put."""

    style: str
    """`third-person` (the default), `persona` or `micro-to-macro`."""
    template: StrPath | None
    """A Jinja2 file to use in place of the style's."""
    shares_by: Literal["level", "split"]
    run: Mapping[str, str]
    """Values of run columns, such as a country. The prompts state them."""


def plan(spec: Spec | StrPath, **asking: Unpack[Asking]) -> Plan:
    """Every question that the spec's checks need, with its prompt."""
    if unknown := asking.keys() - Asking.__annotations__.keys():
        raise OptionError(f"there is no option {shown(min(unknown))}")
    if (shares_by := asking.get("shares_by", "level")) not in ("level", "split"):
        raise OptionError(f"--shares-by must be `level` or `split`, not {shown(str(shares_by))}")
    for name in asking.get("run", {}):
        if fold(name) in (*DUMP_COLUMNS, "question"):
            raise OptionError(f"--run: the column {shown(name)} has a meaning of its own")
    graph = compiled(spec)
    from ppa_lang.study.asking.plans import Plan
    from ppa_lang.study.asking.prompts import Prompter
    from ppa_lang.study.asking.questionnaire import list_questions

    prompter = Prompter(graph.spec, asking.get("style", "third-person"), asking.get("template"), asking.get("run", {}))
    return Plan(list_questions(graph, shares_by), prompter)


def elicit(
    spec: Spec | StrPath,
    model: str,
    log: StrPath,
    *,
    samples: int = 1,
    base_url: str | None = None,
    key_env: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    structured: bool = True,
    attempts: int = 3,
    concurrency: int = 4,
    dry_run: bool = False,
    **asking: Unpack[Asking],
) -> Elicitation:
    """Asks an OpenAI-compatible server every question `samples` times, except what `log` already answers."""
    planned = plan(spec, **asking)
    _check_range("--samples", samples, 1, limits.REQUESTS // max(len(planned.questions), 1))
    _check_range("--attempts", attempts, 1, 20)
    _check_range("--concurrency", concurrency, 1, 256)
    stated = {fold(name) for name in planned.prompter.run}
    labels = {name: value for name, value in (("model", model), ("style", planned.prompter.name)) if name not in stated}
    for name in planned.prompter.spec.runs or ():
        if fold(name) not in {*stated, *labels}:
            raise OptionError(
                f"the spec tells runs apart by {shown(name)}. Give its value: --run {shown(name + '=...')}"
            )
    from dataclasses import replace

    import polars as pl

    from ppa_lang.study.asking.elicitation import Interviewer
    from ppa_lang.study.asking.endpoint import Endpoint
    from ppa_lang.study.asking.log import ReplyLog

    given = {"temperature": temperature, "max_tokens": max_tokens}
    endpoint = Endpoint(
        model, base_url, key_env, {key: value for key, value in given.items() if value is not None}, structured
    )
    done = Interviewer(planned, endpoint, ReplyLog(log), attempts).run(samples, concurrency, dry_run)
    columns = [pl.lit(value).alias(name) for name, value in labels.items()]
    return replace(done, estimates=done.estimates.select(*columns, pl.all()))


def reference(
    spec: Spec | StrPath,
    records: Any,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """The true figures, as a dump. `records` is a file in any format that a dump can have, or a data frame."""
    graph = compiled(spec)
    from ppa_lang.study.truth.true_figures import true_figures

    return true_figures(graph, records, ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal))


def align(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    reference: Dump,
    *,
    pool: Columns = (),
    compare: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Alignment:
    """How near the direct estimates, their aggregates and their repairs come to a reference.

    `pool` averages over run columns. `compare` names a run column between whose values to count wins.
    """
    _check_range("--seed", seed, 0, 2**63)
    graph = compiled(spec)
    from ppa_lang.study.truth.alignment import align_estimates
    from ppa_lang.study.truth.reading import read_reference

    own = read(graph, estimates, reading)
    return align_estimates(own, read_reference(own, reference), column_names(pool), compare, seed)


def suggest(
    spec: Spec | StrPath,
    records: Any,
    target: str,
    depth: int = 3,
    *,
    min_share: float = 0.2,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> str:
    """The spec's text with a tree added, whose splits each leave at least `min_share` on both sides."""
    _check_range("--depth", depth, 1, 10)
    _check_range("--min-share", min_share, 0, 0.5)
    graph = compiled(spec)
    from ppa_lang.study.truth.suggestion import suggest_tree

    text = suggest_tree(
        graph, records, ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal), target, depth, min_share
    )
    parse(text, "<suggestion>")
    return text


def _check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise OptionError(f"{option} must be from {low:,} to {high:,}, not {value:,}")
