"""Grows a spec's trees and lattices into a constraint graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ppa_arrays.grouping import Ints, number, number_rows, offsets
from ppa_arrays.partitions import Partitions, stacked
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.constraint_graph import ConstraintGraph, Level, View
from ppa_lang.graph.size import too_large
from ppa_lang.graph.space import NO_CONDITION, Division, Space, followed_by, stacked_wordings
from ppa_lang.graph.tables import including
from ppa_lang.language.diagnostics import Span
from ppa_lang.language.spec import Condition, Spec, Structure


class _Growth:
    """One tree or lattice, grown from a root. Its subgroups have their own numbers until all are merged."""

    def __init__(self, space: Space, structure: Structure, within: Ints, room: int) -> None:
        self.space, self.structure, self.room = space, structure, room
        self.rows = space.narrow(space.everyone(), within)[0]
        self.wordings = space.wordings([()])
        self.levels: list[Ints] = [np.zeros(1, np.int64)]
        self.above = self.levels.copy()
        self.steps: list[tuple[Partitions, Ints]] = []
        splits = np.array([space.split_number[name] for name in structure.splits], np.int64)
        self._position = np.full(len(space.splits), -1)
        self._position[splits] = np.arange(len(splits))
        if structure.kind == "tree":
            self._grow_tree(splits)
        else:
            self._grow_lattice(splits)

    def in_order(self, wordings: Ints) -> Ints:
        """Each wording's conditions in this structure's order, after those of splits that it does not have."""
        position = np.append(self._position[self.space.split_of], len(self._position))[wordings]
        return np.take_along_axis(wordings, np.argsort(position, axis=1, kind="stable"), axis=1)

    def _grow_tree(self, splits: Ints) -> None:
        for split in splits:
            level = self.levels[-1]
            division = self.space.divide(self.rows, level, np.full(len(level), split))
            born = np.arange(len(division.rows))
            children = self._add(level[division.divided], division, len(self.rows) + born, born)
            # A subgroup that the split does not divide stays, so that every level covers the root.
            whole = np.delete(np.arange(len(level)), division.divided)
            self.levels.append(np.concatenate([children, level[whole]]))
            self.above.append(np.concatenate([np.repeat(division.divided, division.arity), whole]))

    def _grow_lattice(self, splits: Ints) -> None:
        while len(self.levels) <= self.structure.depth and len(level := self.levels[-1]):
            if len(level) * len(splits) > limits.SUBGROUPS_BY_ATTRIBUTES:
                raise LimitError(f"more than {limits.SUBGROUPS_BY_ATTRIBUTES:,} subgroups × splits")
            parents = np.repeat(level, len(splits))
            division = self.space.divide(self.rows, parents, np.tile(splits, len(level)))
            known = len(self.rows)
            numbers, first = number_rows(np.concatenate([self.rows, division.rows]))
            self._add(parents[division.divided], division, numbers[known:], first[known:] - known)
            self.levels.append(np.arange(known, len(self.rows)))
        self.levels = [level for level in self.levels if len(level)]
        self.wordings = self.in_order(self.wordings)

    def _add(self, parents: Ints, division: Division, children: Ints, new: Ints) -> Ints:
        if len(self.rows) + len(new) > self.room:
            raise LimitError(f"more subgroups than fit the limit of {_room(self.space):,}")
        step = Partitions(parents, division.arity, children, np.zeros(0, np.int64))
        wordings = followed_by(self.wordings[step.spread(parents)[new]], division.conditions[new, None])
        if wordings.shape[1] > limits.NESTING:
            raise LimitError(f"subgroups of more than {limits.NESTING} conditions")
        self.steps.append((step, division.conditions))
        self.rows = np.concatenate([self.rows, division.rows[new]])
        self.wordings = stacked_wordings(self.wordings, wordings)
        return children


def _room(space: Space) -> int:
    return min(limits.SUBGROUPS, limits.SUBGROUPS_BY_ATTRIBUTES // max(space.axes, 1))


@dataclass(frozen=True)
class Declarations:
    """A spec as a key. Its own dicts will not do: they can be changed, and they compare without their order."""

    parts: tuple[object, ...]
    spec: Spec = field(compare=False)

    @staticmethod
    def of(spec: Spec) -> Declarations:
        named = (tuple(each.items()) for each in (spec.attributes, spec.splits, spec.targets, spec.unasked))
        return Declarations((*named, spec.structures, spec.requirements, spec.laws), spec)


def compile_graph(spec: Spec) -> ConstraintGraph:
    graph = _compile(Declarations.of(spec))
    # Reading a dump adds states to the space, which must not reach the next caller.
    return replace(graph, spec=spec, space=graph.space.copy())


@lru_cache(maxsize=4)
def _compile(declarations: Declarations) -> ConstraintGraph:
    spec = declarations.spec
    space = Space(spec)
    structures = _with_a_tree(spec.structures)
    roots = list(dict.fromkeys([(), *(target.within for target in spec.targets.values())]))
    growths = _grown(spec, space, roots, structures)

    rows = np.concatenate([growth.rows for growth in growths])
    numbers, first = number_rows(rows)
    subgroups = np.split(numbers, offsets(np.array([len(growth.rows) for growth in growths]))[1:-1])
    grown = stacked(
        [
            replace(step, parent=renumbered[step.parent], child=renumbered[step.child])
            for growth, renumbered in zip(growths, subgroups)
            for step, _ in growth.steps
        ],
        space.ranks(rows[first]),
    )
    conditions = np.concatenate([np.zeros(0, np.int64), *(added for growth in growths for _, added in growth.steps)])
    splits = space.split_of[conditions[grown.start[:-1]]]
    identity, distinct = number(grown.parent, splits)
    identities, _, edges = grown.select(distinct)

    counts = np.array([sum(len(step) for step, _ in growth.steps) for growth in growths])
    by_root = np.split(identity, offsets(counts)[len(structures) : -1 : len(structures)])
    views: dict[tuple[Condition, ...], View] = {}
    for index, within in enumerate(roots):
        own = slice(index * len(structures), (index + 1) * len(structures))
        views[within] = _view(space.wordings([within]), growths[own], subgroups[own], by_root[index])
    graph = ConstraintGraph(spec, space, rows[first], identities, splits[distinct], conditions[edges], views)
    return _with_quantities(graph) if spec.requirements else graph


def _grown(
    spec: Spec, space: Space, roots: Sequence[tuple[Condition, ...]], structures: Sequence[Structure]
) -> list[_Growth]:
    """Each structure from each root. The declared ones share the limit on subgroups; an added tree has its own."""
    growths: list[_Growth] = []
    room = _room(space)
    for within in roots:
        for structure in structures:
            declared = structure in spec.structures
            if not declared:
                splits = tuple(name for name in structure.splits if name not in dict(within))
                structure = replace(structure, splits=splits)
            try:
                growths.append(_Growth(space, structure, space.wordings([within]), room if declared else _room(space)))
            except LimitError as error:
                raise too_large(spec, structure, str(error)) from None
            if declared:
                room -= len(growths[-1].rows)
    return growths


def _with_quantities(graph: ConstraintGraph) -> ConstraintGraph:
    quantities = list(dict.fromkeys(quantity for rule in graph.spec.requirements for quantity, _ in rule.terms))
    wordings = graph.space.wordings([conditions for each in quantities for conditions in (each.given, each.part)])
    graph, subgroups = including(graph, graph.space.narrow(graph.space.everyone(len(wordings)), wordings)[0])
    return replace(
        graph,
        quantities={each: (base, part) for each, (base, part) in zip(quantities, subgroups.reshape(-1, 2).tolist())},
    )


def _with_a_tree(structures: tuple[Structure, ...]) -> tuple[Structure, ...]:
    """Levels need a tree. A spec without one gets the path through its first full lattice, which adds no identity."""
    if any(structure.kind == "tree" for structure in structures):
        return structures
    full = [replace(lattice, kind="tree") for lattice in structures if lattice.depth == len(lattice.splits)]
    return (*structures, *full[:1]) or (Structure("all", "tree", (), 0, Span(0, 0)),)


def _view(within: Ints, growths: Sequence[_Growth], subgroups: Sequence[Ints], identities: Ints) -> View:
    members = np.concatenate(subgroups)
    first = number(members)[1]
    canonical = [stacked_wordings(*(growth.wordings for growth in growths))[first]]
    if within.size:
        spelled_out = [g.in_order(followed_by(np.repeat(within, len(g.rows), axis=0), g.wordings)) for g in growths]
        canonical.append(stacked_wordings(*spelled_out)[first])
    levels = [
        Level(growth.structure.name, depth, numbers[level], growth.wordings[level], growth.above[depth])
        for growth, numbers in zip(growths, subgroups)
        if growth.structure.kind == "tree"
        for depth, level in enumerate(growth.levels)
    ]
    by_depth = [
        np.concatenate([numbers[g.levels[depth]] for g, numbers in zip(growths, subgroups) if depth < len(g.levels)])
        for depth in range(max(len(growth.levels) for growth in growths))
    ]
    return View(
        within[0][within[0] != NO_CONDITION],
        int(subgroups[0][0]),
        identities[number(identities)[1]],
        members[first],
        tuple(canonical),
        tuple(levels),
        tuple(by_depth),
    )
