"""Settles the cases that no guess did, by programs over all their populations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang import limits
from ppa_lang.errors import LimitError, too_much_work
from ppa_lang.model.claims import Source
from ppa_lang.model.comparisons import decide, holding
from ppa_lang.model.fractions import Trials
from ppa_lang.model.guesses import fitted_shares, with_variances
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.model import Model
from ppa_lang.model.moments import Moments
from ppa_lang.model.programs import efforts, margins, radii
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, model_of
from ppa_lang.model.witness import Tally, Witness
from ppa_lang.model.worlds import events_for

if TYPE_CHECKING:
    from ppa_lang.model.search import Findings

_CELLS_OF_A_PART, _WORST = 256, 1024
_FAR_NEARER = 4
_HELD_PRECISION = 1e-9
"""Shares and means that are held for the sds must be nearer to the stated ones than the tightest useful tolerance."""


@dataclass(frozen=True)
class Proof:
    """Trials that cannot hold at their tolerance."""

    lowering: Lowering
    trials: Trials
    own_case: Ints
    """Each trial's case in the lowering's model."""
    case: Ints
    """And in the group."""
    tolerance: Floats
    is_whole: bool = True
    """Whether the trials have all of their cases' claims."""

    def take(self, trials: Ints) -> Proof:
        arrays = self.own_case[trials], self.case[trials], self.tolerance[trials]
        return Proof(self.lowering, self.trials.take(trials), *arrays, self.is_whole)


@dataclass(frozen=True)
class Exhaustive:
    statements: Statements
    model: Model
    cases: Ints
    leeway: Leeway
    findings: Findings
    wants_radii: bool

    @property
    def _tolerance(self) -> Floats:
        return self.findings.tolerance[self.cases]

    def run(self, nearest: Witness) -> None:
        """`nearest` has each case's least-squares population."""
        try:
            portions = Lowering(self.model).portions
        except LimitError as error:
            self.findings.limits.append(str(error))
            for case in np.flatnonzero(~self.findings.witnessed[self.cases]).tolist():
                self.bound_by_a_part(case, nearest.take(np.array([case])), self._tolerance[case])
            return
        for some in np.array_split(np.arange(len(self.cases)), min(portions, len(self.cases))):
            own = replace(self, model=self.model.take(some), cases=self.cases[some])
            own._settle(Lowering(own.model, nearest.take(some)), nearest.take(some))

    def _settle(self, lowering: Lowering, nearest: Witness) -> None:
        findings, cases, every, has_sds = self.findings, self.cases, np.arange(len(self.cases)), self.model.has_sds
        without_sds = self.model.without_sds()
        nearness = Tally(without_sds, nearest).distance()
        is_near = nearness < self._tolerance
        decision = decide(lowering, self._tolerance)
        distance = Tally(without_sds, lowering.witness(every, decision.x)).distance()
        findings.record(cases[~has_sds], distance[~has_sds])
        if (~decision.feasible & ~decision.refuted).any() and (
            effort := efforts(lowering.trials).max()
        ) > self.leeway.effort:
            findings.limits.append(
                str(too_much_work(f"{len(self.model.events.cells):,} cells and their figures", effort))
            )
        refuted = decision.refuted & ~findings.witnessed[cases] & ~is_near

        # Compared subgroups are held as least squares has them, unless only other proportions give a witness.
        mass = np.where(
            decision.feasible & ~is_near, lowering.node_masses(decision.x), Tally(without_sds, nearest).mass
        )
        trials = holding(lowering, every, mass)
        self._prove(lowering, trials, every, np.flatnonzero(refuted))
        # A claim about a subgroup that may be empty need not hold strictly in a program, but it must in a witness.
        if len(unverified := np.flatnonzero(decision.feasible & ~has_sds & ~findings.witnessed[cases])):
            witness = self._at_radius(lowering, trials, unverified)[1]
            findings.record(cases[unverified], Tally(without_sds.take(unverified), witness).distance())
        if self.wants_radii:
            self._measure(trials, every, np.flatnonzero(~refuted), is_all=~has_sds)
        if has_sds.any():
            # Sizes that nobody stated must not push the means, at which the sds are judged, off the stated ones.
            trials = holding(lowering, every, np.where(np.isnan(self.model.mass), np.nan, mass))
        for case in np.flatnonzero(has_sds & (is_near | decision.feasible)):
            own = np.array([case])
            if self.model.events.overlap_much and self._settles_many_cells(lowering, own, decision.x[own]):
                continue
            self._settle_sds(own, self._held(lowering, trials, own, nearest.take(own), nearness[case]))

    def _settles_many_cells(self, lowering: Lowering, own: Ints, x: Floats) -> bool:
        """Tries the sds at a population that has the other figures. Returns whether that is all there is to do."""
        model, cells = self.model.take(own), len(self.model.events.cells)
        self.findings.record(self.cases[own], Tally(model, with_variances(model, lowering.witness(own, x))).distance())
        is_witnessed, effort = self.findings.witnessed[self.cases[own[0]]], cells / limits.CELLS_WITH_SDS
        if effort > self.leeway.effort and not is_witnessed:
            self.findings.limits.append(
                str(too_much_work(f"the sds of overlapping tables with {cells:,} cells", effort))
            )
        return effort > self.leeway.effort or (is_witnessed and not self.wants_radii)

    def _at_radius(self, lowering: Lowering, trials: Trials, own: Ints) -> tuple[Floats, Witness]:
        precision = min(_HELD_PRECISION, float(self._tolerance[own].min()) / 10)
        _, radius, x = radii(trials.take(own), self.leeway.largest_radius, precision)
        fuller = margins(trials.take(own).for_most_members(), radius + precision)
        return radius, lowering.witness(own, np.where(fuller.feasible[:, None], fuller.x, x))

    def _held(self, lowering: Lowering, trials: Trials, own: Ints, least_squares: Witness, nearness: float) -> Witness:
        """The shares and means at which one case's sds are judged.

        Least squares spreads the moves evenly, but it holds open masses, so it may miss a far nearer population.
        """
        if nearness < _HELD_PRECISION:
            return least_squares
        tolerance = self._tolerance[own[0]]
        (radius,), at_radius = self._at_radius(lowering, trials.without_rounding(), own)
        if nearness < min(tolerance, _FAR_NEARER * radius):
            return least_squares
        if radius < tolerance:
            return at_radius
        return least_squares if nearness < tolerance else self._at_radius(lowering, trials, own)[1]

    def _settle_sds(self, own: Ints, held: Witness) -> None:
        model, first = self.model.take(own), np.zeros(1, np.int64)
        fitted = fitted_shares(self.statements, model)
        moments = Moments(Lowering(model), held, fitted.with_masses(Tally(model, held).mass))
        self.findings.moments[int(self.cases[own[0]])] = moments
        refuted = self._refutes_sds(own, moments)
        if not self.findings.witnessed[self.cases[own[0]]] and (self.leeway.step or model.of_source(Source.COUNT)):
            moments = replace(moments, within_rounding=True)
            refuted = self._refutes_sds(own, moments)
        # If the held figures alone seem not to fit, a solver has failed, and that proves nothing of the sds.
        if refuted and margins(moments.without_sds, self._tolerance[own]).feasible[0]:
            self._prove(moments.lowering, moments.trials, own, first)
        elif self.wants_radii and not refuted:
            self._measure(moments.trials, own, first, is_all=np.ones(1, np.bool_))

    def _refutes_sds(self, own: Ints, moments: Moments) -> bool:
        found = margins(moments.trials, self._tolerance[own])
        self.findings.record(self.cases[own], Tally(moments.lowering.model, moments.witness(found.x)).distance())
        return bool(found.refuted[0] and not self.findings.witnessed[self.cases[own[0]]])

    def bound_by_a_part(self, case: int, nearest: Witness, tolerance: float) -> None:
        """Claims that cannot hold on their own cannot hold with the rest. A near population shows where to look."""
        own, graph = np.array([case]), self.model.events.graph
        model = self.model.take(own).without_sds()
        tally = Tally(model, nearest)
        subgroups = np.concatenate([claims.part for claims in model.claims])
        misses = np.concatenate([tally.needed(claims)[:, 0] for claims in model.claims])
        axes = _worst_axes(graph.rows[subgroups], misses)
        subgroups = np.concatenate([subgroups, *(claims.base[claims.base >= 0] for claims in model.claims)])
        inside = subgroups[~graph.rows[subgroups][:, ~axes].any(axis=1)]
        try:
            events = events_for(graph, [inside], [model.group.family], 4 * _CELLS_OF_A_PART)
            lowering = Lowering(model_of(self.statements, model.group, events, self.leeway))
        except LimitError:
            return
        if margins(lowering.trials, np.array([tolerance])).refuted[0]:
            first, has_proof = (
                np.zeros(1, np.int64),
                any(self.cases[case] in each.case for each in self.findings.proofs),
            )
            if tolerance >= self._tolerance[case] and not has_proof:
                self._prove(lowering, lowering.trials, own, first, is_whole=False)
            else:
                self._measure(lowering.trials, own, first, np.zeros(1, np.bool_))

    def _prove(self, lowering: Lowering, trials: Trials, own: Ints, refuted: Ints, is_whole: bool = True) -> None:
        """`own` are the trials' cases in this model, and `refuted` some of the trials."""
        if len(refuted):
            cases = self.cases[own[refuted]]
            self.findings.refute(cases, self.findings.tolerance[cases])
            self._measure(trials, own, refuted, np.full(len(trials), is_whole))
            proof = Proof(lowering, trials.take(refuted), refuted, cases, self.findings.tolerance[cases], is_whole)
            self.findings.proofs.append(proof)

    def _measure(self, trials: Trials, own: Ints, chosen: Ints, is_all: Mask) -> None:
        """`is_all` says for each trial whether no other claim of its case is left to raise the radius."""
        findings, cases = self.findings, self.cases[own[chosen]]
        at_least, at_most, _ = radii(trials.take(chosen), self.leeway.largest_radius)
        findings.at_least[cases] = np.minimum(np.maximum(findings.at_least[cases], at_least), findings.at_most[cases])
        at_most = np.where(is_all[chosen], np.maximum(at_most, findings.at_least[cases]), np.inf)
        findings.at_most[cases] = np.minimum(findings.at_most[cases], at_most)


def _worst_axes(rows: Ints, misses: Floats) -> Mask:
    """The attributes of the subgroups that miss most, as many as make a small table."""
    parts = np.array([np.count_nonzero(np.unique(states)) for states in rows.T]).clip(2)
    chosen = np.zeros(rows.shape[1], np.bool_)
    for row in rows[np.argsort(-misses, kind="stable")[:_WORST]]:
        if parts[chosen | (row != 0)].prod(dtype=np.float64) <= _CELLS_OF_A_PART:
            chosen |= row != 0
    return chosen
