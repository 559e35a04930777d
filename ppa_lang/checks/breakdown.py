"""A panel's estimates, looked up the way that checks take them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.checks.block import Columns, Evidence, Terms, looked_up
from ppa_lang.checks.distances import Metric
from ppa_lang.checks.rounding import misplaced_weight
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.lookup import Choice, Lookup, first_at
from ppa_lang.estimates.panels import MEAN, Panel
from ppa_lang.graph.space import followed_by, widened
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import Weights


class Measure:
    """One figure of a panel: what obeys total probability, or the sd."""

    def __init__(self, breakdown: Breakdown, name: str, value: Floats, entries: Mask) -> None:
        self.breakdown, self.name = breakdown, name
        panel, layout = breakdown.panel, breakdown.panel.layout

        def sources() -> tuple[Ints, Ints]:
            used = entries[layout.entry] & ~np.isnan(panel.answers)
            return layout.slot[used], breakdown.estimates.dump.rows.origin[layout.rows[used]]

        nodes = breakdown.estimates.graph.identities.nodes
        self.lookup = Lookup(panel.subgroup, nodes, value, panel.wordings, sources)
        self._canonical = [self.lookup.by_key(style, nodes) for style in breakdown.phrasing.canonical]

    def canonical(self, subgroups: Ints) -> list[Ints]:
        return [rows[subgroups] for rows in self._canonical]

    def choice(self, subgroups: Ints, *first: Ints) -> Choice:
        """Any wording given first, else the canonical one, else the mean of those that there are."""
        return Choice(self.lookup, [*first, *self.canonical(subgroups), self.lookup.any_wording[subgroups]])

    @cached_property
    def parent_choice(self) -> Choice:
        return self.choice(self.breakdown.identities.parent)

    @cached_property
    def child_choice(self) -> Choice:
        child = self.breakdown.identities.child
        return self.choice(child, *(first_at(edge, len(child)) for edge in self.breakdown.phrasing.edge))

    @cached_property
    def parents(self) -> Floats:
        return self.parent_choice.values()

    @cached_property
    def children(self) -> Floats:
        """A child that does not weigh on its parent needs no estimate, and stands as 0."""
        children = self.child_choice.values()
        if self.breakdown.weightless.any():
            np.copyto(children, 0, where=self.breakdown.weightless[:, None])
        return children

    @cached_property
    def lacks_parent(self) -> Mask:
        return np.isnan(self.parents[:, 0])

    @cached_property
    def lacks_child(self) -> Mask:
        return self.breakdown.identities.any(np.isnan(self.children[:, 0]))


class Breakdown:
    """A panel, with the weights and tolerances that its checks use. Arrays end in the panel's columns."""

    def __init__(
        self,
        estimates: Estimates,
        panel: Panel,
        weights: Weights,
        statements: Statements,
        columns: Columns,
        metric: Metric,
    ) -> None:
        self.estimates, self.panel, self.weights, self.columns = estimates, panel, weights, columns
        self.branches, self.identities = weights.branches, weights.branches.identities
        self.phrasing = self.branches.phrasing(panel.wordings, panel.subgroup)
        self.metric, step = metric, metric.step
        self._misplaced = misplaced_weight(statements, weights, step)[:, None, columns.run] if step else None
        self.numeric = panel.layout.kind == "numeric"
        self.empty: Mask = statements.empty.take(columns.run, axis=1)
        self.weight: Floats = weights.value.take(columns.run, axis=1)
        self.weightless: Mask = self.weight == 0
        self.lacks_weights = self.identities.any(np.isnan(self.weight))
        self.parent_is_empty: Mask = self.empty[self.identities.parent] | self.identities.all(self.weightless)
        of_centre = np.arange(panel.layout.entries) == MEAN if self.numeric else np.ones(panel.layout.entries, np.bool_)
        self.centre = Measure(self, "mean" if self.numeric else "estimate", panel.centre, of_centre)
        self.sd = Measure(self, "sd", panel.sd, ~of_centre) if self.numeric else None

    def mixed(self, on_edges: Floats) -> Floats:
        """Σ weight × value over each identity's children."""
        return self.identities.sum(self.weight[:, None] * on_edges)

    def slack(self, children: Floats) -> Floats | float:
        """How far rounded shares can move each entry of an aggregate of these children."""
        if self._misplaced is None:
            return 0
        highest, lowest = (self.identities.reduce(extreme, children) for extreme in (np.fmax, np.fmin))
        # A share that was rounded to 0 may hide a child with any value.
        unseen = self.identities.any(np.isnan(children) | self.weightless[:, None]) & (not self.numeric)
        spread = np.where(unseen, 1, np.nan_to_num(highest - lowest))
        slack: Floats = self._misplaced * spread
        return slack

    def magnitude(self, children: Floats) -> Floats | None:
        """For a mean, the largest among the parent's and the children's."""
        if not self.numeric:
            return None
        largest: Floats = self.identities.reduce(np.fmax, np.abs(children[:, 0]))
        np.fmax(largest, np.abs(self.centre.parents[:, 0]), out=largest)
        return largest

    def evidence(self, checks: Ints, columns: Ints, implied: Floats, measure: Measure, *further: Measure) -> Evidence:
        """For checks of identities. `implied` is over [identity, entry, column]."""
        parents, stated = self.identities.parent[checks], measure.parent_choice.chosen(checks, columns)
        given = self.branches.canonical(parents, 0)
        if len(styles := measure.canonical(parents)) > 1:
            spelled_out = self.branches.canonical(parents)
            given = np.where((stated == styles[0])[:, None], widened(given, spelled_out.shape[1]), spelled_out)

        def terms() -> list[Terms]:
            check, edges = self.identities.edges_of(checks)
            column, weight = columns[check], self.weight[edges, columns[check]]
            wording = followed_by(given[check], self.branches.condition[edges, None])
            found = [
                looked_up("parent", measure.lookup, np.arange(len(checks)), stated, columns)._replace(wording=given)
            ]
            for each in (measure, *further):
                child = looked_up(each.name, each.lookup, check, each.child_choice.chosen(edges, column), column)
                found.append(child._replace(wording=wording, weight=weight))
            return [
                *found,
                Terms("weight", check, wording, weight[:, None], self.weights.rows(edges, self.columns.run[column])),
            ]

        return Evidence(given, measure.parents[checks, :, columns], implied[checks, :, columns], terms)
