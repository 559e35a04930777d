"""What the stages of a repair share: the joint tables, and the population fitted on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Ints, find, number
from ppa_arrays.partitions import Partitions
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import check_figures
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.graph.tables import joint_tables
from ppa_lang.model.shares.statements import Statements
from ppa_lang.repairs.trust import Trust
from ppa_solvers.problem import Distance
from ppa_solvers.solve import Solver


@dataclass(frozen=True)
class Setting:
    estimates: Estimates
    statements: Statements
    trust: Trust
    solver: Solver
    distance: Distance
    sums: Partitions
    rows: Ints
    node: Ints
    """Each subgroup's node in `sums`, or -1 if it has no part in the repair."""


def set_up(estimates: Estimates, trust: Trust, solver: Solver, distance: Distance) -> Setting:
    """The tables hold what the dump speaks of, so their size follows the dump's structure."""
    graph, shares = estimates.graph, estimates.shares
    sized = np.concatenate([[EVERYONE], shares.base, shares.part, *map(list, graph.quantities.values())]).astype(
        np.int64
    )
    # An estimate that no tree reaches joins in only if the shares speak of its attributes together.
    scopes = graph.rows[sized[number(sized)[1]]] != 0
    subgroups = [sized]
    for panel in estimates.panels:
        joins = panel.layout.view.reaches(panel.subgroup)
        if not joins.all():
            scope, first = number(*(graph.rows[panel.subgroup[~joins]] != 0).T.astype(np.int8))
            wanted = graph.rows[panel.subgroup[~joins][first]] != 0
            joins[~joins] = np.array([scopes[:, axes].all(axis=1).any() for axes in wanted])[scope]
        subgroups += [np.array([panel.layout.view.root]), panel.subgroup[joins]]
    everything = np.concatenate(subgroups)
    tables = joint_tables(graph.space, graph.rows[everything[number(everything)[1]]])
    for per_node, columns in [(1, estimates.dump.run_count), *(panel.layout.shape[1:] for panel in estimates.panels)]:
        check_figures(tables.sums.nodes * per_node, columns)
    return Setting(
        estimates,
        Statements(estimates),
        trust,
        solver,
        distance,
        tables.sums,
        tables.rows,
        find(tables.rows, graph.rows),
    )
