"""Shares and counts as one kind of statement: the share of a base that meets some conditions."""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, number, ratio
from ppa_arrays.partitions import fill_at
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.panels import check_figures
from ppa_lang.estimates.questions import COUNT, SHARE
from ppa_lang.estimates.rows import Dump
from ppa_lang.graph.constraint_graph import EVERYONE, ConstraintGraph
from ppa_lang.graph.space import stacked_wordings, widened

COUNTED, KNOWN = 1, 2
"""The bits of a share's source: it follows from counts; it is from `--shares`."""


@dataclass(frozen=True)
class ShareQuestions:
    given: Ints
    outcome: Ints
    source: Ints

    def keys(self, width: int) -> Ints:
        return np.hstack([self.source[:, None], widened(self.given, width), widened(self.outcome, width)]).astype(
            np.int32
        )

    def take(self, index: Ints) -> ShareQuestions:
        return ShareQuestions(self.given[index], self.outcome[index], self.source[index])

    def plus(self, other: ShareQuestions) -> ShareQuestions:
        given, outcome = stacked_wordings(self.given, other.given), stacked_wordings(self.outcome, other.outcome)
        return ShareQuestions(given, outcome, np.concatenate([self.source, other.source]))


@dataclass(frozen=True)
class ShareRows:
    questions: ShareQuestions
    rows: Ints
    question: Ints
    value: Floats
    count: Floats
    """The rows that are counts come last. These are their numbers of members, as stated."""


def share_rows(graph: ConstraintGraph, dump: Dump, subgroup_of_wording: Ints) -> ShareRows:
    questions = dump.questions
    target = questions.target[dump.rows.question]
    stated, counted = np.flatnonzero(target == SHARE), np.flatnonzero(target == COUNT)
    of_counts = questions.given[dump.rows.question[counted]]
    base, members = _bases(graph, dump, counted, subgroup_of_wording[of_counts])

    # A base is a wording of the dump, or for a count a subgroup's canonical wording, or the counted subgroup itself.
    bases = np.unique(base[base >= 0])
    wordings = stacked_wordings(questions.wordings, graph.canonical(bases)[0])
    given = np.concatenate(
        [
            questions.given[dump.rows.question[stated]],
            np.where(base < 0, of_counts, len(questions.wordings) + np.searchsorted(bases, base)),
        ]
    )
    outcome = np.concatenate([questions.outcome[dump.rows.question[stated]], of_counts])
    rows = np.concatenate([stated, counted])
    source = KNOWN * dump.rows.known[rows] + COUNTED * (np.arange(len(rows)) >= len(stated))
    question, first = number(given, outcome, source)
    count = dump.rows.value[counted]
    value = np.concatenate([dump.rows.value[stated], np.where(members == 0, count + 1, ratio(count, members))])
    table = ShareQuestions(wordings[given[first]], wordings[outcome[first]], source[first])
    return ShareRows(table, rows, question, value, count)


def _bases(graph: ConstraintGraph, dump: Dump, counted: Ints, subgroup: Ints) -> tuple[Ints, Floats]:
    """For each count, the widest subgroup around it whose own count is known (-1 for none), and that count."""
    if not len(counted):
        return subgroup, np.zeros(0)
    rows, identities = dump.rows.take(counted), graph.identities
    unit, first = number(rows.run, rows.sample, rows.known.view(np.int8))
    nodes, units = identities.nodes, len(first)
    check_figures(nodes, units)
    members = mean_by(subgroup * units + unit, rows.value, nodes * units).reshape(nodes, units)
    for layer, _, _ in reversed(identities.layers):
        fill_at(members, layer.parent, layer.sum(members[layer.child]))
    nobody = (members[EVERYONE] == 0)[unit]
    dump.origins.reject(rows.origin[nobody], "these counts leave the population with no members")

    nowhere = np.iinfo(np.int64).max
    usable = (members > 0) & graph.canonical(np.arange(nodes))[1][:, None]
    widest = identities.carry_down(
        np.minimum, np.where(usable, (identities.rank * nodes + np.arange(nodes))[:, None], nowhere)
    )
    key = widest[subgroup, unit]
    base = np.where(key == nowhere, -1, key % nodes)
    return base, np.where(nobody, np.nan, members[np.where(base < 0, subgroup, base), unit])
