"""Leads from a model's items back to the user's names and rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, join
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import MEAN, SD
from ppa_lang.estimates.questions import COUNT, SHARE
from ppa_lang.files.columns import grouped
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.space import stacked_wordings
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.groups import Group
from ppa_lang.model.lowering import Lowering


class Named(NamedTuple):
    """Figures as a dump has them."""

    target: Ints
    given: Ints
    outcome: pl.Series
    owner: Ints
    origin: Ints
    """The input's rows, and whose each is."""

    def frame(self, estimates: Estimates) -> pl.DataFrame:
        order = np.argsort(self.owner, kind="stable")
        places = estimates.dump.origins.places(self.origin[order])
        columns = {
            "target": estimates.target_names.gather(self.target),
            "given": wording_texts(estimates.graph.space, self.given),
            "outcome": self.outcome,
            "rows": grouped(places, self.owner[order], len(self.target)),
        }
        return pl.DataFrame(columns)


def named(estimates: Estimates, lowering: Lowering, case: Ints, item: Ints, entry: Ints) -> Named:
    """For items that are not rules. `case` is each one's in the lowering's model."""
    (source, claim), group = lowering.claims_of(item), lowering.model.group
    nothing = np.zeros(0, np.int64)
    parts, places = (
        [Named(nothing, np.zeros((0, 0), np.int32), pl.Series(dtype=pl.String), nothing, nothing)],
        [nothing],
    )
    for index, claims in enumerate(lowering.model.claims):
        at = np.flatnonzero(source == index)
        question = claims.question[claim[at]]
        if claims.member < 0:
            part = _shares(estimates, claims, question, group.run[case[at]])
        else:
            part = _estimates(estimates, group, claims, question, case[at], entry[at])
        parts.append(part._replace(owner=at[part.owner]))
        places.append(at)
    order = np.argsort(np.concatenate(places))
    target, given, outcome, owner, origin = zip(*parts)
    figures = np.concatenate(target)[order], stacked_wordings(*given)[order], pl.concat(outcome).gather(order)
    return Named(*figures, np.concatenate(owner), np.concatenate(origin))


def rule_texts(lowering: Lowering, items: Ints) -> list[str]:
    return [lowering.model.rules[index].requirement.text for index in lowering.claims_of(items)[1]]


def _shares(estimates: Estimates, claims: Claims, question: Ints, run: Ints) -> Named:
    shares, space = estimates.shares, estimates.graph.space
    owner, answer = join(question * shares.value.shape[1] + run, shares.slot)
    rows = owner, estimates.dump.rows.origin[shares.answers.rows[answer]]
    given, part = shares.questions.given[question], shares.questions.outcome[question]
    if claims.source is Source.COUNT:
        return Named(np.full(len(run), COUNT), part, pl.repeat("", len(run), dtype=pl.String, eager=True), *rows)
    return Named(np.full(len(run), SHARE), given, wording_texts(space, part), *rows)


def _estimates(estimates: Estimates, group: Group, claims: Claims, question: Ints, case: Ints, entry: Ints) -> Named:
    member = group.members[claims.member]
    layout, column = member.panel.layout, member.column[case]
    own_rows = np.ones(len(layout.slot), np.bool_)
    if not member.panel.kind.is_fraction:
        is_of_sds = claims.source is Source.SD
        own_rows = layout.entry != MEAN if is_of_sds else layout.entry == MEAN
        entry = entry + SD if is_of_sds else entry
    owner, row = join(question * len(layout.run) + column, np.where(own_rows, layout.slot, -1))
    outcome = estimates.outcome_names(layout.target[column], np.maximum(layout.option[column], entry))
    origin = estimates.dump.rows.origin[layout.rows[row]]
    return Named(layout.target[column], member.panel.wordings[question], outcome, owner, origin)
