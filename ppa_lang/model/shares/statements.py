"""A dump's shares, one statement for each base and part however it was worded."""

from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, find, number
from ppa_arrays.partitions import fill_at
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.lookup import ABSENT, Choice, Lookup, first_at
from ppa_lang.graph.branches import Branches, Phrasing
from ppa_lang.graph.constraint_graph import View
from ppa_lang.graph.space import stacked_wordings
from ppa_lang.model.shares.census import coherent, leeway
from ppa_lang.model.shares.masses import Masses, Ratios, empty_subgroups, work_out


class Statements:
    """`value` is over [question, run], without the dump's own shares that known ones replace."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates, self.graph, self.shares = estimates, estimates.graph, estimates.shares
        shares = self.shares
        self.pair, first = number(shares.base, shares.part)
        self.base, self.part = shares.base[first], shares.part[first]
        self.replaced = self._replaced()
        self.value: Floats = shares.value
        if shares.known.any():
            self.value = np.where(self.replaced, np.nan, self._reconciled())
        self._branches: dict[int, tuple[Branches, Phrasing]] = {}

    @cached_property
    def lookup(self) -> Lookup:
        def sources() -> tuple[Ints, Ints]:
            answers, slot = self.shares.answers, self.shares.slot
            used = ~np.isnan(answers.value) & ~self.replaced.ravel()[slot]
            return slot[used], self.estimates.dump.rows.origin[answers.rows[used]]

        return Lookup(self.pair, len(self.base), self.value[:, None], self.shares.wordings, sources)

    def branches(self, view: View) -> tuple[Branches, Phrasing]:
        """The view's identities, and how the shares' wordings fit them."""
        if id(view) not in self._branches:
            branches = Branches(self.graph, view)
            self._branches[id(view)] = branches, branches.phrasing(self.shares.wordings, self.shares.part)
        return self._branches[id(view)]

    def preferred(self, view: View, pairs: Ints) -> list[Ints]:
        """For each pair (or -1), the rows of `lookup` to try: its canonical wording, then the mean of all."""
        canonical = self.lookup.by_key(self.branches(view)[1].canonical[-1], len(self.base))
        return [np.append(rows, ABSENT)[pairs] for rows in (canonical, self.lookup.any_wording)]

    def wordings(self, subgroups: Ints) -> Ints:
        """A wording for each subgroup: the canonical one, else the dump's, else any."""
        view, shares = self.graph.views[()], self.shares
        place, question = view.place(subgroups), first_at(shares.part, self.graph.identities.nodes)[subgroups]
        unnamed = np.flatnonzero((place < 0) & (question < 0))
        place = np.where(place < 0, len(view.subgroups) + question, place)
        place[unnamed] = len(view.subgroups) + len(shares.part) + np.arange(len(unnamed))
        described = self.graph.space.describe(self.graph.rows[subgroups[unnamed]])
        return stacked_wordings(view.canonical[0], shares.wordings, described)[place]

    def find(self, bases: Ints, parts: Ints) -> Ints:
        nodes = self.graph.identities.nodes
        return find(self.base * nodes + self.part, bases * nodes + parts)

    def parts_of(self, base: int) -> Ints:
        """For each subgroup, the pair that gives its share of this base, or -1."""
        pairs, of_base = np.full(self.graph.identities.nodes, -1), np.flatnonzero(self.base == base)
        pairs[self.part[of_base]] = of_base
        return pairs

    @cached_property
    def order(self) -> Ints:
        """The pairs that say something, canonical wordings first: those lie on a subgroup's own path."""
        canonical = self.preferred(self.graph.views[()], np.arange(len(self.base)))[0] != ABSENT
        telling = self.base != self.part
        return np.concatenate([np.flatnonzero(telling & canonical), np.flatnonzero(telling & ~canonical)])

    @cached_property
    def choice(self) -> Choice:
        return Choice(self.lookup, self.preferred(self.graph.views[()], self.order))

    @cached_property
    def ratios(self) -> Ratios:
        return Ratios(self.base[self.order], self.part[self.order], self.choice.values()[:, 0])

    @cached_property
    def masses(self) -> Masses:
        return work_out(self.graph.identities, self.ratios)

    @cached_property
    def empty(self) -> Mask:
        """Over [subgroup, run]."""
        return empty_subgroups(self.graph.identities, self.masses.mass)

    @property
    def replaced_rows(self) -> int:
        return int((self.replaced.ravel()[self.shares.slot] & ~np.isnan(self.shares.answers.value)).sum())

    @cached_property
    def known_empty(self) -> Mask:
        """The subgroups that the known shares leave no members."""
        return empty_subgroups(self.graph.identities, self._census[1])

    @cached_property
    def known_masses(self) -> Floats:
        """Over [subgroup, run], as far as the known shares give them."""
        return self._of_known(self.value)[1]

    def _reconciled(self) -> Floats:
        """The shares, with the known ones made to add up in the runs where rounding is all that they differ by."""
        shares, known = self.shares, self.shares.known[:, None]
        fitted = coherent(self.graph, Ratios(self.base, self.part, self._census[0]))[self.pair]
        fitted = np.where(known & ~np.isnan(fitted + shares.value), fitted, shares.value)
        typed = shares.answers.value[(shares.known & ~shares.counted)[shares.answers.question]]
        return np.where((np.abs(fitted - shares.value) > leeway(typed)).any(axis=0), shares.value, fitted)

    @cached_property
    def _census(self) -> tuple[Floats, Floats]:
        return self._of_known(self.shares.value)

    def _of_known(self, shares: Floats) -> tuple[Floats, Floats]:
        """The known shares by pair, and the masses that follow from them alone."""
        value, known = np.full((len(self.base), self.shares.value.shape[1]), np.nan), self.shares.known
        fill_at(value, self.pair[known], shares[known])
        return value, work_out(self.graph.identities, Ratios(self.base, self.part, value)).mass

    def _replaced(self) -> Mask:
        shares, known = self.shares, self.shares.known
        if known.all() or not known.any():
            return np.zeros(shares.value.shape, np.bool_)
        value, mass = self._census
        settled = ~np.isnan(mass)
        replaced: Mask = ((settled[shares.base] & settled[shares.part]) | ~np.isnan(value[self.pair])) & ~known[:, None]
        return replaced
