"""What the sizes of some subgroups, be they shares or counts, say of the others. Arrays are over [subgroup, run]."""

import numpy as np

from ppa_arrays.grouping import Floats, Ints, number, number_rows
from ppa_arrays.partitions import Layer, Partitions, combine_at
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.lookup import ABSENT, Lookup
from ppa_lang.model.shares.masses import Basis, Masses, Ratios
from ppa_lang.model.shares.statements import Statements


class Sizes:
    """A subgroup with no figure of its own has the sum of its first complete split, which is its `source`.

    With no such split its size is not `exact`: it lies between the sum of its fullest split and `most`.
    `error` is how far each size may be off.
    """

    def __init__(self, identities: Partitions, own: Floats, error: Floats | float = 0) -> None:
        self.identities, self.has_own = identities, ~np.isnan(own)
        self.size: Floats = own
        self.error: Floats = np.broadcast_to(error, own.shape)
        self.exact, self.source = self.has_own, np.broadcast_to(np.int32(ABSENT), own.shape)
        if not self.has_own.all():
            self.size, self.error = np.nan_to_num(own), np.where(self.has_own, self.error, 0.0)
            self.exact, self.source = self.exact.copy(), self.source.copy()
            for layer in reversed(identities.layers):
                self._add_up(layer)
        self.most = self.size if self.exact.all() else self._room()

    def excess(self) -> Floats:
        """Over [identity, run], by how much the children miss their parent, beyond what the errors explain."""
        sums = self.identities
        excess = sums.sum(self.size[sums.child]) - np.where(self.exact, self.size, np.nan)[sums.parent]
        if self.exact.all():
            np.abs(excess, out=excess)
        else:
            excess = np.maximum(excess, self.size[sums.parent] - sums.sum(self.most[sums.child]))
        if self.error.any():
            excess -= self.error[sums.parent] + sums.sum(self.error[sums.child])
        return np.asarray(np.maximum(excess, 0, out=excess))

    def figures(self, subgroups: Ints, runs: Ints) -> tuple[Ints, Ints]:
        """The own figures that these sizes were added up from: whose each is, and its subgroup."""
        item: Ints = np.arange(len(subgroups))
        while (added := (source := self.source[subgroups, runs[item]]) != ABSENT).any():
            owner, edges = self.identities.edges_of(source[added])
            item = np.append(item[~added], item[added][owner])
            subgroups = np.append(subgroups[~added], self.identities.child[edges])
        there = self.has_own[subgroups, runs[item]]
        return item[there], subgroups[there]

    def _add_up(self, layer: Layer) -> None:
        sums, ids, _ = layer
        total, error = sums.sum(self.size[sums.child]), sums.sum(self.error[sums.child])
        complete = sums.all(self.exact[sums.child])
        parent, first = number(sums.parent)
        merit, best = np.where(complete, np.inf, total), np.zeros((len(first), total.shape[1]))
        combine_at(np.maximum, best, parent, merit)
        # Backwards, so that the first of equals is written last.
        item, run = (axis[::-1] for axis in np.nonzero((merit == best[parent]) & ~self.has_own[sums.parent]))
        at = sums.parent[item], run
        self.size[at], self.error[at] = total[item, run], error[item, run]
        self.exact[at], self.source[at] = complete[item, run], ids[item]

    def _room(self) -> Floats:
        """Where a size is not exact, the most that its parents leave it beside its siblings."""
        most: Floats = np.where(self.exact, self.size + self.error, np.inf)
        for sums, _, _ in self.identities.layers:
            least: Floats = np.maximum(self.size[sums.child] - self.error[sums.child], 0)
            room: Floats = sums.spread(most[sums.parent] - sums.sum(least)) + least
            room = np.where(self.exact[sums.child], np.inf, room)
            combine_at(np.minimum, most, sums.child, room)
        most = np.maximum(most, self.size)
        return np.where(self.exact, self.size, most)


def own_masses(ratios: Ratios, masses: Masses) -> Floats:
    """Those that a stated share speaks of. A sum is none, nor a remainder unless it is a share's base."""
    derived = masses.basis > Basis.PRODUCT
    if not derived.any():
        return masses.mass
    is_base = np.zeros(derived.shape, np.bool_)
    combine_at(np.logical_or, is_base, ratios.base, ~np.isnan(ratios.value))
    return np.where(derived & ~(is_base & (masses.basis == Basis.REMAINDER)), np.nan, masses.mass)


def stated_counts(statements: Statements, questions: Ints) -> Lookup:
    """The counts behind these shares, by wording. Known shares replace some, but never the total of others."""
    shares, runs = statements.shares, statements.value.shape[1]
    wording, first = number_rows(shares.questions.outcome[questions])
    replaced = statements.replaced[questions] & (shares.base != shares.part)[questions, None]
    counts = mean_by(wording, np.where(replaced, np.nan, shares.counts[questions]), len(first))

    def sources() -> tuple[Ints, Ints]:
        used = np.isin(shares.slot // runs, questions) & ~np.isnan(shares.answers.value)
        question, run = np.divmod(shares.slot[used], runs)
        origin = statements.estimates.dump.rows.origin[shares.answers.rows[used]]
        return wording[np.searchsorted(questions, question)] * runs + run, origin

    subgroups, wordings = shares.part[questions[first]], shares.questions.outcome[questions[first]]
    return Lookup(subgroups, statements.graph.identities.nodes, counts[:, None], wordings, sources)
