"""Each tree level's aggregate: Σ share × estimate over its subgroups."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, find, ratio
from ppa_lang.checks.block import first_present
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.kinds import Mean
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
    view, centre, kind = breakdown.branches.view, breakdown.centre, breakdown.kind
    direct = centre.choice(np.array([view.root])).values()
    for level, along_path in _path_shares(breakdown):
        if level.depth and breakdown.panel.layout.is_conditional:
            continue
        own = [_own_shares(breakdown, statements, level, base) for base in sorted({EVERYONE, view.root})]
        share = first_present([*own, along_path])
        worded = _worded(breakdown.panel.wordings, breakdown.panel.subgroup, level, level.wordings)
        parts = centre.choice(level.subgroups, worded).values()
        terms, total = np.where(share[:, None] == 0, 0, share[:, None] * parts), share.sum(axis=0)
        value = ratio(terms.sum(axis=0), total)
        if isinstance(kind, Mean):
            distance = kind.distance(direct, value[None], magnitude=ratio(np.abs(terms).sum(axis=0), total)[None])
        else:
            distance = breakdown.distance(direct, value[None])
        yield Aggregate(level, value, distance[0], share, parts)


def table_totals(breakdown: Breakdown) -> Iterator[tuple[str, Ints, Floats]]:
    """For each split of the root that is no tree's level: the columns with its total but no direct estimate, and it."""
    view, identities, centre = breakdown.branches.view, breakdown.identities, breakdown.centre
    for index in np.flatnonzero(identities.parent == view.root):
        edges = slice(*identities.start[index : index + 2])
        children = np.sort(identities.child[edges])
        if not any(np.array_equal(np.sort(level.subgroups), children) for level in view.levels):
            total = (breakdown.weight[edges, None] * centre.children[edges]).sum(axis=0)
            at = np.flatnonzero(centre.lacks_parent[index] & ~breakdown.parent_is_empty[index] & ~np.isnan(total[0]))
            if len(at):
                yield breakdown.estimates.graph.space.splits[breakdown.branches.split[index]].name, at, total[:, at]


def _path_shares(breakdown: Breakdown) -> Iterator[tuple[Level, Floats]]:
    """Each level, with the products of the weights along the paths to its subgroups."""
    levels, everyone = breakdown.branches.view.levels, np.ones((1, len(breakdown.columns.run)))
    share: Floats = everyone
    for index, level in enumerate(levels):
        if level.depth:
            parents, length = levels[index - 1].subgroups[level.above], lengths(level.wordings)
            last = widened(level.wordings, level.wordings.shape[1] + 1)[np.arange(len(length)), length - 1]
            edge = np.where(parents == level.subgroups, -1, breakdown.branches.edge(parents, last))
            share = share[level.above]
            share[edge >= 0] *= breakdown.weight[edge[edge >= 0]]
            share[breakdown.empty[level.subgroups]] = 0
        else:
            share = everyone
        yield level, share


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
    questions: Ints = np.append(candidates, ABSENT)
    return questions[find(widened(wordings[candidates], width), widened(wanted, width))]
