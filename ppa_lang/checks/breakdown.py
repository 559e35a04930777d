"""A panel's estimates, looked up the way that checks take them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import combine_at
from ppa_lang.checks.block import (
    IS_EMPTY,
    NO_WEIGHTS,
    NOT_MADE,
    UNSOLVED_WEIGHTS,
    Block,
    Columns,
    Evidence,
    Terms,
    first_present,
    judged,
    looked_up,
)
from ppa_lang.checks.rounding import Rounding
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.kinds import Mean, Probability
from ppa_lang.estimates.lookup import Choice, Lookup, first_at
from ppa_lang.estimates.margins import Margins, rearranged
from ppa_lang.estimates.panels import Panel
from ppa_lang.graph.space import followed_by, widened
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import Weights


class Measure:
    """One figure of a panel: what obeys total probability, or the sd."""

    def __init__(
        self, breakdown: Breakdown, name: str, value: Floats, entries: Mask, margins: Margins | None = None
    ) -> None:
        self.breakdown, self.name = breakdown, name
        self.margin: Measure | None = (
            None if margins is None else Measure(breakdown, name, margins.reach(value), entries)
        )
        """How far each figure may lie from its value."""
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
    def mixed_margin(self) -> Floats | float:
        """The margins of each parent and of any mixture of its children that the known weights allow."""
        if self.margin is None:
            return 0.0
        identities, weight = self.breakdown.identities, self.breakdown.weight[:, None]
        # A child with no estimate may stand for its descendants.
        below = identities.carry_up(np.fmax, self.margin.choice(np.arange(identities.nodes)).values())
        children = np.nan_to_num(first_present([self.margin.children, below[identities.child]]))
        unweighted = identities.reduce(np.maximum, children * np.isnan(weight))
        mixed = identities.sum(np.nan_to_num(weight) * children) + self.breakdown.on_misplaced(children)
        return np.asarray(self.margin.parents + mixed + unweighted)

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
        step: float,
        log_odds: bool,
    ) -> None:
        self.estimates, self.panel, self.weights, self.columns = estimates, panel, weights, columns
        self.branches, self.identities = weights.branches, weights.branches.identities
        self.phrasing = self.branches.phrasing(panel.wordings, panel.subgroup)
        self.rounding = Rounding(panel, statements, weights, step) if step or panel.margins else None
        self.empty: Mask = statements.empty.take(columns.run, axis=1)
        self.weight: Floats = weights.value.take(columns.run, axis=1)
        if isinstance(panel.kind, Mean) and self.empty.any():
            self.weight = self._with_tiny_weights(weights.exact.take(columns.run, axis=1))
        if panel.layout.is_conditional:
            self.weight = np.where(self.weight == 0, 0, np.nan)
        self.weightless: Mask = self.weight == 0
        self.lacks_weights = self.identities.any(np.isnan(self.weight))
        unsolved = self.lacks_weights & weights.unsolved[:, columns.run]
        self.weight_reasons = (unsolved, UNSOLVED_WEIGHTS), (self.lacks_weights, NO_WEIGHTS)
        self.parent_is_empty: Mask = self.empty[self.identities.parent] | self.identities.all(self.weightless)
        of_centre = np.arange(panel.layout.entries) < panel.centre.shape[1]
        margins = rearranged(panel.margins, lambda each: each[:, of_centre])
        self.kind, self.centre = panel.kind, Measure(self, panel.kind.noun, panel.centre, of_centre, margins)
        self.sd: Measure | None = None
        if isinstance(self.kind, Mean):
            self.kind = replace(self.kind, largest=panel.largest_among(~self.empty[panel.subgroup]))
            self.sd = Measure(self, "sd", panel.sd, ~of_centre, panel.sd_margins)
        elif isinstance(self.kind, Probability):
            self.kind = Probability(log_odds)

    def _with_tiny_weights(self, exact: Floats) -> Floats:
        """A mean has no bound, so one that is stated counts however few members it has."""
        has_mean = np.zeros(self.empty.shape, np.bool_)
        combine_at(np.logical_or, has_mean, self.panel.subgroup, ~np.isnan(self.panel.centre[:, 0]))
        return np.where((self.weight == 0) & (exact > 0) & has_mean[self.identities.child], exact, self.weight)

    def mixed(self, on_edges: Floats) -> Floats:
        """Σ weight × value over each identity's children."""
        return self.identities.sum(self.weight[:, None] * on_edges)

    def on_misplaced(self, on_edges: Floats) -> Floats:
        """What the weight that the shares' errors misplace can add to `mixed`, for values of 0 or more."""
        assert self.rounding is not None
        return np.asarray(self.rounding.misplaced * self.identities.reduce(np.fmax, on_edges))

    def distance(self, one: Floats, other: Floats, margin: Floats | float = 0) -> Floats:
        """Between two estimates, beyond what their rounding and this margin explain."""
        slack = self.rounding.of_estimates(one, other) + margin if self.rounding else None
        return self.kind.distance(one, other, slack)

    def parent_distance(self, implied: Floats, children: Floats, magnitude: Callable[[], Floats]) -> Floats:
        """From each parent to an aggregate of these children. Only a mean needs its `magnitude`, Σ weight × |child|."""
        if isinstance(self.kind, Mean):
            return self.kind.distance(self.centre.parents, implied, self.slack(implied, children), magnitude())
        return self.kind.distance(self.centre.parents, implied, self.slack(implied, children))

    def slack(self, implied: Floats, children: Floats) -> Floats | None:
        if self.rounding is None:
            return None
        of_weights = self.rounding.of_weights(children, self.weightless)
        return of_weights + self.rounding.of_estimates(self.centre.parents, implied) + self.centre.mixed_margin

    def block(
        self, kind: str, distance: Floats, implied: Floats, measures: list[Measure], *exceptions: tuple[Mask, int]
    ) -> Block:
        """A check of each identity."""
        evidence = partial(self.evidence, implied=implied, measures=measures)
        return judged(kind, self.columns, distance, evidence, *exceptions, split=self.branches.split)

    def block_of_wordings(self, kind: str, distance: Floats, evidence: Callable[[Ints, Ints], Evidence]) -> Block:
        """A check of each of the panel's wordings that has a distance."""
        lacking = (np.isnan(distance), NOT_MADE), (self.empty[self.panel.subgroup], IS_EMPTY)
        return judged(kind, self.columns, distance, evidence, *lacking)

    def evidence(self, checks: Ints, columns: Ints, implied: Floats, measures: list[Measure]) -> Evidence:
        """`implied` is over [identity, entry, column]. It is what the children's `measures` give for the first."""
        own, parents = measures[0], self.identities.parent[checks]
        stated, given = own.parent_choice.chosen(checks, columns), self.branches.canonical(parents, 0)
        if len(styles := own.canonical(parents)) > 1:
            spelled_out = self.branches.canonical(parents)
            given = np.where((stated == styles[0])[:, None], widened(given, spelled_out.shape[1]), spelled_out)
        terms = [looked_up("parent", own.lookup, stated, columns)._replace(wording=given)]

        check, edges = self.identities.edges_of(checks)
        column, weight = columns[check], self.weight[edges, columns[check]]
        wording = followed_by(given[check], self.branches.condition[edges, None])
        for measure in measures:
            child = looked_up(measure.name, measure.lookup, measure.child_choice.chosen(edges, column), column, check)
            terms.append(child._replace(wording=wording, weight=weight))
        rows = self.weights.rows(edges, self.columns.run[column])
        terms.append(Terms("weight", check, wording, weight[:, None], rows))
        return Evidence(given, own.parents[checks, :, columns], implied[checks, :, columns], terms)
