"""Drafts targets from the outcomes and values in a dump."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from ppa_lang.files.drafts.spelling import braces, comment
from ppa_lang.files.layouts.crosstab import FILTERED
from ppa_lang.files.layouts.table import Published
from ppa_lang.language.names import fold, spelled
from ppa_lang.language.spec import MOMENTS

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


def draft_targets(rows: pl.DataFrame, sets: list[str], published: Published | None) -> list[Drafted]:
    """`rows` has `target`, `outcome` and `value` as a number. `sets` are the columns that one answer shares."""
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
    )
    drafted = [
        _target(row, published is not None)
        for row in found.join(sums, "key", "left", maintain_order="left").iter_rows(named=True)
    ]
    for target in drafted if published else ():
        if match := FILTERED.match(target.name):
            target.asked_of = (match[1] or match[2]).strip()
        elif published and target.name in published.own_base:
            target.asked_of = f"asked {target.name}"
    return drafted


def _target(row: dict[str, Any], published: bool) -> Drafted:
    name, outcomes = str(row["name"]), tuple(filter(None, row["outcomes"]))
    lowest, highest, least, middle, most = (
        float(row[key] or 0) for key in ("lowest", "highest", "least", "middle", "most")
    )
    if outcomes and {fold(outcome) for outcome in outcomes} <= set(MOMENTS):
        return Drafted(name, "numeric")
    if not outcomes and (lowest < 0 or highest > 100):
        return Drafted(name, "numeric", note="Its values are taken for means.")
    unit, note = (100, "Its values go above 1. If they are percentages, use --percent") if highest > 1 else (1, "")
    if not outcomes:
        return Drafted(name, "probability", note=note and f"{note}; if they are means, make it `numeric`.")
    note += "." * bool(note)
    # Published figures miss 100% only by rounding. Elicited ones may miss it by more.
    slack = 0.005 * len(outcomes) + 1e-9
    sums_to_one = (
        max(abs(least / unit - 1), abs(most / unit - 1)) <= slack if published else abs(middle / unit - 1) <= 0.15
    )
    if _SELECT_ALL.search(name) or not sums_to_one or len(outcomes) < 2:
        why = "It has no figures to go by" if not most else f"Its answers sum to {middle / unit:.0%}"
        return Drafted(
            name,
            "probability each",
            outcomes,
            f"{why}, so each is taken on its own. If one excludes the others, make it `nominal`. {note}".strip(),
        )
    return Drafted(name, "nominal", outcomes, note)


def target_lines(targets: list[Drafted]) -> Iterator[str]:
    if filters := list(dict.fromkeys(target.asked_of for target in targets if target.asked_of)):
        yield from comment(
            "Some questions seem to have been put only to some respondents, among whom the subgroups' shares "
            "differ. They "
            "are weighted only by shares of those respondents (`given` the split's `yes`); without such shares, repair "
            "leaves them out. Do the same for any other such question."
        )
        yield from (braces(f"split {spelled(name)}", ["yes", "no"]) for name in filters)
        yield ""
    uses = Counter(target.outcomes for target in targets if len(target.outcomes) > 2)
    lists = {
        outcomes: f"answers{index + 1}"
        for index, outcomes in enumerate(each for each, count in uses.items() if count > 1)
    }
    for outcomes, name in lists.items():
        yield from (braces(f"outcomes {name}", outcomes), "")
    if any(target.kind == "nominal" for target in targets):
        yield from comment(
            "A dump does not say whether outcomes are ordered. Where they are, change `nominal` to "
            "`ordinal`, and put any that are off the scale after `excluding`."
        )
    for target in targets:
        head = f"target {spelled(target.name)}: {target.kind}"
        tail = f" within {spelled(target.asked_of)}=yes" if target.asked_of else ""
        if target.outcomes and target.outcomes not in lists:
            line = braces(head, target.outcomes, tail)
        else:
            line = f"{head}{f' {lists[target.outcomes]}' if target.outcomes else ''}{tail}"
        spaced = [""] * (bool(target.note) or "\n" in line)
        yield from (*spaced, *comment(target.note), line, *spaced)
