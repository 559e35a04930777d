"""What the stages of a repair share: the options, and the joint tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Ints, number
from ppa_lang import limits
from ppa_lang.errors import LimitError, too_much_work
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import Panel, check_figures
from ppa_lang.graph.constraint_graph import EVERYONE, ConstraintGraph
from ppa_lang.model.families import families
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.worlds import Events, events_apart, events_for
from ppa_lang.repairs.trust import Trust
from ppa_solvers.problem import Distance
from ppa_solvers.solve import Solver

_LISTED_CELLS = 64
"""With more behind overlapping tables, generating them is faster."""


@dataclass(frozen=True)
class Inputs:
    estimates: Estimates
    statements: Statements
    events: Events
    trust: Trust
    solver: Solver
    distance: Distance
    avoids_certainty: bool
    """Whether KL takes over where least squares would take a probability or a share to 0 or 1."""
    effort: float
    listed_cells: int

    def with_panels(self, panels: list[Panel]) -> Inputs:
        """On the tables that only these need."""
        return replace(self, events=_events(replace(self.estimates, panels=panels), self.listed_cells, self.effort))

    def with_more_cells(self) -> Inputs:
        """With as many cells listed as the limit allows. That is slower than generating them, but more exact."""
        cells = int(limits.JUDGED_CELLS * self.effort)
        return replace(self, events=_events(self.estimates, cells, self.effort), listed_cells=cells)


def set_up(estimates: Estimates, trust: Trust, solver: Solver, distance: Distance | None, effort: float) -> Inputs:
    # Generated cells can only confirm a repair under `l1`, so more are listed for it.
    cells = int(limits.JUDGED_CELLS * effort) if distance == "l1" else _LISTED_CELLS
    return Inputs(
        estimates=estimates,
        events=_events(estimates, cells, effort),
        statements=Statements(estimates),
        trust=trust,
        solver=solver,
        distance=distance or "l2",
        avoids_certainty=distance is None,
        effort=effort,
        listed_cells=cells,
    )


def _events(estimates: Estimates, cells: int, effort: float) -> Events:
    """The tables hold what the dump speaks of, so their size follows the dump's structure."""
    graph, shares = estimates.graph, estimates.shares
    sized = np.concatenate([[EVERYONE], shares.base, shares.part, *map(list, graph.quantities.values())]).astype(
        np.int64
    )
    subgroups: list[Ints] = [sized]
    for panel in estimates.panels:
        subgroups += [np.array([panel.layout.view.root]), _joining(estimates, panel, sized)]
    events = _listed_or_apart(graph, subgroups, cells, effort)
    for per_node, columns in [(1, estimates.dump.run_count), *(panel.layout.shape[1:] for panel in estimates.panels)]:
        check_figures(events.sums.nodes * per_node, columns)
    return events


def _listed_or_apart(graph: ConstraintGraph, subgroups: Sequence[Ints], cells: int, effort: float) -> Events:
    """A joint table with more cells is listed only if small tables would have as many, as in a tree with gaps."""
    with suppress(LimitError):
        return events_for(graph, subgroups, families(graph.spec), cells)
    apart = events_apart(graph, subgroups, effort)
    with suppress(LimitError):
        return events_for(graph, subgroups, families(graph.spec), len(apart.cells))
    if len(apart.cells) > limits.CELLS_APART * effort:
        raise too_much_work(
            f"overlapping tables with {len(apart.cells):,} cells in all", len(apart.cells) / limits.CELLS_APART
        )
    return apart


def _joining(estimates: Estimates, panel: Panel, sized: Ints) -> Ints:
    """An estimate that no tree reaches joins in only if the shares speak of its attributes together."""
    rows, joins = estimates.graph.rows, panel.layout.view.reaches(panel.subgroup)
    if not joins.all():
        of_shares, own = rows[sized[number(sized)[1]]] != 0, rows[panel.subgroup[~joins]] != 0
        scope, first = number(*own.T.astype(np.int8))
        joins[~joins] = np.array([of_shares[:, axes].all(axis=1).any() for axes in own[first]])[scope]
    return panel.subgroup[joins]
