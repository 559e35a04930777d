"""What a study's log comes to: a dump, with counts of its replies, tokens and cost."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from ppa_lang.language.names import fold
from ppa_lang.notebook import in_notebook
from ppa_lang.study.asking.completions import BLOCKED, Tokens
from ppa_lang.study.asking.costs import Price, expected, tokens_of, total
from ppa_lang.study.asking.ledger import Answer, Job, Ledger
from ppa_lang.study.asking.requests import Request


@dataclass(frozen=True)
class Elicitation:
    """What `elicit` and `ingest` give: the `estimates`, as a Polars frame that `check` can read, and what they took.

    Of all the `answers` that the study needs, `unanswered` counts by cause those whose replies could not be read, and
    `unasked` those that are still to ask. `usage` has each model's tokens and cost.

    >>> done = ppa.elicit(ppa.example("tennis").spec, "my-model", "replies.jsonl", dry_run=True)
    >>> done.answers, done.unasked
    (16, 16)
    """

    estimates: pl.DataFrame
    """A dump. An unanswered question has rows with no value."""
    answers: int
    """Models × runs × questions × samples."""
    pending: int
    """How many of those the log had not settled at the start."""
    requests: int
    """How many replies were added to the log."""
    unanswered: dict[str, int]
    """By the fault of the last reply."""
    unasked: int
    """How many the log has still not settled."""
    usage: pl.DataFrame
    """For each `model`: the versions `served`, the tokens `read` and `written` in the log, their `cost`, and whether
    the server `counted` them all. `to_read`, `to_write` and `to_cost` are estimates for what is not settled."""
    stated: int = 0
    """Under `logprobs`, the answers that have no letters, and were asked for as figures."""
    unstructured: int = 0
    """How many new replies came without the structured output that was asked for."""
    failed: int = 0
    """Of ingested lines, those that hold an error and no reply."""
    surplus: int = 0
    """Of ingested replies, those to questions that the log had settled. They are logged, but not used."""

    def _repr_html_(self) -> str:
        return in_notebook(self, self.estimates)

    def __repr__(self) -> str:
        answered = self.answers - sum(self.unanswered.values()) - self.unasked
        return f"<Elicitation: {answered:,} of {self.answers:,} answered>"


def elicitation(ledger: Ledger, prices: Mapping[str, Price], pending: int | None = None) -> Elicitation:
    """`pending` is what was not settled at the start, if anything has been added since."""
    states = {job: ledger.state(job) for job in ledger.jobs()}
    unasked = [each for each in states.values() if isinstance(each, Request)]
    faults = Counter(each.fault for each in states.values() if isinstance(each, Answer) and each.fault)
    plan = ledger.plan
    return Elicitation(
        estimates=_dump(ledger, states),
        answers=len(states),
        pending=len(unasked) if pending is None else pending,
        requests=ledger.log.added,
        unanswered=dict(faults.most_common()),
        unasked=len(unasked),
        usage=_usage(ledger, unasked, prices),
        stated=sum(not plan.prompt(job.index).by_letter for job in states) if plan.by_letter else 0,
    )


def _dump(ledger: Ledger, states: Mapping[Job, Answer | Request]) -> pl.DataFrame:
    plan, frames = ledger.plan, []
    style = f"{plan.prompter.name} by logprobs" if plan.by_letter else plan.prompter.name
    outcomes = [each.outcomes for each in plan.questions] * len(plan.runs)
    for who in ledger.respondents:
        labels = {
            name: each for name, each in (("model", who.model), ("style", style)) if name not in map(fold, plan.runs[0])
        }
        for sample in range(1, ledger.samples + 1):
            own = (states[Job(who.model, index, sample, who)] for index in range(len(plan)))
            answers = [each if isinstance(each, Answer) else Answer({}) for each in own]
            cells = [
                (answer.figures.get(name), answer.mass) for answer, names in zip(answers, outcomes) for name in names
            ]
            values, masses = zip(*cells)
            frame = plan.dump(values).select(*(pl.lit(v).alias(n) for n, v in labels.items()), pl.all(), sample=sample)
            frames.append(frame.with_columns(mass=pl.Series(masses, dtype=pl.Float64)) if plan.by_letter else frame)
    return pl.concat(frames)


def _usage(ledger: Ledger, unasked: list[Request], prices: Mapping[str, Price]) -> pl.DataFrame:
    charged, rows = list(ledger.charged()), []
    for model in (each.model for each in ledger.respondents):
        own = [(request, reply) for request, reply in charged if request.respondent.model == model]
        used: list[Tokens] = [tokens_of(*each) for each in own]
        usual = fmean(each.written for each in used) if used else None
        so_far, to_come = (
            total(used),
            total(expected(each, usual) for each in unasked if each.respondent.model == model),
        )
        served = list(dict.fromkeys(reply.served for _, reply in own if reply.served))
        cost, to_cost = (prices[model].of(each) if model in prices else None for each in (so_far, to_come))
        is_counted = all(reply.tokens or reply.finish == BLOCKED for _, reply in own)
        rows.append((model, served, *so_far, cost, is_counted, *to_come, to_cost))
    schema: dict[str, Any] = {
        "model": pl.String,
        "served": pl.List(pl.String),
        "read": pl.Int64,
        "written": pl.Int64,
        "cost": pl.Float64,
    }
    schema |= {"counted": pl.Boolean, "to_read": pl.Int64, "to_write": pl.Int64, "to_cost": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
