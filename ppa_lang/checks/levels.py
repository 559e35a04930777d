"""Each tree level's aggregate: Σ share × estimate over its subgroups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppa_lang.checks.block import first_present
from ppa_lang.checks.measures import Subject
from ppa_lang.estimates.lookup import ABSENT, Choice
from ppa_lang.graph.constraint_graph import EVERYONE, Level
from ppa_lang.graph.space import followed_by, lengths, widened
from ppa_lang.population.statements import Statements
from ppa_solvers.arrays import Floats, Ints, find, ratio


class Aggregate(NamedTuple):
    level: Level
    value: Floats
    """[entry, column]"""
    discrepancy: Floats
    share: Floats
    """[subgroup, column]"""
    parts: Floats
    """[subgroup, entry, column]"""


def aggregates(subject: Subject, statements: Statements) -> Iterator[Aggregate]:
    view, centre = subject.branches.view, subject.centre
    direct = centre.choice(np.array([view.root])).values()
    along_path: Floats = np.ones((1, len(subject.columns.run)))
    for above, level in zip([*view.levels[-1:], *view.levels], view.levels):
        if level.depth:
            parents, length = above.subgroups[level.above], lengths(level.wordings)
            last = widened(level.wordings, level.wordings.shape[1] + 1)[np.arange(len(length)), length - 1]
            edge = np.where(parents == level.subgroups, -1, subject.branches.edge(parents, last))
            weight = np.ones((len(edge), along_path.shape[1]))
            weight[edge >= 0] = subject.weight[edge[edge >= 0]]
            along_path = np.where(subject.empty[level.subgroups], 0, along_path[level.above] * weight)
        else:
            along_path = np.ones((1, along_path.shape[1]))
        share = first_present(
            [_own_shares(subject, statements, level, base) for base in {view.root, EVERYONE}] + [along_path]
        )
        worded = _worded(subject.panel.wordings, subject.panel.subgroup, level, level.wordings)
        parts = centre.choice(level.subgroups, worded).values()
        value = np.where(share[:, None] == 0, 0, parts)
        aggregate = ratio((share[:, None] * value).sum(axis=0), share.sum(axis=0))
        magnitude = np.fmax(np.abs(direct[:, 0]), np.abs(value[:, 0]).max(axis=0)) if subject.numeric else None
        yield Aggregate(level, aggregate, subject.ruler.distance(direct, aggregate[None], magnitude)[0], share, parts)


def _own_shares(subject: Subject, statements: Statements, level: Level, base: int) -> Floats:
    """The level's shares of the base, in the columns that have them all; NaN in the others."""
    shares, view = statements.shares, subject.branches.view
    wordings = followed_by(np.tile(view.within, (len(level.subgroups), 1)), level.wordings)
    worded = _worded(shares.wordings, np.where(shares.base == base, shares.part, -1), level, wordings)
    choice = Choice(
        statements.lookup, [worded, *statements.preferred(view, statements.parts_of(base)[level.subgroups])]
    )
    share = np.where(subject.empty[level.subgroups], 0, choice.values()[:, 0].take(subject.columns.run, axis=1))
    return np.where(np.isnan(share).any(axis=0), np.nan, share)


def _worded(wordings: Ints, subgroups: Ints, level: Level, wanted: Ints) -> Ints:
    """The questions that word the level's subgroups as wanted."""
    candidates = np.flatnonzero(np.isin(subgroups, level.subgroups))
    width = max(wordings.shape[1], wanted.shape[1])
    return np.append(candidates, ABSENT)[find(widened(wordings[candidates], width), widened(wanted, width))]
