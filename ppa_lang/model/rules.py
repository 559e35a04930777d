"""The spec's `require` rules, as claims about several figures at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.spec import Quantity, Requirement
from ppa_lang.model.families import Family, key_of, share_rules


@dataclass(frozen=True)
class Rule:
    """Σ coefficient × (the total of `figure` over `part`) ÷ (the mass of `base`) + constant ≥ 0, or = 0 if `equal`."""

    requirement: Requirement
    part: Ints
    base: Ints
    figure: Floats
    """Over [term, vertex]."""
    coefficient: Floats

    @property
    def constant(self) -> float:
        return self.requirement.constant

    @property
    def equal(self) -> bool:
        return self.requirement.equal

    @property
    def is_about_shares(self) -> bool:
        return all(quantity.target == "share" for quantity, _ in self.requirement.terms)

    @property
    def compares(self) -> bool:
        """Whether it compares different subgroups. If not, multiplying by the one divisor makes it linear in masses."""
        return bool((self.base != self.base[0]).any())


def rules_of(graph: ConstraintGraph, family: Family) -> list[Rule]:
    """The family's own rules and those about shares, in the spec's order."""
    wanted = {id(each) for each in (*family.rules, *share_rules(graph.spec))}
    return [_rule(graph, family, each) for each in graph.spec.requirements if id(each) in wanted]


def _rule(graph: ConstraintGraph, family: Family, requirement: Requirement) -> Rule:
    def figure(quantity: Quantity) -> Floats:
        if quantity.target == "share":
            return np.asarray(family.masses[0])
        key, entry = key_of(graph.spec, quantity.target, quantity.outcome)
        return np.asarray(family.figures(key)[entry])

    quantities, coefficients = zip(*requirement.terms)
    base, part = np.array([graph.quantities[each] for each in quantities]).T
    return Rule(requirement, part, base, np.array([*map(figure, quantities)]), np.array(coefficients))
