"""Conditions that a run itself says cannot happen. As with an empty subgroup, what it says given one may be idle."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ppa_arrays.grouping import Mask, number_rows
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.language.events import Event, Variable, all_of, negated
from ppa_lang.model.claims import Claims
from ppa_lang.model.groups import Group

if TYPE_CHECKING:
    from ppa_lang.graph.logic import Logic


def with_null_conditions(group: Group, claims: Claims) -> Claims:
    """A conditional probability's claims are `in_empty` where the stated 0s and 1s rule its condition out."""
    key = group.members[claims.member].key
    logic = group.family.axes[group.family.axis_of(key)].logic
    if logic is None or not (denied := [*_denied(group, logic, claims)]):
        return claims
    events, flags = zip(*denied)
    claim, case = np.nonzero(np.any(flags, axis=0) & claims.made)
    patterns = np.array(flags)[:, claim, case].T
    pattern, first = number_rows(np.packbits(patterns, axis=1))
    condition = logic.figures[Variable("target", *key)][1]
    is_null = [logic.rules_out([events[n] for n in np.flatnonzero(own)], condition) for own in patterns[first]]
    in_empty = claims.in_empty.copy()
    in_empty[claim, case] |= np.array(is_null, np.bool_)[pattern]
    return replace(claims, in_empty=in_empty)


def _denied(group: Group, logic: Logic, claims: Claims) -> Iterator[tuple[Event, Mask]]:
    """Events, each with where it is said not to happen, over [claim, case]: in that subgroup, or in everyone."""
    for member in group.members:
        events = logic.figures.get(Variable("target", *member.key))
        if events is None:
            continue
        stated, subgroup = member.of_cases(member.panel.answered), member.panel.subgroup
        covers = (subgroup == claims.base[:, None]) | (subgroup == EVERYONE)
        condition = events[1:] if group.family.is_conditional(member.key) else []
        for event, figures in zip(events, stated.swapaxes(0, 1)):
            for end, never in ((0, event), (1, all_of([negated(event), *condition]))):
                if (figures == end).any():
                    yield never, covers @ (figures == end)
