"""The spec's `require` rules, as claims about several figures at once."""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.spec import Quantity, Requirement
from ppa_lang.model.families import Family, key_of, share_rules


@dataclass(frozen=True)
class Rule:
    """Σ coefficient × (the total of `figure` over `part`) ÷ (that of `divisor` over `base`) + constant ≥ 0, or = 0."""

    requirement: Requirement
    part: Ints
    base: Ints
    figure: Floats
    divisor: Floats
    """Both over [term, vertex]. A divisor counts everyone, unless the term has a condition."""
    is_conditional: Mask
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
        """Whether it compares subgroups or conditions. If not, multiplying by its divisor makes it linear in masses."""
        return bool(self.differs.any())

    @property
    def differs(self) -> Mask:
        """For each term, whether it has another divisor than the first."""
        return np.asarray((self.base != self.base[0]) | (self.divisor != self.divisor[0]).any(axis=1))


def rules_of(graph: ConstraintGraph, family: Family) -> list[Rule]:
    """The family's own rules and those about shares, in the spec's order."""
    wanted = {id(each) for each in (*family.rules, *share_rules(graph.spec))}
    return [_rule(graph, family, each) for each in graph.spec.requirements if id(each) in wanted]


def _rule(graph: ConstraintGraph, family: Family, requirement: Requirement) -> Rule:
    def term(quantity: Quantity) -> tuple[Floats, Floats, bool]:
        if quantity.target == "share":
            return family.masses[0], family.masses[0], False
        key, entry = key_of(graph.spec, quantity.target, quantity.outcome)
        return family.figures(key)[entry], family.divisor(key)[0], family.is_conditional(key)

    quantities, coefficients = zip(*requirement.terms)
    base, part = np.array([graph.quantities[each] for each in quantities]).T
    figure, divisor, is_conditional = map(np.array, zip(*map(term, quantities)))
    return Rule(requirement, part, base, figure, divisor, is_conditional, np.array(coefficients))
