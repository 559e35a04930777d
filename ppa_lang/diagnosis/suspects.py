"""The fewest items whose change would bring the rest within the tolerance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, join
from ppa_lang.diagnosis.subsets import Items, Subsets
from ppa_solvers.fractions import radii

_SMALL = 500
_CLAIMS_TO_TRY = 60_000
"""The search for a case stops once its trials would hold more claims than this, though it always tries single items."""


class Search(NamedTuple):
    explanations: list[Items]
    at_least: int
    """How many items must change. With no explanation, the search was cut short there."""


def search(subsets: Subsets, conflicts: dict[int, list[int]]) -> dict[int, Search]:
    """Any explanation holds an item of every conflict, so each set that fails is extended by the items of its proof."""
    sizes = np.bincount(subsets.claims.case)
    frontier = {
        case: [frozenset([item]) for item in subsets.partition_mates(proof)] for case, proof in conflicts.items()
    }
    found, spent, size = {case: Search([], 1) for case in conflicts}, dict.fromkeys(conflicts, 0), 1
    while frontier:
        following: dict[int, dict[Items, None]] = {case: {} for case in frontier}
        waiting = dict(frontier)
        # A large case tries one set at a time, as each failure's proof rules out most of the others unseen.
        while tests := [
            (case, dropped) for case, sets in waiting.items() for dropped in sets[: 1 + _SMALL // sizes[case]]
        ]:
            cases = [case for case, _ in tests]
            verdicts = subsets.verdicts(cases, *subsets.without(cases, [dropped for _, dropped in tests]))
            waiting = {case: sets[1 + _SMALL // sizes[case] :] for case, sets in waiting.items()}
            for (case, dropped), verdict in zip(tests, verdicts):
                if verdict.feasible:
                    found[case].explanations.append(dropped)
                    continue
                needed = subsets.partition_mates(verdict.proof)
                failed = [dropped, *(each for each in waiting[case] if each.isdisjoint(needed))]
                waiting[case] = [each for each in waiting[case] if not each.isdisjoint(needed)]
                if len(following[case]) * sizes[case] <= _CLAIMS_TO_TRY:
                    following[case] |= {each | {item}: None for each in failed for item in needed if item not in each}
        following = {case: sets for case, sets in following.items() if not found[case].explanations}
        size += 1
        for case in (case for case in frontier if not found[case].explanations):
            spent[case] += len(following[case]) * int(sizes[case])
            found[case] = Search([], size)
        frontier = {case: list(sets) for case, sets in following.items() if sets and spent[case] <= _CLAIMS_TO_TRY}
    return found


class Fits(NamedTuple):
    """A row for each item of each explanation, the likeliest explanation of a case first."""

    case: Ints
    explanation: Ints
    claim: Ints
    """The item's entry that moves most."""
    fits: Floats
    remaining: Floats
    """The radius of the rest."""


def fit(subsets: Subsets, found: dict[int, Search]) -> Fits:
    """The likeliest explanation leaves the smallest radius, and of those, needs the smallest change."""
    claims = subsets.claims
    cases = [case for case, each in found.items() for _ in each.explanations]
    dropped = [explanation for each in found.values() for explanation in each.explanations]
    trials, kept = subsets.without(cases, dropped)
    remaining, x = radii(trials, claims.scale[kept])
    of_trial = np.array(cases, np.int64)
    trial, item = (
        np.array([(index, item) for index, each in enumerate(dropped) for item in each], np.int64).reshape(-1, 2).T
    )
    suspect, claim = join(item, claims.item)
    fits = claims.values_at(claim, x, trial[suspect])
    move = np.nan_to_num(np.abs(fits - claims.value[claim]) / claims.unit[claim])
    order = np.lexsort((-move, suspect))
    most = order[np.flatnonzero(np.diff(suspect[order], prepend=-1))]
    ranking = np.lexsort((np.bincount(trial, move[most], len(cases)).round(6), remaining.round(6), of_trial))
    rank = np.argsort(ranking) - np.searchsorted(of_trial[ranking], of_trial)
    order = np.lexsort((claim[most], rank[trial], of_trial[trial]))
    return Fits(
        of_trial[trial][order], rank[trial][order] + 1, claim[most][order], fits[most][order], remaining[trial][order]
    )
