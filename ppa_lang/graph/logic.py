"""The sets of targets that events relate, each with the worlds that its laws allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ppa_arrays.grouping import Mask, number_rows
from ppa_lang import limits
from ppa_lang.graph.cheapest_worlds import CheapestWorlds
from ppa_lang.graph.circuit import Circuit, Gate, Wiring
from ppa_lang.graph.compiler import Declarations
from ppa_lang.language.events import YES, Atom, Event, Variable, all_of, negated
from ppa_lang.language.spec import Law, Spec, Target
from ppa_lang.language.value_sets import position


@dataclass(frozen=True)
class Logic:
    """Defined targets and laws that share variables, directly or through each other."""

    spec: Spec
    defined: tuple[Target, ...]
    laws: tuple[Law, ...]

    @cached_property
    def variables(self) -> Circuit:
        """With every event of the definitions and the laws, for the variables that they come down to."""
        return self.circuit([event for target in self.defined for event in events_of(target)])

    def circuit(self, events: list[Event], with_laws: bool = True) -> Circuit:
        return Circuit(self.spec, events, [law.event for law in self.laws if with_laws])

    def rules_out(self, impossible: list[Event], event: Event) -> bool:
        """Whether the event cannot happen if those cannot, although something can."""
        found = can_hold(Circuit(self.spec, [event], [*(law.event for law in self.laws), *map(negated, impossible)]))
        return found is not None and not found[0][0]

    def speaks_of(self, target: Target) -> bool:
        names = {(each.kind, each.name) for each in self.figures}
        return ("target", target.name) in names or ("attribute", target.attribute) in names

    def laws_around(self, events: list[Event]) -> list[Law]:
        """Those that share a variable with these events, directly or through each other."""
        variables, found = set(Circuit(self.spec, events, []).pieces), list[Law]()
        of_laws = [(law, set(Circuit(self.spec, [], [law.event]).pieces)) for law in self.laws]
        while near := [(law, own) for law, own in of_laws if own & variables and law not in found]:
            found += [law for law, _ in near]
            variables = variables.union(*(own for _, own in near))
        return found

    @cached_property
    def figures(self) -> dict[Variable, list[Event]]:
        """What is measured: each target's events, and each piece of a split or an attribute."""
        found = {Variable("target", target.name): events_of(target) for target in self.defined}
        for variable, pieces in self.variables.pieces.items():
            if variable.kind == "target":
                target = self.spec.targets[variable.name]
                pieces = [YES] if target.kind == "probability" else [*map(position, range(len(target.outcomes)))]
            found[variable] = [Atom(variable, piece) for piece in pieces]
        return found

    @cached_property
    def measured(self) -> Circuit:
        return self.circuit([event for events in self.figures.values() for event in events])

    @cached_property
    def table(self) -> Mask | None:
        """Over [measured event, kind of world], if the worlds are few enough to list."""
        return truth_table(self.measured)


def truth_table(circuit: Circuit) -> Mask | None:
    """Over [event, kind of world], for the kinds that the events tell apart. None if there are too many."""
    if (worlds := circuit.listed(_most_to_try(circuit))) is None:
        return None
    holds = circuit.truth(worlds)[0]
    kinds = number_rows(np.packbits(holds, axis=0).T)[1]
    return holds[:, kinds] if len(kinds) <= limits.LISTED_WORLDS else None


def _most_to_try(circuit: Circuit) -> int:
    return min(16 * limits.LISTED_WORLDS, limits.FIGURES // 16 // max(len(circuit.nodes), 1))


def can_hold(circuit: Circuit) -> tuple[Mask, Mask] | None:
    """For each event, whether it is true in some world, and whether false in some. None if no world obeys the laws."""
    if (worlds := circuit.listed(_most_to_try(circuit))) is not None:
        holds = circuit.truth(worlds)[0]
        return (np.asarray(holds.any(axis=1)), np.asarray(~holds.all(axis=1))) if len(worlds) else None
    search, random = CheapestWorlds(circuit), np.random.default_rng(0)
    worlds = search.descended(
        np.zeros(len(circuit.events)), random.integers(circuit.sizes, size=(64, len(circuit.sizes)))
    )
    holds = circuit.truth(worlds)[0]
    seen = np.array([holds.any(axis=1), ~holds.all(axis=1)])
    while not len(worlds) or not seen.all():
        # An event that has been seen neither way is first sought as true.
        price = np.where(~seen[0], -1.0, 1.0 * ~seen[1])
        if (world := search.cheapest(price)) is None:
            return None
        worlds, holds = world[None], circuit.truth(world[None])[0][:, 0]
        if not (np.array([holds, ~holds]) & ~seen).any():
            break
        seen |= np.array([holds, ~holds])
    return seen[0], seen[1]


def events_of(target: Target) -> list[Event]:
    """Its event; or with a condition, both together and then the condition."""
    assert target.definition is not None
    if target.condition is None:
        return [target.definition]
    return [all_of([target.definition, target.condition]), target.condition]


def logics(spec: Spec) -> tuple[Logic, ...]:
    return _logics(Declarations.of(spec)) if spec.has_logic else ()


@lru_cache(maxsize=4)
def _logics(declarations: Declarations) -> tuple[Logic, ...]:
    spec = declarations.spec
    defined = [each for each in (*spec.targets.values(), *spec.unasked.values()) if each.definition]
    wiring = Wiring(spec)
    roots = [wiring.node(event) for event in (*(events_of(each)[0] for each in defined), *(e.event for e in spec.laws))]
    one, other = np.array([*_joined_nodes(wiring)]).T
    graph = sparse.coo_array((np.ones(len(one)), (one, other)), (len(wiring.nodes),) * 2)
    parts = connected_components(graph, directed=False)[1][roots].tolist()
    targets, laws = ({part: list[Any]() for part in parts} for _ in range(2))
    for part, each in zip(parts, (*defined, *spec.laws)):
        (targets if isinstance(each, Target) else laws)[part].append(each)
    return tuple(Logic(spec, tuple(targets[part]), tuple(laws[part])) for part in targets)


def _joined_nodes(wiring: Wiring) -> Iterator[tuple[int, int]]:
    """Each gate with its inputs, and each atom with the first of its variable."""
    first: dict[Variable, int] = {}
    for index, node in enumerate(wiring.nodes):
        others = node.inputs if isinstance(node, Gate) else [first.setdefault(node.variable, index)]
        yield from ((index, other) for other in others)
