"""A population as non-negative variables, one for each cell and vertex, and every figure as a sum of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, find, number
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.constraint_graph import EVERYONE, ConstraintGraph
from ppa_lang.graph.tables import Tables, joint_tables
from ppa_lang.language.spec import Quantity, Requirement
from ppa_lang.model.families import Family, Key, key_of
from ppa_lang.model.support import possible_vertices
from ppa_solvers.fractions import Cone
from ppa_solvers.linear import Sparse

MASS, RAYS = 0, 1
"""The first two figures. The targets' follow."""


def tables_for(graph: ConstraintGraph, subgroups: Sequence[Ints]) -> Tables:
    everything = np.concatenate([[EVERYONE], *subgroups, *map(list, graph.quantities.values())]).astype(np.int64)
    return joint_tables(graph.space, graph.rows[everything[number(everything)[1]]], limits.JUDGED_CELLS)


class Model:
    """Row `figure × nodes + node` of the cone is that figure's total over the node: its value times the node's mass."""

    def __init__(self, graph: ConstraintGraph, tables: Tables, family: Family) -> None:
        self.graph, self.family, sums = graph, family, tables.sums
        self.nodes, self.node = sums.nodes, find(tables.rows, graph.rows)
        self.cells = np.flatnonzero(sums.ways == 0)
        masses = [family.padded(index, axis.mass[None]) for index, axis in enumerate(family.axes)]
        vectors = [masses[0], 1 - np.sum(masses, axis=0), *map(family.figures, family.keys)]
        self.first = dict(zip(family.keys, np.cumsum([len(each) for each in vectors])[1:].tolist()))
        figures = sparse.csr_array(np.concatenate(vectors))
        sizes = sums.add_up((sums.ways == 0).astype(np.float64))
        if sizes.sum() * figures.nnz > limits.JUDGED_ENTRIES:
            raise LimitError(
                f"{sums.nodes:,} subgroups over {len(self.cells):,} cells are too many to judge as a whole. "
                "Use fewer splits, or give the lattice a `depth`."
            )

        # Each node is the sum of its cells by one of its partitions. Its other partitions must give the same.
        children = sparse.csr_array((np.ones(len(sums.child)), sums.child, sums.start), (len(sums), sums.nodes))
        first = number(sums.parent)[1]
        step = sparse.csr_array((np.ones(len(first)), (sums.parent[first], first)), (sums.nodes, len(sums))) @ children
        term: Sparse = sparse.eye_array(sums.nodes, format="csr")[:, self.cells]
        holds = term
        while (term := step @ term).nnz:
            holds = holds + term
        others = np.delete(np.arange(len(sums)), first)
        equalities = [
            sparse.kron(sparse.eye_array(figures.shape[1]), children[others] @ holds - holds[sums.parent[others]])
        ]
        equalities += [sparse.kron(mass - masses[0], sparse.eye_array(len(self.cells))) for mass in masses[1:]]
        possible = np.flatnonzero(possible_vertices(graph.space, tables.rows[self.cells], family).T)
        rows, equal = sparse.kron(figures, holds, "csr")[:, possible], sparse.vstack(equalities, "csr")[:, possible]
        # The total gets a variable of its own. Otherwise every share of everyone would be a row with no zeros.
        one = sparse.csr_array(np.ones((1, 1)))
        self.cone = Cone(
            sparse.block_array([[None, one], [rows[1:], None]], format="csr"),
            sparse.block_array([[rows[:1], -one], [equal, None]], format="csr"),
        )
        self.even = sizes / sizes[EVERYONE]
        """Each node's mass if all cells were alike."""

    def row(self, subgroups: Ints | int, figure: Ints | int = MASS) -> Ints:
        return np.asarray(figure * self.nodes + self.node[subgroups])

    def figure_row(self, subgroups: Ints, key: Key, entry: Ints | int) -> Ints:
        return self.row(subgroups, self.first[key] + entry)

    def quantity_rows(self, quantity: Quantity) -> tuple[int, int]:
        """The rows whose ratio it is."""
        base, part = self.graph.quantities[quantity]
        if quantity.target == "share":
            return int(self.row(part)), int(self.row(base))
        return int(self.figure_row(np.array(part), *key_of(self.graph.spec, quantity.target, quantity.outcome))), int(
            self.row(base)
        )

    def combination(self, rows: Ints, coefficients: Floats) -> Sparse:
        """From [claim, term] arrays."""
        claim = np.repeat(np.arange(len(rows)), rows.shape[1])
        return sparse.csr_array((coefficients.ravel(), (claim, rows.ravel())), (len(rows), self.cone.rows.shape[0]))

    def rule_row(self, rule: Requirement, mass: Floats | None = None) -> tuple[Sparse, int]:
        """The combination that the rule says is ≥ 0 (or 0), and the row of the mass that it is multiplied by.

        With several divisors that is linear only for given masses, over [node, case], and has a row for each case.
        """
        tops, bottoms = np.array([self.quantity_rows(quantity) for quantity, _ in rule.terms]).T
        coefficients = np.array([[*(coefficient for _, coefficient in rule.terms), rule.constant]])
        base = int(bottoms[0]) if mass is None else 0
        if mass is not None:
            coefficients = coefficients / np.maximum(mass[[*bottoms, 0]].T, 1e-12)
        coefficients /= np.abs(coefficients[:, :-1]).max(axis=1, keepdims=True)
        return self.combination(np.tile([*tops, base], (len(coefficients), 1)), coefficients), base


def has_one_divisor(graph: ConstraintGraph, rule: Requirement) -> bool:
    return len({graph.quantities[quantity][0] for quantity, _ in rule.terms}) == 1
