"""A conflict: items that no population fits within the tolerance, none of which can be dropped."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.diagnosis.subsets import Subsets
from ppa_lang.model.claims import FIXED
from ppa_solvers.fractions import least_ratios

_SHORT = 6


def find_conflicts(subsets: Subsets, cases: list[int]) -> dict[int, list[int]]:
    """A linear program's dual names enough items. Each is then dropped in turn, and stays out if it was not needed."""
    proofs = {
        case: verdict.proof
        for case, verdict in zip(cases, subsets.verdicts(cases, *subsets.without(cases, [frozenset()] * len(cases))))
    }
    for case in (case for case in cases if len(proofs[case]) > _SHORT):
        proofs[case] = _shorter(subsets, case, proofs[case])
    needed: dict[int, set[int]] = {case: set() for case in cases}
    while tests := [
        (case, item) for case in cases for item in [each for each in proofs[case] if each not in needed[case]][-_SHORT:]
    ]:
        tried = [case for case, _ in tests]
        verdicts = subsets.verdicts(
            tried, *subsets.keeping(tried, [frozenset(proofs[case]) - {item} for case, item in tests])
        )
        for (case, item), verdict in zip(tests, verdicts):
            if verdict.feasible:
                needed[case].add(item)
            elif len(verdict.proof) < len(proofs[case]):
                proofs[case] = verdict.proof
    return proofs


def _shorter(subsets: Subsets, case: int, proof: list[int]) -> list[int]:
    """The worst conflict can be long, where one split of one subgroup would do."""
    claims, identities = subsets.claims, subsets.claims.statements.graph.identities
    own = np.flatnonzero((claims.case == case) & (claims.member != FIXED))
    node, near = claims.top[own] % claims.model.nodes, []
    parent, child = claims.model.node[identities.parent], claims.model.node[identities.child]
    for centre in claims.top[claims.first[proof[:3]]] % claims.model.nodes:
        for identity in np.flatnonzero((parent == centre) | identities.any(child == centre))[:12]:
            family = [parent[identity], *child[identities.start[identity] : identities.start[identity + 1]]]
            near.append(frozenset(claims.item[own[np.isin(node, family)]].tolist()))
    verdicts = subsets.verdicts([case] * len(near), *subsets.keeping([case] * len(near), near)) if near else []
    return min([proof, *(verdict.proof for verdict in verdicts if not verdict.feasible)], key=len)


def spell_out(subsets: Subsets, conflicts: dict[int, list[int]]) -> tuple[Ints, Ints, Floats, Floats]:
    """The argument for each conflict: how near its first claim can come, with every other item within the tolerance.

    Returns each row's case and claim, that limit (NaN for the other rows), and each claim's value where it is reached.
    """
    claims, cases = subsets.claims, [case for case in conflicts if conflicts[case]]
    leads = [min(conflicts[case], key=lambda item: _prominence(subsets, item)) for case in cases]
    tried = [
        (case, lead, claim) for case, lead in zip(cases, leads) for claim in _claims_of(subsets, lead) for _ in range(2)
    ]
    of_trial, target = np.array([each[0] for each in tried], np.int64), np.array([each[2] for each in tried], np.int64)
    trials, claim = subsets.keeping(of_trial.tolist(), [frozenset(conflicts[case]) - {lead} for case, lead, _ in tried])
    sign = np.tile([1.0, -1.0], len(tried) // 2)
    top = claims.model.combination(claims.top[target, None], (sign / claims.unit[target])[:, None])
    least, x = least_ratios(trials, subsets.tolerance[of_trial], claims.scale[claim], top, claims.base[target])
    gap = np.nan_to_num(least - sign * claims.value[target] / claims.unit[target], nan=-np.inf)
    order = np.lexsort((-gap, of_trial))
    best = order[np.flatnonzero(np.diff(of_trial[order], prepend=-1))]

    rows = [
        (index, each)
        for index in best.tolist()
        for item in [None, *conflicts[tried[index][0]]]
        if item != tried[index][1]
        for each in ([tried[index][2]] if item is None else _claims_of(subsets, item))
    ]
    trial, chosen = np.array(rows, np.int64).reshape(-1, 2).T
    at_limit = claims.values_at(chosen, x, trial)
    telling = (chosen == target[trial]) & (gap[trial] >= subsets.tolerance[of_trial[trial]] - 1e-9)
    return of_trial[trial], chosen, np.where(telling, (sign * least * claims.unit[target])[trial], np.nan), at_limit


def _prominence(subsets: Subsets, item: int) -> tuple[bool, float]:
    """The argument is about the widest subgroup's estimate, and about a share only if there is nothing else."""
    claims, claim = subsets.claims, subsets.claims.first[item]
    return claims.member[claim] < 0, -claims.model.even[claims.top[claim] % claims.model.nodes]


def _claims_of(subsets: Subsets, item: int) -> list[int]:
    claims, first = subsets.claims, int(subsets.claims.first[item])
    end = int(np.searchsorted(claims.case, claims.case[first] + 1))
    return (first + np.flatnonzero(claims.item[first:end] == item)).tolist()
