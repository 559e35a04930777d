"""The variables of a model's programs: which there are, their rows and sizes, and the way back to a population."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, offsets, ratio
from ppa_lang import limits
from ppa_lang.errors import too_much_work
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.fractions import (
    ENTRIES_AT_ONCE,
    Cone,
    Fractions,
)
from ppa_lang.model.model import Model
from ppa_lang.model.rules import Rule
from ppa_lang.model.totals import FIRST_CELL, PERSON, TOTAL, CellSums, Totals
from ppa_lang.model.witness import Witness
from ppa_solvers.highs import Sparse

_FEW_OUTCOMES = 8


@dataclass(frozen=True)
class Variables:
    """In order: the total, one member's mass, the cells' and subgroups' states, distributions' masses, and flows."""

    model: Model
    near: Witness | None = None
    """Populations for fits to start from."""

    def __post_init__(self) -> None:
        events, effort = self.model.events, self.model.effort
        if (terms := self._cells_under[self.subgroups].sum() * self.model.worlds.states) > limits.TERMS * effort:
            raise too_much_work(
                f"{len(self.subgroups):,} subgroups over {len(events.cells):,} cells", terms / limits.TERMS
            )

    @property
    def portions(self) -> int:
        """In how many parts to take the cases, so that their rows fit in memory."""
        entries = sum(int(each.made.sum()) * len(each.figure) for each in self.model.claims)
        return 1 + (entries * self.model.worlds.states + self.model.cases * self.width) // ENTRIES_AT_ONCE

    # Rows over the variables

    def on_nodes(self, nodes: Ints, figure: Floats) -> Sparse:
        """For each node and then each entry of a figure over [entry, vertex], its total."""
        place = self._place[nodes]
        if (place < 0).any():
            parts = self.cell_sums.cells_of(nodes)
        else:
            parts = sparse.csr_array(
                (np.ones(len(nodes)), place, np.arange(len(nodes) + 1)), (len(nodes), len(self._place))
            )
        return self._placed(sparse.kron(parts, sparse.csr_array(figure @ self.model.worlds.vertices), "csr"))

    def totals(self, subgroups: Ints, figure: Floats) -> Sparse:
        distinct, index = np.unique(self.model.events.node[subgroups], return_inverse=True)
        return self.on_nodes(distinct, figure)[(index[:, None] * len(figure) + np.arange(len(figure))).ravel()]

    def masses(self, subgroups: Ints) -> Sparse:
        return self.totals(subgroups, self.model.group.family.masses[:1])

    def variable(self, index: int, count: int) -> Sparse:
        return sparse.csr_array((np.ones(count), np.full(count, index), np.arange(count + 1)), (count, self.width))

    def terms(self, rule: Rule) -> Sparse:
        return sparse.vstack([self.totals(rule.part[[n]], rule.figure[[n]]) for n in range(len(rule.part))], "csr")

    def divisors(self, rule: Rule) -> Sparse:
        return self.terms(replace(rule, part=rule.base, figure=rule.divisor))

    @cached_property
    def cell_sums(self) -> CellSums:
        return CellSums(self.model.events)

    def likely_mass(self, subgroups: Ints, cases: Ints) -> Floats:
        """As the shares give it, else as if all cells were alike."""
        node = self.model.events.node[subgroups]
        stated = self.model.mass[node, cases]
        return np.where(stated > 0, stated, self._cells_under[node] / self._cells_under[EVERYONE])

    # Their places

    @cached_property
    def _first_flow(self) -> Ints:
        """Each distribution has a variable for each route. They come last."""
        counts = [
            len(each.question) * len(each.distribution.routes[1]) if each.distribution else 0
            for each in self.model.claims
        ]
        return int(self._first_mass[-1]) + offsets(np.array(counts, np.int64))

    @cached_property
    def _first_mass(self) -> Ints:
        """A distribution with many outcomes has a variable for its mass, or each entry's row would hold all of them."""
        counts = [len(each.question) * (len(each.figure) > _FEW_OUTCOMES) for each in self.model.claims]
        states = (len(self.model.events.cells) + len(self.subgroups)) * self.model.worlds.states
        return FIRST_CELL + states + offsets(np.array(counts, np.int64))

    def own_masses(self, index: int) -> Sparse:
        first, stop = self._first_mass[index : index + 2].tolist()
        if first == stop:
            return self.masses(self.model.claims[index].base)
        return self._placed(sparse.eye_array(stop - first), first)

    @property
    def flows(self) -> slice:
        return slice(int(self._first_flow[0]), self.width)

    @property
    def width(self) -> int:
        return int(self._first_flow[-1])

    @cached_property
    def sums_of_cells(self) -> Totals:
        return Totals(self.cell_sums.cells_of(self.subgroups), self.model.worlds.states)

    @cached_property
    def subgroups(self) -> Ints:
        """The nodes that have totals of their own."""
        events = self.model.events
        nodes = np.unique(events.node[events.node >= 0])
        return nodes[events.sums.ways[nodes] > 0]

    @cached_property
    def _place(self) -> Ints:
        """Each node's among the cells and then the subgroups, or -1."""
        place, nodes = np.full(self.model.events.sums.nodes, -1), np.append(self.model.events.cells, self.subgroups)
        place[nodes] = np.arange(len(nodes))
        return place

    def of_flows(self, index: int, per_claim: Floats) -> Sparse:
        each_claim = sparse.eye_array(len(self.model.claims[index].question))
        return self._placed(sparse.kron(each_claim, sparse.csr_array(per_claim)), int(self._first_flow[index]))

    def _placed(self, rows: Sparse, first: int = FIRST_CELL) -> Sparse:
        rows = sparse.csr_array(rows)
        rows.eliminate_zeros()
        return sparse.csr_array((rows.data, rows.indices + first, rows.indptr), (rows.shape[0], self.width))

    def cone(self) -> Cone:
        worlds, cells, masses = self.model.worlds, self.model.events.cells, self.model.group.family.masses
        equalities = [
            self.masses(np.array([EVERYONE])) - self.variable(TOTAL, 1),
            self._placed(sparse.kron(self.cell_sums.agreements, sparse.eye_array(worlds.states))),
        ]
        if len(ties := self.model.group.family.ties) and not worlds.has_combinations:
            equalities.append(self.on_nodes(cells, ties))
        for index, claims in enumerate(self.model.claims):
            if claims.distribution and (created := claims.distribution.routes[0].sum(axis=0, keepdims=True)).any():
                equalities.append(self.of_flows(index, created))
            if len(claims.figure) > _FEW_OUTCOMES:
                equalities.append(self.own_masses(index) - self.masses(claims.base))
        is_ray = self.model.group.family.is_ray @ worlds.vertices
        carriers = self._placed(
            sparse.kron(sparse.eye_array(len(cells)), np.outer(is_ray, masses[0] @ worlds.vertices))
        )
        unlisted = None
        if worlds.unlisted is not None:
            states, pool = worlds.unlisted
            unlisted = (FIRST_CELL + np.arange(len(cells))[:, None] * worlds.states + states).ravel(), pool
        return Cone(self.sums_of_cells, sparse.vstack(equalities, "csr"), carriers, unlisted=unlisted)

    def sizes(self) -> Floats:
        model, worlds = self.model, self.model.worlds
        idle = model.idle_cells[:, None] & model.group.family.is_ray[:, None]
        on_cells = worlds.of_states(model.vertex_size * ~idle) * worlds.possible[:, :, None]
        size = np.ones((model.cases, self.width))
        size[:, self.sums_of_cells.of_cells] = on_cells.reshape(-1, model.cases).T
        for claims in model.of_source(Source.COUNT):
            size[:, PERSON] = one_person(claims)
        return size

    def typical(self, size: Floats) -> Floats:
        """Each cell has its share, else the least that a subgroup around it has for each of its cells."""
        model, totals, cells = self.model, self.sums_of_cells, self.model.events.cells
        mass = model.mass[cells]
        if np.isnan(mass).any():
            each = model.events.sums.carry_down(np.fmin, model.mass / self._cells_under[:, None])[cells]
            mass = np.nan_to_num(np.where(np.isnan(mass), each, mass), nan=1)
        mass = np.maximum(mass, 1e-3 * ratio(mass.sum(axis=0), len(cells)) * model.empty[cells] + 1e-300)
        states = size[:, totals.of_cells].reshape(model.cases, len(cells), totals.states)
        members = states @ (model.group.family.masses[0] @ model.worlds.vertices)
        on_cells = states * ratio(mass.T, mass.sum(axis=0)[:, None] * members, 0)[:, :, None]
        typical = size.copy()
        typical[:, totals.of_cells], typical[:, totals.of_subgroups.stop :] = on_cells.reshape(model.cases, -1), 1e-4
        typical = self._completed(typical[:, totals.free(self.width)])
        return typical if self.near is None else np.asarray(1e-7 * typical + self.solution(self.near))

    @cached_property
    def _cells_under(self) -> Floats:
        sums = self.model.events.sums
        return sums.add_up((sums.ways == 0).astype(np.float64))

    # The way back

    def witness(self, cases: Ints, x: Floats) -> Witness:
        """The populations of solutions for these cases, which are over [trial, variable]."""
        model, x = self.model, ratio(x, x[:, TOTAL, None], 0)
        mass = x[:, self.sums_of_cells.of_cells].T.reshape(len(model.events.cells), model.worlds.states, len(x))
        mass = mass * model.worlds.of_states(1.0 * ~model.closed_rays[:, :, cases])
        unrounded = {}
        for index, claims in enumerate(model.claims):
            if claims.distribution:
                moved = (
                    self.totals(claims.part, claims.figure) + self.of_flows(index, claims.distribution.routes[0])
                ) @ x.T
                moved = moved.reshape(len(claims.part), len(claims.figure), len(x))
                unrounded[claims.member] = ratio(moved, moved.sum(axis=1, keepdims=True))
        return Witness(mass, x[:, PERSON], unrounded)

    def solution(self, witness: Witness) -> Floats:
        """The other way round, with no flows."""
        totals = self.sums_of_cells
        x = np.zeros((len(witness.person), len(totals.free(self.width))))
        x[:, TOTAL], x[:, PERSON], x[:, totals.of_cells] = 1, witness.person, witness.mass.reshape(-1, len(x)).T
        return self._completed(x)

    def _completed(self, free: Floats) -> Floats:
        x = self.sums_of_cells.completed(free)
        for claims, first, stop in zip(self.model.claims, self._first_mass, self._first_mass[1:]):
            if first < stop:
                x[:, first:stop] = (self.masses(claims.base) @ x.T).T
        return x

    def without_flows(self, some: Fractions) -> Fractions:
        """The entries of distributions as the population has them."""
        top = some.top.copy()
        top.data[(top.indices >= self._first_flow[0]) & (top.indices < self.width)] = 0
        return replace(some, top=top)

    def node_masses(self, x: Floats) -> Floats:
        """Over [node, trial]."""
        events, mass = self.model.events, np.zeros((self.model.events.sums.nodes, len(x)))
        mass[events.cells] = self.on_nodes(events.cells, self.model.group.family.masses[:1]) @ x.T
        return events.sums.add_up(mass)


def one_person(counts: Claims) -> Floats:
    """For each case, about the most that the mass of one member can be."""
    return np.asarray(1 / np.fmax.reduce(counts.stated[:, 0], axis=0, initial=1))
