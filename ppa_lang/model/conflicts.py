"""A conflict: items that no population fits within the tolerance, none of which can be dropped."""

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.model.allowances import SQUARED
from ppa_lang.model.claims import Source
from ppa_lang.model.fractions import NO_ENTRY, Fractions
from ppa_lang.model.programs import Questions, ranges
from ppa_lang.model.subsets import Subsets, Test

_SHORT = 6
"""A conflict with more items is worth trying to replace, and this many are tested for dropping at a time."""
_LEADS = (Source.SD, Source.ESTIMATE, Source.COUNT, Source.SHARE, Source.KNOWN_SHARE)


def find_conflicts(subsets: Subsets, trials: list[int]) -> dict[int, list[int]]:
    """A linear program's dual names enough items. Each is then dropped in turn, and stays out if it was not needed."""
    whole = [(trial, frozenset(subsets.items_of(trial))) for trial in trials]
    named = [(trial, answer.needed) for trial, answer in zip(trials, subsets.answers(whole, subsets.keeping))]
    confirmed = subsets.answers([(trial, frozenset(items)) for trial, items in named], subsets.keeping)
    conflicts = {
        trial: subsets.items_of(trial) if answer.feasible else items for (trial, items), answer in zip(named, confirmed)
    }
    for trial in (trial for trial in trials if len(conflicts[trial]) > _SHORT):
        conflicts[trial] = _shorter(subsets, trial, conflicts[trial])
    needed: dict[int, set[int]] = {trial: set() for trial in trials}
    while drops := [(trial, item) for trial in trials for item in _doubtful(conflicts[trial], needed[trial])]:
        tests = [(trial, frozenset(conflicts[trial]) - {item}) for trial, item in drops]
        for (trial, item), (_, rest), answer in zip(drops, tests, subsets.answers(tests, subsets.keeping)):
            if answer.feasible:
                needed[trial].add(item)
            elif len(rest) < len(conflicts[trial]):
                conflicts[trial] = [each for each in conflicts[trial] if each != item]
    return conflicts


def _doubtful(conflict: list[int], needed: set[int]) -> list[int]:
    return [item for item in conflict if item not in needed][-_SHORT:]


def _shorter(subsets: Subsets, trial: int, conflict: list[int]) -> list[int]:
    """The worst conflict can be long, where one split of one subgroup would do."""
    lowering, items = subsets.proof.lowering, np.array(subsets.items_of(trial))
    identities, subgroup = lowering.model.events.graph.identities, lowering.subgroups_of(items)
    tests: list[Test] = []
    for centre in lowering.subgroups_of(np.array(conflict[:3])):
        for identity in np.flatnonzero((identities.parent == centre) | identities.any(identities.child == centre))[:12]:
            family = [identities.parent[identity], *identities.child[slice(*identities.start[identity : identity + 2])]]
            tests.append((trial, frozenset(items[np.isin(subgroup, family)].tolist())))
    refuted = [(trial, frozenset(each.needed)) for each in subsets.answers(tests, subsets.keeping) if not each.feasible]
    confirmed = [
        sorted(items)
        for (_, items), each in zip(refuted, subsets.answers(refuted, subsets.keeping))
        if not each.feasible
    ]
    return min([conflict, *confirmed], key=len)


class Argument(NamedTuple):
    """A row for each figure and each rule of some conflicts. A conflict's first row is the figure that it is about."""

    trial: Ints
    item: Ints
    entry: Ints
    stated: Floats
    limit: Floats
    """In a first row, how near the figure can come with every other item within the tolerance, if that tells."""
    at_limit: Floats
    """Each figure's value where that limit is reached."""

    def take(self, rows: Ints | Mask) -> Argument:
        return Argument._make(column[rows] for column in self)


def argue(subsets: Subsets, conflicts: dict[int, list[int]]) -> Argument:
    proof, lowering = subsets.proof, subsets.proof.lowering
    tests = [(trial, frozenset(items)) for trial, items in conflicts.items()]
    of_test, own = np.array(list(conflicts), np.int64), subsets.keeping(tests).fractions
    figures = lowering.without_flows(own.take(np.flatnonzero(own.entry != NO_ENTRY)))
    leads = np.array(
        [min(items, key=lambda item: _prominence(subsets, item), default=-1) for items in conflicts.values()]
    )
    tried = np.flatnonzero(figures.item == leads[figures.trial])
    lead = figures.take(tried)
    others = subsets.keeping([(tests[test][0], tests[test][1] - {leads[test]}) for test in lead.trial.tolist()])
    asked = Questions(np.arange(len(lead)), lead.top, lead.base)
    limit, excess, free = _nearest(lead, *ranges(others, proof.tolerance[of_test[lead.trial]], asked))
    x = others.cone.totals.completed(free)

    order = np.lexsort((-excess, lead.trial))
    best = order[np.diff(lead.trial[order], prepend=-1) > 0]
    first = tried[best]
    solution, limits = np.zeros((len(tests), x.shape[1])), np.full(len(figures), np.nan)
    solution[lead.trial[best]] = x[best]
    trial: Ints = of_test[lead.trial[best]]
    is_telling: Mask = excess[best] >= proof.tolerance[trial] - 1e-9
    limits[first] = np.where(is_telling, limit[best], np.nan)
    shown = np.concatenate([first, np.flatnonzero(figures.item != leads[figures.trial])])
    values = [as_stated(figures, each)[shown] for each in (limits, figures.at(solution)[0])]
    rows = Argument(figures.trial[shown], figures.item[shown], figures.entry[shown], figures.stated[shown], *values)
    rows = Argument._make(map(np.concatenate, zip(rows, _rules(subsets, tests))))
    return rows._replace(trial=of_test[rows.trial]).take(np.argsort(rows.trial, kind="stable"))


def as_stated(figures: Fractions, values: Floats) -> Floats:
    """An sd's fraction is a variance."""
    return np.where(figures.allowance.form == SQUARED, np.sqrt(np.abs(values)), values)


def _nearest(lead: Fractions, least: Floats, most: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """The end of each range that lies away from the stated figure, the tolerance that it needs, and its solution."""
    too_high = least > lead.allowance.interval(0.0)[1]
    limit = np.where(too_high, least, most)
    outside = too_high | (most < lead.allowance.interval(0.0)[0])
    # An entry of a distribution has no unit of its own.
    excess = np.where(lead.allowance.unit > 0, lead.allowance.needed(limit), np.abs(limit - lead.stated))
    exact = (lead.allowance.unit == 0) & (lead.noise > 0)
    return limit, np.where(outside, np.where(exact, np.inf, excess), -1), np.where(too_high[:, None], x[:, 0], x[:, 1])


def _rules(subsets: Subsets, tests: list[Test]) -> Argument:
    first_rule = subsets.proof.lowering.first_item[-1]
    pairs = [(index, item) for index, (_, items) in enumerate(tests) for item in sorted(items) if item >= first_rule]
    test, item = np.array(pairs, np.int64).reshape(-1, 2).T
    nothing = np.full(len(test), np.nan)
    return Argument(test, item, np.full(len(test), NO_ENTRY), nothing, nothing, nothing)


def _prominence(subsets: Subsets, item: int) -> tuple[int, int, int]:
    """The argument is about the widest subgroup's estimate, and about a share only if there is nothing else."""
    lowering = subsets.proof.lowering
    if item >= lowering.first_item[-1]:
        return len(_LEADS), 0, item
    index, claim = (int(each[0]) for each in lowering.claims_of(np.array([item])))
    claims = lowering.model.claims[index]
    rank = lowering.model.events.graph.identities.rank[claims.part[claim]]
    return _LEADS.index(claims.source), int(rank), item
