"""Counts must add up, and agree across wordings. The checks of shares take their evidence from here too."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ppa_arrays.grouping import Ints, Mask, number
from ppa_arrays.partitions import fill_at
from ppa_lang.checks.block import NOT_MADE, Block, Columns, Evidence, Terms, judged, looked_up
from ppa_lang.checks.rounding import COUNT_ERROR
from ppa_lang.estimates.kinds import relative
from ppa_lang.estimates.lookup import ABSENT, Choice, Lookup
from ppa_lang.model.shares.sizes import Sizes, stated_counts
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.testable import testable_counts

Lister = Callable[[str, Ints, Ints, Ints], Terms]
"""Takes a role, and each term's check, subgroup and run."""


def count_checks(statements: Statements, questions: Ints, columns: Columns) -> Iterator[Block]:
    """A count is compared with its parent, however small a part of everyone that is."""
    graph, lookup = statements.graph, stated_counts(statements, questions)
    canonical = statements.branches(graph.views[()])[0].phrasing(lookup.wordings, lookup.key).canonical[0]
    choice = Choice(lookup, [lookup.by_key(canonical, graph.identities.nodes), lookup.any_wording])

    def listed(role: str, check: Ints, subgroups: Ints, runs: Ints) -> Terms:
        terms = looked_up(role, lookup, choice.chosen(subgroups, runs), runs, check)
        return terms._replace(wording=statements.wordings(subgroups))

    sizes = Sizes(graph.identities, choice.values()[:, 0], COUNT_ERROR)
    distance = relative(sizes.excess(), sizes.size[graph.identities.parent])
    unmade = ~testable_counts(graph.identities, sizes.has_own), NOT_MADE
    yield judged("share", columns, distance, partial(sum_evidence, sizes, "count", listed), unmade, split=graph.split)

    wordings = Rewordings("count", lookup, np.lexsort((*lookup.wordings.T, ~canonical)))
    excess = np.maximum(np.abs(wordings.value - wordings.other) - 2 * COUNT_ERROR, 0)
    yield judged("order", columns, relative(excess, wordings.other), wordings.evidence)


def sum_evidence(sizes: Sizes, noun: str, listed: Lister, identities: Ints, runs: Ints) -> Evidence:
    """The figures behind both sides. Where the parent is too large, an absent child stands at the room that it has."""
    sums, every = sizes.identities.select(identities).partitions, np.arange(len(runs))
    stated, run = sizes.size[sums.parent, runs, None], runs[sums.owner]
    least, most = sums.sum(sizes.size[sums.child, run, None]), sums.sum(sizes.most[sums.child, run, None])
    capped = sums.spread((stated > most)[:, 0]) & ~sizes.exact[sums.child, run]

    def figures(role: str, check: Ints, subgroups: Ints, wanted: Mask) -> Terms:
        item, found = sizes.figures(subgroups[wanted], runs[check[wanted]])
        return listed(role, check[wanted][item], found, runs[check[wanted][item]])

    parent = listed("parent", every, sums.parent, runs)._replace(value=stated)
    room = listed("room", sums.owner[capped], sums.child[capped], run[capped])
    terms = [
        parent,
        figures(f"parent {noun}", every, sums.parent, ~sizes.has_own[sums.parent, runs]),
        figures(noun, sums.owner, sums.child, ~capped),
        room._replace(value=sizes.most[sums.child[capped], run[capped], None]),
    ]
    return Evidence(parent.wording, stated, np.where(stated > most, most, least), terms)


class Rewordings:
    """Over [question, run], each wording of a size, and the `other`: the first that the run has, unless it is that."""

    def __init__(self, noun: str, lookup: Lookup, in_order: Ints) -> None:
        self.noun, self.lookup = noun, lookup
        self.questions = in_order[np.bincount(lookup.key)[lookup.key[in_order]] > 1]
        self.value, key = lookup.table[self.questions, 0], number(lookup.key[self.questions])[0]
        first = np.full(self.value.shape, np.nan)
        fill_at(first, key, np.where(np.isnan(self.value), np.nan, self.questions[:, None]))
        self.reference = np.nan_to_num(first[key], nan=ABSENT).astype(np.int64)
        self.reference[self.reference == self.questions[:, None]] = ABSENT
        self.other = np.take_along_axis(lookup.table[:, 0], self.reference, axis=0)

    def evidence(self, checks: Ints, runs: Ints) -> Evidence:
        own = looked_up(self.noun, self.lookup, self.questions[checks], runs)
        other = looked_up(f"other {self.noun}", self.lookup, self.reference[checks, runs], runs)
        return Evidence(own.wording, own.value, other.value, [own, other])
