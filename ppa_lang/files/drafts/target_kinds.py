"""Drafts targets from the outcomes and values in a dump."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.files.drafts.spelling import braces, comment
from ppa_lang.files.layouts.questions_asked import FILTERED
from ppa_lang.files.layouts.table import Published
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold, quote, spelled, suggestion
from ppa_lang.language.spec import MOMENTS
from ppa_lang.text import shown

BARE = "\0bare"
"""The name of a column that says which values came without a percent sign."""
_STRAY = 0.1
"""Percentages may have this fraction of their values outside 0 to 100, as slips."""
_OF_A_RATE = re.compile(r"%|pct|percent|rate|share|prob|chance|^p[_( ]", re.IGNORECASE)
_SELECT_ALL = re.compile(
    r"all that apply|(select|choose|check|tick|mark) (all|any|up to)|multiple (answers|responses)", re.IGNORECASE
)


@dataclass
class Drafted:
    name: str
    kind: str
    outcomes: tuple[str, ...] = ()
    note: str = ""
    asked_of: str = ""
    in_percent: bool | None = None
    """None if it has no bare probabilities."""
    excluding: tuple[str, ...] = ()
    wording: str = ""


class Scales(NamedTuple):
    """Whether distributions are ordinal, and the answers that have no place on their scales."""

    ordinal: bool
    excluding: Sequence[str]

    def apply(self, targets: list[Drafted]) -> None:
        known = list(dict.fromkeys(outcome for target in targets for outcome in target.outcomes))
        answers = {*map(fold, known)}
        # An answer may hold a comma itself.
        wanted = [each for text in self.excluding for each in ([text] if fold(text) in answers else text.split(","))]
        if unknown := [each for each in wanted if fold(each) not in answers]:
            cause = f"no question has the answer {shown(unknown[0])}. {suggestion(unknown[0], known)}"
            raise OptionError(f"{option('excluding')}: {cause}")
        for target in (each for each in targets if each.kind == "nominal" and (self.ordinal or wanted)):
            off_scale = tuple(each for each in target.outcomes if fold(each) in map(fold, wanted))
            if len(target.outcomes) - len(off_scale) > 1:
                target.kind, target.excluding = "ordinal", off_scale
                target.outcomes = tuple(each for each in target.outcomes if each not in off_scale)


def draft_targets(
    rows: pl.DataFrame, sets: list[str], published: Published | None, expects_percent: bool, options: ReadOptions
) -> list[Drafted]:
    """`rows` has `target`, `outcome`, `value` as a number and `BARE`. `sets` are the columns that one answer shares."""
    keys = [pl.col(name).str.to_lowercase() for name in ("target", "outcome")]
    sums = rows.group_by(keys[0].alias("key"), *sets, keys[1].alias("entry")).agg(pl.mean("value"))
    sums = sums.group_by("key", *sets).agg(total=pl.sum("value"), entries=pl.count("value"))
    sums = (
        sums.filter(pl.col("entries") == pl.max("entries").over("key"), pl.col("entries") > 0)
        .group_by("key")
        .agg(least=pl.min("total"), middle=pl.median("total"), most=pl.max("total"))
    )
    found = rows.group_by(keys[0].alias("key"), maintain_order=True).agg(
        name=pl.first("target"),
        outcomes=pl.col("outcome").filter(keys[1].is_first_distinct()),
        lowest=pl.min("value"),
        highest=pl.max("value"),
        highest_bare=pl.col("value").filter(BARE).max(),
        outside=(~pl.col("value").is_between(0, 100)).mean(),
    )
    drafted = [
        _target(row, published is not None, expects_percent, options)
        for row in found.join(sums, "key", "left", maintain_order="left").iter_rows(named=True)
    ]
    for target in drafted if published else ():
        if match := FILTERED.match(target.name):
            target.asked_of = (match[1] or match[2]).strip()
        elif published and target.name in published.own_base:
            target.asked_of = f"asked {target.name}"
    return drafted


def _target(row: dict[str, Any], published: bool, expects_percent: bool, options: ReadOptions) -> Drafted:
    name, outcomes = str(row["name"]), tuple(filter(None, row["outcomes"]))
    if outcomes and {fold(outcome) for outcome in outcomes} <= set(MOMENTS):
        return Drafted(name, "numeric")
    in_percent = None if row["highest_bare"] is None else row["highest_bare"] > 1 or options.percent
    if outcomes:
        return replace(_with_outcomes(name, outcomes, row, published, 100 if in_percent else 1), in_percent=in_percent)
    outside, lowest, highest = (float(row[key] or 0) for key in ("outside", "lowest", "highest"))
    is_percentage = in_percent and (expects_percent or _OF_A_RATE.search(name))
    is_in_range = lowest >= 0 and highest <= (100 if is_percentage else 1)
    has_few_outside = outside < _STRAY
    if is_in_range or (is_percentage and options.skip_invalid and has_few_outside):
        is_guessed = in_percent and not options.percent
        note = "Its values are taken for percentages. If they are means, make it `numeric`." if is_guessed else ""
        return Drafted(name, "probability", note=note, in_percent=in_percent)
    note = "Its values are taken for means."
    if has_few_outside:
        note += f" If they are percentages, draft again with --percent{' --skip-invalid' if outside else ''}."
    return Drafted(name, "numeric", note=note)


def _with_outcomes(name: str, outcomes: tuple[str, ...], row: dict[str, Any], published: bool, unit: int) -> Drafted:
    least, middle, most = (float(row[key] or 0) for key in ("least", "middle", "most"))
    # Published figures miss 100% only by rounding. Elicited ones may miss it by more.
    slack = 0.005 * len(outcomes) + 1e-9
    sums_to_one = (
        max(abs(least / unit - 1), abs(most / unit - 1)) <= slack if published else abs(middle / unit - 1) <= 0.15
    )
    if _SELECT_ALL.search(name) or not sums_to_one or len(outcomes) < 2:
        why = "It has no figures to go by" if not most else f"Its answers sum to {_span(least / unit, most / unit)}"
        note = f"{why}, so each is taken on its own. If one excludes the others, make it `nominal`."
        return Drafted(name, "probability each", outcomes, note)
    return Drafted(name, "nominal", outcomes)


def _span(least: float, most: float) -> str:
    return " to ".join(dict.fromkeys(f"{each:.0%}" for each in (least, most)))


def target_lines(targets: list[Drafted], taken: set[str]) -> Iterator[str]:
    """`taken` are names that a split of those who were asked cannot have."""
    filters, lists = _splits_of_those_asked(targets, taken), _lists_of_outcomes(targets)
    if filters:
        yield from comment(
            "Some questions seem to have been put only to some respondents, among whom the subgroups' shares differ. "
            "They are weighted only by shares of those respondents (`given` the split's `yes`); without such shares, "
            "repair leaves them out. Do the same for any other such question."
        )
        yield from (*(braces(f"split {spelled(name)}", ["yes", "no"]) for name in filters.values()), "")
    for outcomes, name in lists.items():
        yield from (braces(f"outcomes {name}", outcomes), "")
    if any(target.kind == "nominal" for target in targets):
        yield from comment(
            "A table does not say whether outcomes are ordered. Where they are, change `nominal` to `ordinal`, and put "
            "any that are off the scale after `excluding`. --ordinal and --excluding do so for all."
        )
    plain = Drafted("", "")
    for before, target, after in zip([plain, *targets], targets, [*targets[1:], plain]):
        statement = _statement(target, filters, lists)
        # A note holds for the targets that follow it, up to a blank line.
        opens, closes = (target.note != other.note or "\n" in statement for other in (before, after))
        if opens:
            yield from ("", *comment(target.note))
        yield statement
        if closes:
            yield ""


def _splits_of_those_asked(targets: list[Drafted], taken: set[str]) -> dict[str, str]:
    """A name for each, by the folded words that say who was asked."""
    filters: dict[str, str] = {}
    for target in targets:
        if target.asked_of and fold(target.asked_of) not in filters:
            name = target.asked_of
            while fold(name) in map(fold, taken):
                name = f"asked {name}"
            filters[fold(target.asked_of)] = name
    return filters


def _lists_of_outcomes(targets: list[Drafted]) -> dict[tuple[str, ...], str]:
    """A name for each that several targets have."""
    uses = Counter(target.outcomes for target in targets if len(target.outcomes) > 2)
    shared = (outcomes for outcomes, count in uses.items() if count > 1)
    return {outcomes: f"answers{number}" for number, outcomes in enumerate(shared, 1)}


def _statement(target: Drafted, filters: dict[str, str], lists: dict[tuple[str, ...], str]) -> str:
    head = f"target {spelled(target.name)}: {target.kind}"
    tail = f" excluding {{ {', '.join(map(spelled, target.excluding))} }}" if target.excluding else ""
    tail += f" within {spelled(filters[fold(target.asked_of)])}=yes" if target.asked_of else ""
    tail += f" as {quote(target.wording)}" if target.wording else ""
    if target.outcomes in lists:
        return f"{head} {lists[target.outcomes]}{tail}"
    return braces(head, target.outcomes, tail) if target.outcomes else f"{head}{tail}"
