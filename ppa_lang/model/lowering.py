"""Lowers a model to fractions over masses. Every command that judges a set works on the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, offsets, ratio
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.allowances import Allowance
from ppa_lang.model.claims import NEAR_ONE, ONE_PERSON, Claims, Source
from ppa_lang.model.fractions import (
    Fractions,
    Trials,
    fractions,
    joined,
)
from ppa_lang.model.rules import Rule
from ppa_lang.model.totals import PERSON, TOTAL
from ppa_lang.model.variables import Variables, one_person
from ppa_solvers.highs import Sparse

_TYPICAL_TOLERANCE = 0.02
"""Where an interval's slope is measured. Below it, the cap on the odds does not change."""
_CLEAR_OF_NOISE = 1e3
"""A claim must hold strictly only if that tolerance widens its interval by more than this many times its noise."""


@dataclass(frozen=True)
class Lowering(Variables):
    """An *item* is what one can drop: an estimate, a share, a count or a rule. The rules' come last."""

    @cached_property
    def trials(self) -> Trials:
        """One for each case. They lack the sds, and the rules that compare subgroups, which are not linear."""
        nothing = np.zeros(0, np.int64)
        parts = [self.has_members(nothing, nothing, nothing)]
        for index, claims in enumerate(self.model.claims):
            if claims.source is not Source.SD:
                parts += self._of_claims(index, claims)
        for index, rule in enumerate(self.model.rules):
            parts += self._of_rule(self.first_item[-1] + index, rule)
        size = self.sizes()
        return Trials(self.cone(), joined(parts), size, self.typical(size), self.model.effort)

    @cached_property
    def first_item(self) -> Ints:
        return offsets(np.array([len(each.question) for each in self.model.claims], np.int64))

    def claims_of(self, items: Ints) -> tuple[Ints, Ints]:
        """Each item's place in the model's `claims`, and its claim there. A rule comes after the last of them."""
        index = np.searchsorted(self.first_item, items, side="right") - 1
        return index, items - self.first_item[index]

    def subgroups_of(self, items: Ints) -> Ints:
        """What each item speaks of; for a rule, its first figure's subgroup."""
        model = self.model
        return np.concatenate([*(each.part for each in model.claims), *(rule.part[:1] for rule in model.rules)])[items]

    def has_members(self, cases: Ints, subgroups: Ints, item: Ints | int, rows: Sparse = None) -> Fractions:
        """For a claim that need not hold strictly, and so would hold of nobody. `rows` stand for the masses."""
        rows, mass = self.masses(subgroups) if rows is None else rows, self.likely_mass(subgroups, cases)
        return fractions(cases, rows, rows, Allowance.between(0, np.inf), item=item, slope=1.0, mass=mass)

    def scalar_fractions(self, index: int, claims: Claims, top: Sparse, base: Sparse) -> Iterator[Fractions]:
        """`top` has a row for each claim, and so has `base`."""
        claim, case = np.nonzero(claims.made)
        allowance, noise = _at(claims, claim, 0 * claim, case)
        least, most = allowance.interval(0.0)
        wider = allowance.interval(_TYPICAL_TOLERANCE)
        growth = np.maximum(least - wider[0], wider[1] - most)
        strict = (growth > _CLEAR_OF_NOISE * noise) & ~claims.in_empty[claim, case]
        counts = claims.source is Source.COUNT
        item = self.first_item[index] + claim
        yield fractions(
            case,
            top[claim],
            base[claim],
            allowance,
            item=item,
            entry=0,
            stated=claims.stated[claim, 0, case],
            noise=noise,
            slope=strict * growth / _TYPICAL_TOLERANCE,
            mass=one_person(claims)[case] if counts else self.likely_mass(claims.base[claim], case),
        )
        lax = ~strict & ~claims.in_empty[claim, case] & (claims.base[claim] > EVERYONE)
        yield self.has_members(case[lax], claims.base[claim[lax]], item[lax])

    def _of_claims(self, index: int, claims: Claims) -> Iterator[Fractions]:
        top = self.totals(claims.part, claims.figure)
        if claims.distribution:
            yield from self._of_distributions(index, claims, top)
        else:
            yield from self.scalar_fractions(index, claims, top, self._bases(claims))
        if claims.closes is not None and claims.open_ends is not None:
            claim, entry, case = np.nonzero(claims.closes)
            rays = self.totals(claims.part, claims.open_ends)[claim * len(claims.open_ends) + entry]
            everyone, item = self.variable(TOTAL, len(case)), self.first_item[index] + claim
            yield fractions(case, rays, everyone, Allowance.between(-np.inf, 0), item=item)

    def _bases(self, claims: Claims) -> Sparse:
        if claims.condition is not None:
            return self.totals(claims.base, claims.condition)
        if (claims.base == ONE_PERSON).all():
            return self.variable(PERSON, len(claims.base))
        # The total's own variable keeps a share of everyone sparse. A share near 1 would cancel against it.
        is_share_of_everyone = (claims.base == EVERYONE) & (claims.part != EVERYONE)
        is_near_one = (claims.stated > NEAR_ONE).any(axis=(1, 2))
        of_total = is_share_of_everyone & ~is_near_one
        own = np.flatnonzero(~of_total)
        rows = sparse.vstack([self.masses(claims.base[own]), self.variable(TOTAL, 1)], "csr")
        return rows[np.where(of_total, len(own), np.cumsum(~of_total) - 1)]

    def _of_distributions(self, index: int, claims: Claims, top: Sparse) -> Iterator[Fractions]:
        """Mass flows along routes between outcomes until the entries are as stated. The tolls are the distance."""
        assert claims.distribution
        routes, tolls = claims.distribution.routes
        base, entries = self.own_masses(index), len(claims.figure)
        claim, entry, case = np.nonzero(~np.isnan(claims.stated))
        moved = (top + self.of_flows(index, routes))[claim * entries + entry]
        allowance, stated = _at(claims, claim, entry, case)[0], claims.stated[claim, entry, case]
        yield fractions(
            case, moved, base[claim], allowance, item=self.first_item[index] + claim, entry=entry, stated=stated
        )
        claim, case = np.nonzero(claims.made)
        yield fractions(
            case,
            self.of_flows(index, tolls[None])[claim],
            base[claim],
            Allowance.between(-np.inf, 0, unit=1),
            item=self.first_item[index] + claim,
            slope=1.0 * ~claims.in_empty[claim, case],
            mass=self.likely_mass(claims.base[claim], case),
        )

    def _of_rule(self, item: int, rule: Rule) -> Iterator[Fractions]:
        case = np.flatnonzero(self.model.in_force(rule))
        terms = np.tile(np.flatnonzero(np.append(True, rule.differs[1:])), len(case))
        each_case = np.repeat(case, len(terms) // max(len(case), 1))
        yield self.has_members(each_case, rule.base[terms], item, self.divisors(rule)[terms])
        if not rule.compares:
            yield self._linear_rule(item, rule, case, np.ones((len(case), len(rule.base))))

    def rule_rows(self, rule: Rule, relative_mass: Floats) -> Sparse:
        """The rule's sum times its first divisor. `relative_mass` is each divisor over that one, by [row, term]."""
        factors = np.column_stack([rule.coefficient / relative_mass, np.full(len(relative_mass), rule.constant)])
        return sparse.csr_array(factors) @ sparse.vstack([self.terms(rule), self.divisors(rule)[:1]], "csr")

    def _linear_rule(self, item: int, rule: Rule, trial: Ints, relative_mass: Floats) -> Fractions:
        top, base = self.rule_rows(rule, relative_mass), self.divisors(rule)[0 * trial]
        return fractions(trial, top, base, Allowance.between(0, 0 if rule.equal else np.inf), item=item)

    def comparisons(self, cases: Ints, mass: Floats, x: Floats | None) -> Iterator[Fractions]:
        """The rules that compare subgroups, with those subgroups held in the proportions of `mass[node, trial]`.

        Conditions are held at the part of their subgroups that they have in each trial's x. Without it they are open.
        """
        for index, rule in enumerate(self.model.rules):
            if rule.compares:
                rows, held = self.divisors(rule), mass[self.model.events.node[rule.base]]
                parts = np.nan if x is None else ratio(rows @ x.T, self.masses(rule.base) @ x.T, 0)
                divisors = np.maximum(np.where(rule.is_conditional[:, None], held * parts, held).T, 1e-12)
                trial = np.flatnonzero(self.model.in_force(rule)[cases] & ~np.isnan(divisors).any(axis=1))
                item, relative = self.first_item[-1] + index, (divisors / divisors[:, :1])[trial]
                yield self._linear_rule(item, rule, trial, relative)
                for term in np.flatnonzero(rule.differs):
                    allowance = Allowance.between(relative[:, term], relative[:, term])
                    yield fractions(trial, rows[term + 0 * trial], rows[0 * trial], allowance, item=item)


def _at(claims: Claims, claim: Ints, entry: Ints, case: Ints) -> tuple[Allowance, Floats]:
    """The allowances of some entries, and their noise."""
    arrays = *vars(claims.allowance).values(), claims.noise
    *ends, noise = (np.broadcast_to(each, claims.stated.shape)[claim, entry, case] for each in arrays)
    return Allowance(*ends), noise
