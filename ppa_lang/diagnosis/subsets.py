"""Tests whether a case's items can be met within the tolerance, with some left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, find, join, number
from ppa_lang.model.claims import FIXED, SHARES, Claims
from ppa_solvers.fractions import Trials, margins

Items = frozenset[int]


class Verdict(NamedTuple):
    feasible: bool
    proof: list[int]
    """If not feasible, items that are enough to show it, those that bear most first."""


class Subsets:
    def __init__(self, claims: Claims, tolerance: Floats) -> None:
        self.claims, self.tolerance = claims, tolerance
        shares = claims.statements.shares
        partition = np.full(len(shares.base) + 1, -1)
        partition[shares.sums.parts] = np.repeat(np.arange(len(shares.sums.size)), shares.sums.size)
        own, run = np.flatnonzero(claims.member == SHARES), claims.group.run[claims.case]
        self._partition = np.full(len(claims.case), -1)
        self._partition[own] = partition[claims.question[own]]
        self._partition[own[np.isnan(shares.sums.total[self._partition[own], run[own]])]] = -1
        self.stated: Mask = claims.member != FIXED
        """For each claim, whether somebody gave its figure, which filled-in shares were not."""
        self.stated[own] = np.isin(
            claims.question[own] * shares.value.shape[1] + run[own], shares.slot[~np.isnan(shares.answers.value)]
        )

    def keeping(self, cases: Sequence[int], kept: Sequence[Items]) -> tuple[Trials, Ints]:
        """The trials, and the claim behind each of their rows."""
        trial, claim, chosen = self._marked(cases, kept)
        chosen |= self.claims.member[claim] == FIXED
        return self.claims.trials(len(cases), trial[chosen], claim[chosen]), claim[chosen]

    def without(self, cases: Sequence[int], dropped: Sequence[Items]) -> tuple[Trials, Ints]:
        """A share that changes takes its partition's others along, as they were divided by its sum or filled from
        it.
        """
        claims = self.claims
        trial, claim, gone = self._marked(cases, dropped)
        partition, first = number(trial, self._partition[claim])
        touched = (self._partition[claim] >= 0) & (add_by(partition, gone, len(first)) > 0)[partition]
        left = 1 - add_by(partition, gone * claims.value[claim], len(first))[partition]
        has_filled = (add_by(partition, ~self.stated[claim], len(first)) > 0)[partition]
        kept = ~gone & ~(touched & (~self.stated[claim] | (left < 1e-9)))
        # The others keep their proportions in what the changed shares leave: m = p / left × (base - Σ changed).
        scaled = np.flatnonzero(touched & kept & ~has_filled)
        proportion, row = claims.value[claim[scaled]] / left[scaled], np.cumsum(kept) - 1
        mate, changed = join(partition[scaled], np.where(gone, partition, -1))
        places = (
            np.concatenate([row[scaled], row[scaled[mate]]]),
            np.concatenate([claims.base[claim[scaled]], claims.top[claim[changed]]]),
        )
        coefficients = np.concatenate([claims.value[claim[scaled]] - proportion, proportion[mate]])
        change = sparse.csr_array((coefficients, places), (int(kept.sum()), claims.combination.shape[1]))
        return claims.trials(len(cases), trial[kept], claim[kept], change), claim[kept]

    def verdicts(self, cases: Sequence[int], trials: Trials, claim: Ints) -> list[Verdict]:
        found = margins(trials, self.tolerance[list(cases)], self.claims.scale[claim])
        bearing = np.flatnonzero((found.pressure > 1e-10) & (self.claims.member[claim] != FIXED))
        bearing = bearing[np.argsort(-found.pressure[bearing], kind="stable")]
        proofs: list[dict[int, None]] = [{} for _ in cases]
        for trial, item in zip(trials.trial[bearing].tolist(), self.claims.item[claim[bearing]].tolist()):
            proofs[trial][item] = None
        return [Verdict(feasible, list(proof)) for feasible, proof in zip(found.feasible.tolist(), proofs)]

    def partition_mates(self, items: Sequence[int]) -> list[int]:
        """The stated items whose change would move one of these."""
        claims, own = self.claims, self.claims.first[list(items)]
        if not len(own):
            return []
        of_case = np.arange(*np.searchsorted(claims.case, [claims.case[own[0]], claims.case[own[0]] + 1]))
        mates = of_case[(self._partition[of_case] >= 0) & np.isin(self._partition[of_case], self._partition[own])]
        both = np.concatenate([own, mates])
        return list(dict.fromkeys(claims.item[both[self.stated[both]]].tolist()))

    def _marked(self, cases: Sequence[int], items: Sequence[Items]) -> tuple[Ints, Ints, Mask]:
        trial, claim = self.claims.pairs(np.array(cases, np.int64))
        size = len(self.claims.first)
        marks = np.array([index * size + item for index, each in enumerate(items) for item in each], np.int64)
        return trial, claim, find(marks, trial * size + self.claims.item[claim]) >= 0
