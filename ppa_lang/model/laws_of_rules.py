"""The spec's rules, as limits on the shares: those about shares, and what those about targets leave possible."""

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import find
from ppa_lang.model.clashes import rules_alone
from ppa_lang.model.fractions import scaled_rows
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.rules import Rule
from ppa_lang.model.shares.laws import Laws
from ppa_lang.model.worlds import Events
from ppa_solvers.highs import Sparse


def laws_of_rules(events: Events) -> Laws | None:
    """Rules about targets get joint masses of their own, on the small tables that only the rules need."""
    lowering = rules_alone(events.graph)
    linear = [rule for rule in lowering.model.rules if not rule.compares]
    if not linear:
        return None
    of_targets = [rule for rule in linear if not rule.is_about_shares]
    width = events.sums.nodes + lowering.trials.on_cells().size.shape[1] * bool(of_targets)
    blocks = [(_on_masses(events, rule, width), rule.equal) for rule in linear if rule.is_about_shares]
    if of_targets:
        blocks += _on_hidden(events, lowering, of_targets)
    matrix = sparse.vstack([rows for rows, _ in blocks], "csr")
    matrix.eliminate_zeros()
    kept = np.flatnonzero(np.diff(matrix.indptr))
    equal = np.concatenate([np.full(rows.shape[0], equal) for rows, equal in blocks])[kept]
    matrix = scaled_rows(matrix[kept], 1 / abs(matrix[kept]).max(axis=1).toarray().ravel())
    return Laws(np.diff(matrix.indptr), matrix.indices, matrix.data, equal, width - events.sums.nodes)


def _on_masses(events: Events, rule: Rule, width: int) -> Sparse:
    nodes = events.node[np.append(rule.part, rule.base[0])]
    return sparse.csr_array((np.append(rule.coefficient, rule.constant), (0 * nodes, nodes)), (1, width))


def _on_hidden(events: Events, lowering: Lowering, rules: list[Rule]) -> list[tuple[Sparse, bool]]:
    """The hidden population obeys the rules, and has the fitted masses wherever both tables have a node."""
    size = lowering.sums_of_cells.expansion(lowering.width) @ sparse.diags_array(lowering.trials.on_cells().size[0])

    def after(on_masses: Sparse, on_hidden: Sparse) -> Sparse:
        return sparse.hstack([on_masses, on_hidden @ size], "csr")

    def hidden(rows: Sparse) -> Sparse:
        return after(sparse.csr_array((rows.shape[0], events.sums.nodes)), rows)

    node = find(events.rows, lowering.model.events.rows)
    shared = np.flatnonzero(node >= 0)
    own_masses = lowering.on_nodes(shared, lowering.model.group.family.masses[:1])
    same_mass = after(-sparse.eye_array(events.sums.nodes, format="csr")[node[shared]], own_masses)
    obeyed = [(hidden(lowering.rule_rows(rule, np.ones((1, len(rule.base))))), rule.equal) for rule in rules]
    return [(same_mass, True), (hidden(lowering.trials.cone.equalities), True), *obeyed]
