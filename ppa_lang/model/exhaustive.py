"""Settles the cases that no guess did, by programs over all their populations."""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.errors import LimitError, too_much_work
from ppa_lang.model.comparisons import Decision, decide, holding, narrowed
from ppa_lang.model.findings import Findings
from ppa_lang.model.fractions import Trials
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.model import Model
from ppa_lang.model.parts import bound_by_a_part
from ppa_lang.model.programs import efforts
from ppa_lang.model.proofs import at_radius, measure, prove
from ppa_lang.model.sd_search import SdSearch
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway
from ppa_lang.model.witness import Tally, Witness


@dataclass(frozen=True)
class Exhaustive:
    statements: Statements
    model: Model
    cases: Ints
    """The model's, in the group."""
    leeway: Leeway
    findings: Findings
    wants_radii: bool

    @property
    def _tolerance(self) -> Floats:
        return self.findings.tolerance[self.cases]

    def run(self, nearest: Witness) -> None:
        """`nearest` has each case's least-squares population."""
        try:
            lowering = Lowering(self.model, nearest)
        except LimitError as error:
            self.findings.limits.append(str(error))
            self._bound_by_parts(nearest)
            return
        if (portions := min(lowering.portions, len(self.cases))) == 1:
            self._settle(lowering, nearest)
            return
        for some in np.array_split(np.arange(len(self.cases)), portions):
            replace(self, model=self.model.take(some), cases=self.cases[some]).run(nearest.take(some))

    def _bound_by_parts(self, nearest: Witness) -> None:
        for own in np.flatnonzero(~self.findings.witnessed[self.cases])[:, None]:
            near, tolerance = Tally(self.model.take(own).without_sds(), nearest.take(own)), self._tolerance[own[0]]
            bound_by_a_part(self.statements, near, self.cases[own], tolerance, self.leeway, self.findings)

    def _settle(self, lowering: Lowering, nearest: Witness) -> None:
        findings, cases, has_sds = self.findings, self.cases, self.model.has_sds
        is_near = Tally(self.model.without_sds(), nearest).distance() < self._tolerance
        decision = self._decide(lowering)
        # Compared subgroups are held as least squares has them, unless only other proportions give a witness.
        x = np.where((decision.feasible & ~is_near)[:, None], decision.x, lowering.solution(nearest))
        mass = lowering.node_masses(x)
        trials = holding(lowering, np.arange(len(cases)), mass, x)
        # A verified population outweighs a program's refutation.
        is_refuted = decision.refuted & ~findings.witnessed[cases] & ~is_near
        refuted, others = np.flatnonzero(is_refuted), np.flatnonzero(~is_refuted)
        prove(findings, lowering, trials.take(refuted), refuted, cases[refuted], self.leeway)
        unverified = decision.feasible & ~has_sds & ~findings.witnessed[cases]
        self._give_members(lowering, trials, unverified)
        if self.wants_radii:
            measure(findings, trials.take(others), cases[others], self.leeway, is_whole=~has_sds[others])
        if self.model.compares:
            has_radius = is_refuted | ~has_sds if self.wants_radii else is_refuted
            self._free_the_comparisons(np.flatnonzero(has_radius))
        others_hold = is_near | decision.feasible
        for own in np.flatnonzero(has_sds & others_hold)[:, None]:
            # Sizes that nobody stated must not push the means, at which the sds are judged, off the stated ones.
            stated_mass = np.where(np.isnan(self.model.mass[:, own]), np.nan, mass[:, own])
            self._sd_search(own).run(
                trial=holding(lowering, own, stated_mass, x[own]),
                feasible=lowering.witness(own, decision.x[own]),
                least_squares=nearest.take(own),
            )

    def _sd_search(self, own: Ints) -> SdSearch:
        model, case = self.model.take(own), self.cases[own]
        return SdSearch(self.statements, model, case, self.leeway, self.findings, self.wants_radii)

    def _free_the_comparisons(self, own: Ints) -> None:
        """A radius with the compared subgroups held is only an upper bound."""
        findings, cases = self.findings, self.cases[own]
        if len(own):
            low = np.where(findings.refuted[cases], findings.tolerance[cases], 0)
            held = np.minimum(findings.at_most[cases], self.leeway.largest_radius)
            findings.at_least[cases], high = narrowed(Lowering(self.model.take(own)), low, held)
            findings.at_most[cases] = np.where(np.isfinite(findings.at_most[cases]), high, np.inf)

    def _decide(self, lowering: Lowering) -> Decision:
        """On all but the sds."""
        decision, complete = decide(lowering, self._tolerance), np.flatnonzero(~self.model.has_sds)
        self._record(lowering, complete, decision.x[complete])
        effort = float(efforts(lowering.trials).max())
        what = f"{len(self.model.events.cells):,} cells and their figures"
        if self.model.group.family.is_unlisted:
            what, effort = "the related events", max(effort, 4 * self.leeway.effort)
        undecided = ~decision.feasible & ~decision.refuted
        if undecided.any() and effort > self.leeway.effort:
            self.findings.limits.append(str(too_much_work(what, effort)))
        return decision

    def _give_members(self, lowering: Lowering, trials: Trials, unverified: Mask) -> None:
        """A claim about a subgroup that may be empty need not hold strictly in a program, but it must in a witness."""
        if len(own := np.flatnonzero(unverified)):
            self._record(lowering, own, at_radius(trials.take(own), self._tolerance[own].min(), self.leeway)[1])

    def _record(self, lowering: Lowering, own: Ints, x: Floats) -> None:
        if len(own):
            tally = Tally(self.model.without_sds().take(own), lowering.witness(own, x))
            self.findings.record(self.cases[own], tally.distance())
