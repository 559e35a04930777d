"""The fewest items whose change would bring the rest within the tolerance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, add_by, join, number, ratio
from ppa_lang.estimates.shares import Shares
from ppa_lang.model.claims import Source
from ppa_lang.model.conflicts import as_stated
from ppa_lang.model.fractions import NO_ENTRY, Fractions, Trials, scaled_rows
from ppa_lang.model.programs import Questions, is_small, least_ratios, radii
from ppa_lang.model.subsets import Items, Subsets, Test

_SMALL = 500
"""Fractions. A larger case tries one set at a time, as each failure's proof rules out most of the others unseen."""
_FRACTIONS_TO_TRY = 60_000
"""The search for a case stops once its trials would hold more than this, though it always tries single items."""
_NOTHING_LEFT = 1e-9
"""If the changed shares of a partition leave less of 1, the others have no proportions to keep."""
_TIED_DECIMALS = 6
"""Radii and moves are compared to so many decimals, so that the solver's error does not rank the explanations."""


class Search(NamedTuple):
    explanations: list[Items]
    at_least: int
    """How many items must change. With no explanation, the search was cut short there, or none can do."""


class Fits(NamedTuple):
    """A row for each item of each explanation, the likeliest explanation of a trial first."""

    trial: Ints
    explanation: Ints
    item: Ints
    entry: Ints
    """The item's entry that moves most."""
    stated: Floats
    fits: Floats
    remaining: Floats
    """The radius of the rest."""


class Suspects:
    def __init__(self, subsets: Subsets, shares: Shares) -> None:
        self.subsets, self.proof = subsets, subsets.proof
        lowering = self.proof.lowering
        model, items = lowering.model, lowering.first_item[-1] + len(lowering.model.rules)
        self._can_change, self._partition = np.zeros(items + 1, np.bool_), np.full(items + 1, -1)
        for claims, first in zip(model.claims, lowering.first_item):
            own = slice(first, first + len(claims.question))
            self._can_change[own] = claims.source is not Source.KNOWN_SHARE
            if claims.source is Source.SHARE:
                self._partition[own] = shares.partition[claims.question]
        # The shares of a whole partition were divided by its sum, so a wrong one has made the others wrong too.
        self._normalised = shares.normalised.take(model.group.run[self.proof.own_case], axis=1)

    def search(self, conflicts: dict[int, list[int]]) -> dict[int, Search]:
        """Any explanation holds an item of every conflict, so each set that fails is extended by those of its proof."""
        sizes, spent, size = np.diff(self.proof.trials.start), dict.fromkeys(conflicts, 0), 1
        frontier = {
            trial: [frozenset([item]) for item in self._moving(trial, items)] for trial, items in conflicts.items()
        }
        found = {trial: Search([], 1 if sets else 0) for trial, sets in frontier.items()}
        while frontier := {trial: sets for trial, sets in frontier.items() if sets}:
            following, size = self._try(frontier, found, sizes), size + 1
            frontier = {}
            for trial, sets in following.items():
                if not found[trial].explanations:
                    found[trial] = Search([], size if sets else 0)
                    spent[trial] += len(sets) * int(sizes[trial])
                    frontier[trial] = sets if spent[trial] <= _FRACTIONS_TO_TRY else []
        return found

    def _try(self, waiting: dict[int, list[Items]], found: dict[int, Search], sizes: Ints) -> dict[int, list[Items]]:
        """Adds the sets that do to `found`, and returns those of the next size that may."""
        following: dict[int, dict[Items, None]] = {trial: {} for trial in waiting}
        at_once = 1 + _SMALL // sizes
        while tests := [(trial, dropped) for trial, sets in waiting.items() for dropped in sets[: at_once[trial]]]:
            waiting = {trial: sets[at_once[trial] :] for trial, sets in waiting.items()}
            for (trial, dropped), answer in zip(tests, self.subsets.answers(tests, self._without)):
                if answer.feasible:
                    found[trial].explanations.append(dropped)
                    continue
                needed = self._moving(trial, answer.needed)
                failed = [dropped, *(each for each in waiting[trial] if each.isdisjoint(needed))]
                waiting[trial] = [each for each in waiting[trial] if not each.isdisjoint(needed)]
                if len(following[trial]) * sizes[trial] <= _FRACTIONS_TO_TRY:
                    following[trial] |= {each | {item}: None for each in failed for item in needed if item not in each}
        return {trial: list(sets) for trial, sets in following.items()}

    def fits(self, found: dict[int, Search], largest_radius: float) -> Fits:
        """The likeliest explanation leaves the smallest radius, and of those, needs the smallest change."""
        tests = [(trial, explanation) for trial, each in found.items() for explanation in each.explanations]
        rest = self._without(tests)
        left = radii(rest, largest_radius)
        remaining, x = left.found, left.x
        trials, dropped = self.subsets.marked(tests)
        own = trials.fractions.take(np.flatnonzero(dropped & (trials.fractions.entry != NO_ENTRY)))
        fits = as_stated(own, _nearest_fits(self.proof.lowering.without_flows(own), rest, remaining, x))
        move = np.nan_to_num(np.abs(fits - own.stated) / np.where(own.allowance.unit > 0, own.allowance.unit, 1))
        suspect = number(own.trial, own.item)[0]
        order = np.lexsort((-move, suspect))
        most = order[np.diff(suspect[order], prepend=-1) > 0]

        test, of_test = own.trial[most], np.array([trial for trial, _ in tests], np.int64)
        total_move = add_by(test, move[most], len(tests))
        ranking = np.lexsort((total_move.round(_TIED_DECIMALS), remaining.round(_TIED_DECIMALS), of_test))
        rank = np.argsort(ranking) - np.searchsorted(of_test[ranking], of_test)
        fit = Fits(
            trial=of_test[test],
            explanation=rank[test] + 1,
            item=own.item[most],
            entry=own.entry[most],
            stated=own.stated[most],
            fits=fits[most],
            remaining=remaining[test],
        )
        order = np.lexsort((fit.item, fit.explanation, fit.trial))
        return Fits._make(column[order] for column in fit)

    def _moving(self, trial: int, items: list[int]) -> list[int]:
        """The items whose change would move one of these."""
        moving = [item for item in items if self._can_change[item]]
        partitions = self._partition[moving]
        partitions = partitions[partitions >= 0]
        if len(partitions := partitions[self._normalised[partitions, trial]]):
            every = np.array(self.subsets.items_of(trial))
            moving += every[np.isin(self._partition[every], partitions)].tolist()
        return list(dict.fromkeys(moving))

    def _without(self, tests: Sequence[Test]) -> Trials:
        """The other shares of a changed one's partition keep their proportions, in what the changed ones leave."""
        trials, gone = self.subsets.marked(tests)
        own, of_test = trials.fractions, np.array([trial for trial, _ in tests], np.int64)
        partition = np.where(own.entry == NO_ENTRY, -1, self._partition[own.item])
        shares = np.flatnonzero(partition >= 0)
        trial: Ints = of_test[own.trial[shares]]
        shares = shares[self._normalised[partition[shares], trial]]
        key = number(own.trial[shares], partition[shares])[0]
        # Each share that stays is paired with each changed one of its partition.
        stays, goes = np.flatnonzero(~gone[shares]), np.flatnonzero(gone[shares])
        of_stays, of_goes = join(key[stays], key[goes])
        mate, changed = shares[stays[of_stays]], shares[goes[of_goes]]
        if not len(mate):
            return trials.keeping(~gone)
        left = 1 - add_by(mate, own.stated[changed], len(own))
        taken = sparse.csr_array((np.ones(len(mate)), (mate, changed)), (len(own), len(own))) @ own.top
        base = scaled_rows(sparse.csr_array(own.base - taken), ratio(1.0, left, 0))
        return replace(trials, fractions=replace(own, base=base)).keeping(~gone & (left > _NOTHING_LEFT))


def _nearest_fits(changed: Fractions, rest: Trials, radius: Floats, x: Floats) -> Floats:
    """The changed figures in each population x. One that changes alone goes only as far as the rest's radius needs."""
    value = changed.at(x)[0]
    alone = np.flatnonzero(
        (np.bincount(changed.trial)[changed.trial] == 1) & (radius >= 0)[changed.trial] & is_small(rest)[changed.trial]
    )
    own = changed.take(alone)
    stated = np.clip(value[alone], *own.allowance.interval(0.0))
    side = np.where(value[alone] > stated, 1.0, -1.0)
    least = least_ratios(rest, radius, Questions(own.trial, scaled_rows(own.top, side), own.base))[0]
    value[alone] = np.where(np.isnan(least), value[alone], side * np.fmax(least, side * stated))
    return value
