"""What a study has asked, and what it would take, for a person."""

from typing import TYPE_CHECKING

from ppa_lang.output.text.columns import table
from ppa_lang.output.text.layout import as_page, figure
from ppa_lang.text import counted, listed, printable

if TYPE_CHECKING:
    from ppa_lang.study.asking.elicitation import Elicitation


def dry_run_text(done: Elicitation, attempts: int) -> str:
    head = (
        f"{counted(done.pending, 'request')} to make, or up to {done.pending * attempts:,} if replies cannot be read."
    )
    if settled := done.answers - done.pending:
        head += f" The log settles the other {settled:,}."
    rows = done.usage.select("model", "to_read", "to_write", "to_cost").rows()
    estimate = ["For one attempt each, about:", *_tokens(rows)] if done.pending else []
    return as_page([[head], [*estimate, *_stated(done)]])


def elicitation_text(done: Elicitation, replaced: int, is_whole: bool) -> str:
    """`replaced` counts the figures of an earlier dump that this one no longer has."""
    missing = sum(done.unanswered.values())
    answered = f"Answered {done.answers - missing - done.unasked:,} of {done.answers:,} (questions × samples)"
    lines = [f"{answered}, with {counted(done.requests, 'new reply', 'new replies')}." if is_whole else f"{answered}."]
    causes = ", ".join(f"{cause} ({count:,})" for cause, count in done.unanswered.items())
    for count, line in (
        (missing, f"Left unanswered: {missing:,}. Last replies: {causes}."),
        (done.unasked, f"Still to ask: {done.unasked:,}."),
        (done.failed, f"{counted(done.failed, 'line')} had an error in place of a reply."),
        (
            done.surplus,
            f"Logged, but not used, as the log had answers already: {done.surplus:,}. Give each a `sample`.",
        ),
        (done.unstructured, f"The server refused structured output, so {done.unstructured:,} came without it."),
        (
            replaced,
            f"{counted(replaced, 'figure')} of the same runs, from other settings, left the dump, but not the log.",
        ),
    ):
        if count:
            lines.append(line)
    return as_page([[*lines, *_stated(done), *_mass(done)], _used(done)])


def _stated(done: Elicitation) -> list[str]:
    return [f"{counted(done.stated, 'answer')} cannot be a letter, and so are stated figures."] if done.stated else []


def _mass(done: Elicitation) -> list[str]:
    if "mass" not in done.estimates or not len(mass := done.estimates["mass"].drop_nulls().to_numpy()):
        return []
    return [f"The letters had {mass.mean():.0%} of the probability on average, and at least {mass.min():.0%}."]


def _used(done: Elicitation) -> list[str]:
    usage = done.usage
    versions = {model: each for model, each in usage["model", "served"].iter_rows() if each not in ([], [model])}
    served = [printable(f"  {model} was served as {listed(each)}.") for model, each in versions.items()]
    method = "" if usage["counted"].all() else ", by the length of the text where the server gave no count"
    return [f"Tokens in the log{method}:", *_tokens(usage.select("model", "read", "written", "cost").rows()), *served]


def _tokens(rows: list[tuple[str, int, int, float | None]]) -> list[str]:
    has_costs = any(cost is not None for *_, cost in rows)
    cells = [
        [model, f"{read:,}", f"{written:,}", "" if cost is None else figure(cost)]
        for model, read, written, cost in rows
    ]
    if has_costs and len(rows) > 1:
        cells.append(["all", "", "", figure(sum(cost or 0 for *_, cost in rows))])
    return table([["model", "tokens read", "written", "cost" if has_costs else ""], *cells], [1, 2, 3])
