"""Each tree level's aggregate: Σ share × estimate over its subgroups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, find, ratio
from ppa_lang.checks.block import first_present
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.lookup import ABSENT, Choice
from ppa_lang.graph.constraint_graph import EVERYONE, Level
from ppa_lang.graph.space import followed_by, lengths, widened
from ppa_lang.model.shares.statements import Statements


class Aggregate(NamedTuple):
    level: Level
    value: Floats
    """[entry, column]"""
    discrepancy: Floats
    share: Floats
    """[subgroup, column]"""
    parts: Floats
    """[subgroup, entry, column]"""


def aggregates(breakdown: Breakdown, statements: Statements) -> Iterator[Aggregate]:
    view, centre = breakdown.branches.view, breakdown.centre
    direct = centre.choice(np.array([view.root])).values()
    along_path: Floats = np.ones((1, len(breakdown.columns.run)))
    for above, level in zip([*view.levels[-1:], *view.levels], view.levels):
        if level.depth:
            parents, length = above.subgroups[level.above], lengths(level.wordings)
            last = widened(level.wordings, level.wordings.shape[1] + 1)[np.arange(len(length)), length - 1]
            edge = np.where(parents == level.subgroups, -1, breakdown.branches.edge(parents, last))
            weight = np.ones((len(edge), along_path.shape[1]))
            weight[edge >= 0] = breakdown.weight[edge[edge >= 0]]
            along_path = np.where(breakdown.empty[level.subgroups], 0, along_path[level.above] * weight)
        else:
            along_path = np.ones((1, along_path.shape[1]))
        share = first_present(
            [_own_shares(breakdown, statements, level, base) for base in {view.root, EVERYONE}] + [along_path]
        )
        worded = _worded(breakdown.panel.wordings, breakdown.panel.subgroup, level, level.wordings)
        parts = centre.choice(level.subgroups, worded).values()
        value = np.where(share[:, None] == 0, 0, parts)
        aggregate = ratio((share[:, None] * value).sum(axis=0), share.sum(axis=0))
        magnitude = np.fmax(np.abs(direct[:, 0]), np.abs(value[:, 0]).max(axis=0)) if breakdown.numeric else None
        yield Aggregate(
            level, aggregate, breakdown.metric.distance(direct, aggregate[None], magnitude)[0], share, parts
        )


def _own_shares(breakdown: Breakdown, statements: Statements, level: Level, base: int) -> Floats:
    """The level's shares of the base, in the columns that have them all; NaN in the others."""
    shares, view = statements.shares, breakdown.branches.view
    wordings = followed_by(np.tile(view.within, (len(level.subgroups), 1)), level.wordings)
    worded = _worded(shares.wordings, np.where(shares.base == base, shares.part, -1), level, wordings)
    choice = Choice(
        statements.lookup, [worded, *statements.preferred(view, statements.parts_of(base)[level.subgroups])]
    )
    share = np.where(breakdown.empty[level.subgroups], 0, choice.values()[:, 0].take(breakdown.columns.run, axis=1))
    return np.where(np.isnan(share).any(axis=0), np.nan, share)


def _worded(wordings: Ints, subgroups: Ints, level: Level, wanted: Ints) -> Ints:
    """The questions that word the level's subgroups as wanted."""
    candidates = np.flatnonzero(np.isin(subgroups, level.subgroups))
    width = max(wordings.shape[1], wanted.shape[1])
    return np.append(candidates, ABSENT)[find(widened(wordings[candidates], width), widened(wanted, width))]
