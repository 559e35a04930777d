"""Shares must agree with each other."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints, offsets, spans
from ppa_arrays.partitions import fill_at
from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Columns, Evidence, Terms, judge, looked_up
from ppa_lang.estimates.lookup import ABSENT, Choice, first_at
from ppa_lang.estimates.questions import SHARE
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.graph.space import lengths
from ppa_lang.model.shares.masses import Basis
from ppa_lang.model.shares.statements import Statements

_EXACT = 1e-9
"""An identity that was used to work out a share holds by construction. It is listed only if it fails to."""


class ShareChecks:
    def __init__(self, statements: Statements, tolerance: float, step: float) -> None:
        self.statements, self.shares, self.graph = statements, statements.shares, statements.graph
        runs = statements.value.shape[1]
        self.columns = Columns(np.arange(runs), np.full(runs, SHARE), np.full(runs, -1), np.full(runs, tolerance))
        self.mass, self.basis = statements.masses.mass, statements.masses.basis

        # A rounded share is off by half a step, and by its part of its partition's miss once that is divided out.
        self.error = step / 2 * (~np.isnan(statements.value[~self.shares.known & ~self.shares.counted])).any(axis=0)
        self.miss = np.fmax.reduce(self.shares.sums.miss, axis=0, initial=0) * (self.error > 0)

    def _unexplained(self, distance: Floats, shares: Ints | int, size: Floats | float) -> Floats:
        """What is left of a distance between this many shares of this total size, after rounding."""
        return np.maximum(distance - shares * self.error - size * self.miss, 0) if self.error.any() else distance

    def __iter__(self) -> Iterator[Block]:
        if len(self.statements.order):
            yield from (self._children_sums(), self._products())
        yield from (self._orders(), self._partition_sums())

    def _children_sums(self) -> Block:
        """share(parent) = Σ share(child). If only some children's are known, they must fit in it."""
        identities, mass = self.graph.identities, self.mass
        children, basis = mass[identities.child], self.basis[identities.child]
        total = identities.sum(np.nan_to_num(children))
        excess = total - mass[identities.parent]
        distance = np.minimum(np.where(identities.any(np.isnan(children)), np.maximum(excess, 0), np.abs(excess)), 1)
        distance = self._unexplained(distance, 2 * identities.arity[:, None], 2 * total)
        independent = (basis == Basis.STATED) | (basis == Basis.SUM)
        if (basis == Basis.PRODUCT).any():
            direct = self.statements.find(identities.spread(identities.parent), identities.child)
            unstated = np.isnan(
                self.statements.lookup.table[np.append(self.statements.lookup.any_wording, ABSENT)[direct], 0]
            )
            independent |= (basis == Basis.PRODUCT) & unstated
        telling = (
            identities.all(independent)
            & (self.basis[identities.parent] <= Basis.PRODUCT)
            & (identities.parent != EVERYONE)[:, None]
        )

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            parents = identities.parent[checks]

            def terms() -> list[Terms]:
                check, edges = identities.edges_of(checks)
                each = np.arange(len(checks))
                return [
                    self._masses("parent", each, parents, runs),
                    self._masses("share", check, identities.child[edges], runs[check]),
                ]

            return Evidence(
                self.statements.wordings(parents), mass[parents, runs, None], total[checks, runs, None], terms
            )

        status = judge(distance, self.columns, (~telling & ~(distance > _EXACT), NOT_MADE))
        return Block("share", self.columns, self.graph.split, distance, status, evidence)

    def _products(self) -> Block:
        """share(part) = share(base) × share(part | base). Two bases for one part are the two routes of Bayes' rule."""
        ratios = self.statements.ratios
        pairs = np.flatnonzero(ratios.base != EVERYONE)
        base, part, value = ratios.base[pairs], ratios.part[pairs], ratios.value[pairs]
        product = self.mass[base] * value
        distance = self._unexplained(np.abs(product - self.mass[part]), 4, 4 * product)
        route = np.full(self.mass.shape, np.nan)
        fill_at(route, part, np.where(np.isnan(product), np.nan, np.arange(len(pairs))[:, None]))
        second_route = (self.basis[part] == Basis.PRODUCT) & (route[part] != np.arange(len(pairs))[:, None])
        telling = ((self.basis[part] == Basis.STATED) | second_route) & (self.basis[base] != Basis.REMAINDER)

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            each = np.arange(len(checks))
            factor = looked_up(
                "factor", self.statements.lookup, each, self.statements.choice.chosen(pairs[checks], runs), runs
            )

            def terms() -> list[Terms]:
                return [
                    self._masses("joint", each, part[checks], runs),
                    self._masses("base", each, base[checks], runs),
                    factor,
                ]

            return Evidence(factor.wording, self.mass[part[checks], runs, None], product[checks, runs, None], terms)

        status = judge(
            distance, self.columns, ((~telling | self.statements.empty[base]) & ~(distance > _EXACT), NOT_MADE)
        )
        return Block("share", self.columns, np.full(len(pairs), -1), distance, status, evidence)

    def _orders(self) -> Block:
        """Each further wording of a share agrees with the first that the run has, the canonical one if it has that."""
        statements, lookup = self.statements, self.statements.lookup
        several = np.flatnonzero(
            (lookup.any_wording[statements.pair] >= lookup.questions) & (self.shares.base != self.shares.part)
        )
        canonical = statements.branches(self.graph.views[()])[1].canonical[0]
        several = several[
            np.lexsort((*self.shares.wordings[several].T, self.shares.questions.source[several], ~canonical[several]))
        ]
        pair, value = statements.pair[several], statements.value[several]
        first = np.full((len(statements.base), value.shape[1]), np.nan)
        fill_at(first, pair, np.where(np.isnan(value), np.nan, several[:, None]))
        reference = np.nan_to_num(first[pair], nan=ABSENT).astype(np.int64)
        other = np.take_along_axis(lookup.table[:, 0], reference, axis=0)
        distance = np.where(
            reference == several[:, None], np.nan, self._unexplained(np.abs(value - other), 2, value + other)
        )

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            def terms() -> list[Terms]:
                sides = ("share", several[checks]), ("other share", reference[checks, runs])
                return [looked_up(role, lookup, np.arange(len(checks)), rows, runs) for role, rows in sides]

            return Evidence(
                self.shares.wordings[several[checks]], value[checks, runs, None], other[checks, runs, None], terms
            )

        status = judge(
            distance,
            self.columns,
            (np.isnan(distance), NOT_MADE),
            (statements.empty[self.shares.base[several]], IS_EMPTY),
        )
        return Block("order", self.columns, np.full(len(several), -1), distance, status, evidence)

    def _partition_sums(self) -> Block:
        sums, questions = self.shares.sums, self.shares.questions
        outcome = np.column_stack([questions.outcome[sums.question], np.full(len(sums.question), -1)])
        last = outcome[np.arange(len(outcome)), lengths(outcome) - 1]
        distance = np.minimum(self._unexplained(sums.miss, sums.size[:, None], 0), 1)
        unmade = (
            np.isnan(sums.miss)
            | self.statements.replaced[sums.question]
            | ((sums.size == 1)[:, None] & (sums.miss < _EXACT))
        )
        status = judge(
            distance,
            self.columns,
            (unmade, NOT_MADE),
            (self.statements.empty[self.shares.base[sums.question]], IS_EMPTY),
        )

        def evidence(checks: Ints, runs: Ints) -> Evidence:
            def terms() -> list[Terms]:
                check, parts = spans(offsets(sums.size)[checks], sums.size[checks])
                found = looked_up("share", self.statements.lookup, check, sums.parts[parts], runs[check])
                return [found._replace(value=found.value * sums.total[checks, runs, None][check])]

            return Evidence(
                questions.given[sums.question[checks]], sums.total[checks, runs, None], np.ones((len(checks), 1)), terms
            )

        split = np.append(self.graph.space.split_of, -1)[last]
        return Block("sum", self.columns, split, distance, status, evidence, bool((~unmade & ~sums.filled).any()))

    def _masses(self, role: str, check: Ints, subgroups: Ints, runs: Ints) -> Terms:
        """A mass that was not stated has no rows of its own, except for the last factor of a product."""
        statements, view = self.statements, self.graph.views[()]
        pairs = (
            statements.parts_of(EVERYONE),
            np.append(statements.order, -1)[first_at(statements.ratios.part, len(self.mass))],
        )
        choice = Choice(statements.lookup, [rows for each in pairs for rows in statements.preferred(view, each)])
        rows = np.where(self.basis[subgroups, runs] <= Basis.PRODUCT, choice.chosen(subgroups, runs), ABSENT)
        return Terms(
            role,
            check,
            self.statements.wordings(subgroups),
            self.mass[subgroups, runs, None],
            statements.lookup.rows(rows, runs),
        )
