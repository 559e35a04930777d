"""Events as a circuit over the variables that they come down to, and its value in many worlds at once.

A *world* is a row with one *piece* for each variable: a set of its values that no event tells apart.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, offsets
from ppa_lang.language.events import Atom, Event, Variable, atoms, positions
from ppa_lang.language.spec import Condition, Spec
from ppa_lang.language.value_sets import ValueSet, position
from ppa_solvers.highs import Sparse


class Gate(NamedTuple):
    """From `least` to `most` of these earlier nodes hold."""

    inputs: tuple[int, ...]
    least: int
    most: int


def meaning(spec: Spec, atom: Atom) -> Event | None:
    """What an atom stands for, if its variable is defined by others or tied to an attribute."""
    kind, name, _ = atom.variable
    if kind == "target":
        target = spec.targets[name]
        if target.attribute:
            sets = [target.event] if target.event else [target.outcomes[n].values for n in positions(atom.values)]
            return Atom(Variable("attribute", target.attribute), ValueSet.union(filter(None, sets)))
        return target.definition
    return None


def in_branches(spec: Spec, atom: Atom) -> list[Atom]:
    """A split's branches as sets of its attribute, if it has one; and then the branches that it lies within."""
    split = spec.splits[atom.variable.name]
    return [_on_its_axis(spec, each) for each in (atom, *(branch_atom(spec, each) for each in split.within))]


def branch_atom(spec: Spec, condition: Condition) -> Atom:
    names = [branch.name for branch in spec.splits[condition.split].branches]
    return Atom(Variable("split", condition.split), position(names.index(condition.branch)))


def _on_its_axis(spec: Spec, atom: Atom) -> Atom:
    split = spec.splits[atom.variable.name]
    if not split.attribute:
        return atom
    sets = (split.branches[index].values or ValueSet() for index in positions(atom.values))
    return Atom(Variable("attribute", split.attribute), ValueSet.union(sets))


class Wiring:
    """Numbers each distinct event once. A node is an atom of a variable that nothing defines, or a gate."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.nodes = spec, list[Atom | Gate]()
        self._numbers: dict[object, int] = {}
        self._defined: dict[str, int] = {}

    def node(self, event: Event) -> int:
        for name in self._definitions_behind(event):
            self._defined[name] = self._wired(self.spec.targets[name].definition or event)
        return self._wired(event)

    def _definitions_behind(self, event: Event) -> list[str]:
        """Those not wired yet, each after the ones that it names, so that a long chain needs no deep recursion."""

        def named(event: Event) -> set[str]:
            names = (atom.variable.name for atom in atoms(event) if atom.variable.kind == "target")
            return {name for name in names if self.spec.targets[name].definition and name not in self._defined}

        needs, waiting = dict[str, list[str]](), sorted(named(event))
        while waiting:
            if (name := waiting.pop()) not in needs:
                needs[name] = sorted(named(self.spec.targets[name].definition or event))
                waiting += needs[name]
        return list(TopologicalSorter(needs).static_order())

    def _wired(self, event: Event) -> int:
        if not isinstance(event, Atom):
            return self._numbered(Gate(tuple(map(self._wired, event.parts)), event.least, event.most))
        if event.variable.kind == "split":
            inputs = tuple(map(self._numbered, in_branches(self.spec, event)))
            return inputs[0] if len(inputs) == 1 else self._numbered(Gate(inputs, len(inputs), len(inputs)))
        if event.variable.kind == "target" and event.variable.name in self._defined:
            return self._defined[event.variable.name]
        own = meaning(self.spec, event)
        return self._numbered(own if isinstance(own, Atom) else event)

    def _numbered(self, node: Atom | Gate) -> int:
        if self._numbers.setdefault(node, len(self.nodes)) == len(self.nodes):
            self.nodes.append(node)
        return self._numbers[node]


class _Level(NamedTuple):
    nodes: Ints
    inputs: Sparse
    least: Ints
    most: Ints


class Circuit:
    """Some events, in worlds that obey some laws. Arrays over [event, world] follow the order of `events`."""

    def __init__(self, spec: Spec, events: Iterable[Event], laws: Iterable[Event]) -> None:
        wiring = Wiring(spec)
        self.events, self.laws = (np.array([*map(wiring.node, each)], np.int64) for each in (events, laws))
        self.nodes = wiring.nodes
        self.pieces: dict[Variable, list[ValueSet]] = {}
        for atom in (node for node in self.nodes if isinstance(node, Atom)):
            whole = self.pieces.get(atom.variable) or [_values_of(spec, atom.variable)]
            self.pieces[atom.variable] = [
                part for piece in whole for part in (piece & atom.values, piece - atom.values) if part
            ]
        self.sizes = np.array([len(each) for each in self.pieces.values()])
        self.first_piece = offsets(self.sizes)

    def truth(self, worlds: Ints) -> tuple[Mask, Ints]:
        """Over [event, world], whether it holds; and how many laws each world breaks."""
        holds = self._evaluated(worlds)[0]
        return holds[self.events] > 0, (holds[self.laws] == 0).sum(axis=0)

    def truth_with_blanks(self, worlds: Ints) -> Floats:
        """Over [event, world]: 1, 0, or NaN where that may depend on a variable whose piece is -1."""
        must, may = (each[self.events] for each in self._evaluated(worlds, has_blanks=True))
        return np.where(must == may, must, np.nan).astype(np.float64)

    def listed(self, most: int) -> Ints | None:
        """Every world that obeys the laws, or None if that takes more rows than this."""
        worlds: Ints = np.full((1, len(self.sizes)), -1, np.int16)
        for variable, size in enumerate(self.sizes.tolist()):
            if len(worlds) * size > 4 * most:
                return None
            worlds = np.repeat(worlds, size, axis=0)
            worlds[:, variable] = np.arange(len(worlds)) % size
            if len(self.laws):
                worlds = worlds[self._evaluated(worlds, has_blanks=True)[1][self.laws].all(axis=0)]
        return worlds if len(worlds) <= most else None

    def _evaluated(self, worlds: Ints, has_blanks: bool = False) -> tuple[Floats, Floats]:
        """Over [node, world], 1 where it must hold, and 1 where it may."""
        piece = np.repeat(worlds.T, self.sizes, axis=0)
        own = np.arange(self.first_piece[-1]) - np.repeat(self.first_piece[:-1], self.sizes)
        must = may = self.of_pieces @ (piece == own[:, None]).astype(np.float32)
        if has_blanks:
            may = np.maximum(must, self.of_pieces @ (piece < 0).astype(np.float32) > 0)
        for nodes, inputs, least, most in self._levels:
            fewest = greatest = inputs @ must
            if has_blanks:
                greatest = inputs @ may
                may[nodes] = (greatest >= least) & (fewest <= most)
            must[nodes] = (fewest >= least) & (greatest <= most)
        return must, may

    @cached_property
    def of_pieces(self) -> Sparse:
        """Over [node, piece], 1 where an atom takes the piece."""
        first = dict(zip(self.pieces, self.first_piece.tolist()))
        taken = [
            [first[node.variable] + n for n, piece in enumerate(self.pieces[node.variable]) if piece & node.values]
            if isinstance(node, Atom)
            else []
            for node in self.nodes
        ]
        return _ones(taken, int(self.first_piece[-1]))

    @cached_property
    def gates(self) -> _Level:
        nodes = [index for index, node in enumerate(self.nodes) if isinstance(node, Gate)]
        own = [node for node in self.nodes if isinstance(node, Gate)]
        ends = np.array([(each.least, each.most) for each in own], np.int32).reshape(-1, 2)
        return _Level(np.array(nodes, np.int64), _ones([each.inputs for each in own], len(self.nodes)), *ends.T)

    @cached_property
    def _levels(self) -> list[_Level]:
        """The gates, each level from those before it."""
        depth, gates = list[int](), self.gates
        for node in self.nodes:
            depth.append(1 + max(depth[each] for each in node.inputs) if isinstance(node, Gate) else 0)
        of_gates = np.array(depth)[gates.nodes]
        levels = (np.flatnonzero(of_gates == each) for each in np.unique(of_gates))
        return [_Level(gates.nodes[at], gates.inputs[at], gates.least[at, None], gates.most[at, None]) for at in levels]


def _values_of(spec: Spec, variable: Variable) -> ValueSet:
    if variable.kind == "attribute":
        return spec.attributes[variable.name].domain.values
    if variable.kind == "split":
        count = len(spec.splits[variable.name].branches)
    else:
        count = 2 if (target := spec.targets[variable.name]).kind == "probability" else len(target.outcomes)
    return ValueSet(((Decimal(0), 0), (Decimal(count), 0)))


def _ones(rows: Sequence[Sequence[int]], width: int) -> Sparse:
    """A column that a row names twice counts twice."""
    columns = np.array([each for row in rows for each in row], np.int64)
    row = np.repeat(np.arange(len(rows)), [len(each) for each in rows]).astype(np.int64)
    return sparse.csr_array((np.ones(len(columns), np.float32), (row, columns)), (len(rows), width))
