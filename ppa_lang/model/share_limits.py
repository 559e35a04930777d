"""The spec's rules, as limits on the shares: those about shares, and what those about targets leave possible."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import find
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.graph.tables import Tables
from ppa_lang.model.clashes import ruled_family
from ppa_lang.model.families import share_rules
from ppa_lang.model.lowering import Model, has_one_divisor, tables_for
from ppa_lang.model.shares.laws import Laws
from ppa_solvers.linear import Sparse


def share_laws(graph: ConstraintGraph, tables: Tables) -> Laws | None:
    """Rules about targets get joint masses of their own, on the small tables that only the rules need."""
    small = tables_for(graph, [])
    model, nodes = Model(graph, small, ruled_family(graph)), tables.sums.nodes
    own, node = share_rules(graph.spec), find(tables.rows, small.rows)
    to_nodes = sparse.csr_array(
        (np.ones(len(node)), (np.arange(len(node)), np.maximum(node, 0))), (model.cone.rows.shape[0], nodes)
    )
    rows: list[tuple[Sparse, Sparse, bool]] = [(model.rule_row(rule)[0] @ to_nodes, None, rule.equal) for rule in own]
    of_targets = [rule for rule in graph.spec.requirements if rule not in own and has_one_divisor(graph, rule)]
    if of_targets:
        shared = np.flatnonzero(node >= 0)
        rows += [(-to_nodes[shared], model.cone.rows[shared], True), (None, model.cone.equalities, True)]
        rows += [(None, model.rule_row(rule)[0] @ model.cone.rows, rule.equal) for rule in of_targets]
    if not rows:
        return None
    hidden = model.cone.rows.shape[1] * bool(of_targets)
    heights = [(on_nodes if on_nodes is not None else on_hidden).shape[0] for on_nodes, on_hidden, _ in rows]
    blocks = [
        sparse.hstack([_or_zeros(part, height, width) for part, width in zip(row, (nodes, hidden))])
        for row, height in zip(rows, heights)
    ]
    matrix = sparse.vstack(blocks, "csr")
    matrix.eliminate_zeros()
    kept = np.diff(matrix.indptr) > 0
    matrix, equal = matrix[kept], np.repeat([row[2] for row in rows], heights)[kept]
    return Laws(np.diff(matrix.indptr), matrix.indices, matrix.data, equal, hidden)


def _or_zeros(part: Sparse, height: int, width: int) -> Sparse:
    return sparse.csr_array((height, width)) if part is None else part
