"""Shares must agree with each other."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ppa_arrays.grouping import Ints, Mask, add_by, offsets, spans
from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Columns, Evidence, Terms, judged, looked_up
from ppa_lang.checks.rounding import error_from_counts, error_from_margins, has_rounded_shares
from ppa_lang.checks.sizes import Rewordings, count_checks, sum_evidence
from ppa_lang.estimates.lookup import ABSENT, Choice, first_at
from ppa_lang.estimates.questions import SHARE
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.graph.space import lengths
from ppa_lang.model.shares.masses import Basis
from ppa_lang.model.shares.sizes import Sizes, own_masses
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.testable import ArbitraryShares, testable_partitions


class ShareChecks:
    def __init__(self, statements: Statements, tolerance: float, step: float) -> None:
        self.statements, self.shares, self.graph = statements, statements.shares, statements.graph
        self.columns = Columns.of_runs(statements.value.shape[1], SHARE, tolerance)
        self.from_counts = self.shares.counted & ~self.shares.known
        # A rounded share is off by half a step, and by its part of its partition's miss once that is divided out.
        self.half_step = step / 2 * has_rounded_shares(statements)
        self.miss = np.fmax.reduce(self.shares.sums.miss, axis=0, initial=0) * (self.half_step > 0)
        self.error = error_from_counts(statements)
        if step or self.shares.margins:
            self.error = self.error + self.half_step + error_from_margins(statements)

    def __iter__(self) -> Iterator[Block]:
        if self.from_counts.any():
            yield from count_checks(self.statements, np.flatnonzero(self.from_counts), self.columns)
        if self.from_counts.all():
            return
        if len(self.statements.order):
            arbitrary = ArbitraryShares(self.statements)
            yield self._children_sums(arbitrary.testable_sums(self.from_counts))
            yield self._products(arbitrary.testable_products())
        yield self._orders()
        yield self._partition_sums()

    def _children_sums(self, made: Mask) -> Block:
        """share(parent) = Σ share(child). If only some children's are known, the rest must have room."""
        statements, identities = self.statements, self.graph.identities
        own = own_masses(statements.ratios, statements.masses)
        # A share may be a product, or filled in, and so have the errors of two.
        error = 2 * self.error + self.miss * np.nan_to_num(own) if self.error.any() else 0
        sizes = Sizes(identities, own, error)
        evidence, distance = partial(sum_evidence, sizes, "share", self._masses), np.minimum(sizes.excess(), 1)
        return judged("share", self.columns, distance, evidence, (~made, NOT_MADE), split=self.graph.split)

    def _products(self, made: Mask) -> Block:
        """share(part) = share(base) × share(part | base). Two bases for one part are the two routes of Bayes' rule."""
        statements, mass, pairs = self.statements, self.statements.masses.mass, np.flatnonzero(made.any(axis=1))
        base, part = statements.ratios.base[pairs], statements.ratios.part[pairs]
        product = mass[base] * statements.ratios.value[pairs]
        slack = 4 * (np.maximum(self.error[base], self.error[part]) + product * self.miss)

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            every = np.arange(len(checks))
            joint = self._masses("joint", every, part[checks], runs)
            factor = looked_up("factor", statements.lookup, statements.choice.chosen(pairs[checks], runs), runs)
            terms = [joint, self._masses("base", every, base[checks], runs), factor]
            return Evidence(factor.wording, joint.value, product[checks, runs, None], terms)

        distance = np.clip(np.abs(product - mass[part]) - slack, 0, 1)
        return judged("share", self.columns, distance, evidence, (~made[pairs], NOT_MADE))

    def _orders(self) -> Block:
        """Each further wording of a share agrees with the first that the run has, the canonical one if it has that."""
        statements, shares = self.statements, self.shares
        canonical = statements.branches(self.graph.views[()])[1].canonical[0]
        order = np.flatnonzero((shares.base != shares.part) & (np.bincount(statements.pair)[statements.pair] > 1))
        order = order[np.lexsort((*shares.wordings[order].T, shares.questions.source[order], ~canonical[order]))]
        wordings = Rewordings("share", statements.lookup, order)
        slack = 2 * self.error[shares.part[order]] + (wordings.value + wordings.other) * self.miss
        distance = np.maximum(np.abs(wordings.value - wordings.other) - slack, 0)
        two_counts = self.from_counts[order, None] & self.from_counts[wordings.reference]
        lacking = (np.isnan(distance) | two_counts, NOT_MADE), (statements.empty[shares.base[order]], IS_EMPTY)
        return judged("order", self.columns, distance, wordings.evidence, *lacking)

    def _partition_sums(self) -> Block:
        statements, sums, questions = self.statements, self.shares.sums, self.shares.questions

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            check, parts = spans(offsets(sums.size)[checks], sums.size[checks])
            terms = looked_up("share", statements.lookup, sums.parts[parts], runs[check], check)
            # The shares were divided by their total, unless too many are absent to have one.
            total = sums.total[checks, runs, None]
            terms = terms._replace(value=terms.value * np.nan_to_num(total, nan=1)[check])
            stated = np.where(np.isnan(total), add_by(check, np.nan_to_num(terms.value), len(checks)), total)
            return Evidence(questions.given[sums.question[checks]], stated, np.ones(stated.shape), [terms])

        estimated = (questions.source[sums.question] == 0)[:, None] & ~statements.replaced[sums.question]
        empty = statements.empty[self.shares.base[sums.question]]
        # A group's share of itself is an invalid row unless it is 1, so its sum cannot fail.
        of_itself = lengths(questions.outcome[sums.question]) == 0
        is_made = estimated & testable_partitions(statements) & ~of_itself[:, None]
        lacking = (~is_made, NOT_MADE), (empty, IS_EMPTY)
        outcome = np.column_stack([questions.outcome[sums.question], np.full(len(sums.question), -1)])
        split = np.append(self.graph.space.split_of, -1)[outcome[np.arange(len(outcome)), lengths(outcome) - 1]]
        distance = np.clip(np.nan_to_num(sums.miss) - sums.size[:, None] * self.half_step, 0, 1)
        return judged("sum", self.columns, distance, evidence, *lacking, split=split)

    def _masses(self, role: str, check: Ints, subgroups: Ints, runs: Ints) -> Terms:
        """A mass that was not stated has no rows of its own, except for the last factor of a product."""
        statements, view, masses = self.statements, self.graph.views[()], self.statements.masses
        last_factor = np.append(statements.order, -1)[first_at(statements.ratios.part, len(masses.mass))]
        preferred = statements.preferred(view, statements.parts_of(EVERYONE)) + statements.preferred(view, last_factor)
        rows = Choice(statements.lookup, preferred).chosen(subgroups, runs)
        rows[masses.basis[subgroups, runs] > Basis.PRODUCT] = ABSENT
        value = masses.mass[subgroups, runs, None]
        return Terms(role, check, statements.wordings(subgroups), value, statements.lookup.rows(rows, runs))
