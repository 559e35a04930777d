"""Judges one case's sds. They make the problem non-convex, so the shares and means are held while they are tried."""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang import limits
from ppa_lang.errors import too_much_work
from ppa_lang.model.claims import Source
from ppa_lang.model.findings import Findings
from ppa_lang.model.fractions import Trials
from ppa_lang.model.guesses import fitted_shares, with_variances
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.model import Model
from ppa_lang.model.moments import Moments
from ppa_lang.model.programs import margins
from ppa_lang.model.proofs import FINE_PRECISION, at_radius, measure, prove
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway
from ppa_lang.model.witness import Tally, Witness, with_less_noise

_FAR_NEARER = 4
"""The least-squares population will do if its distance is less than this many times the radius."""
_HELD_WITHIN_MARGINS = (
    "the sds do not fit the means as stated, and other means within their margins are not tried. "
    "Leave the sds out to judge the rest."
)


@dataclass(frozen=True)
class SdSearch:
    statements: Statements
    model: Model
    case: Ints
    """Its one case, in the group."""
    leeway: Leeway
    findings: Findings
    wants_radii: bool

    @property
    def _tolerance(self) -> Floats:
        return self.findings.tolerance[self.case]

    @property
    def _is_witnessed(self) -> bool:
        return bool(self.findings.witnessed[self.case[0]])

    def run(self, trial: Trials, feasible: Witness, least_squares: Witness) -> None:
        """`trial` has the other figures, which `feasible` meets, unless `least_squares` does."""
        if not self.model.events.overlap_much or self._needs_a_program(feasible):
            self._judge_at(self._held(trial, least_squares))

    def _needs_a_program(self, feasible: Witness) -> bool:
        """With many cells, the sds are first tried at a population that has the other figures."""
        self.findings.record(self.case, Tally(self.model, with_variances(self.model, feasible)).distance())
        cells = len(self.model.events.cells)
        if (effort := cells / limits.CELLS_WITH_SDS) <= self.leeway.effort:
            return self.wants_radii or not self._is_witnessed
        if not self._is_witnessed:
            what = f"the sds of overlapping tables with {cells:,} cells"
            self.findings.limits.append(str(too_much_work(what, effort)))
        return False

    def _held(self, trial: Trials, least_squares: Witness) -> Witness:
        """The shares and means at which the sds are judged.

        Least squares spreads the moves evenly, but it holds open masses, so it may miss a far nearer population.
        """
        (nearness,), (tolerance,) = Tally(self.model.without_sds(), least_squares).distance(), self._tolerance
        if nearness < FINE_PRECISION:
            return least_squares
        lowering, first = Lowering(self.model), np.zeros(1, np.int64)
        (radius,), x = at_radius(trial.without_rounding(), tolerance, self.leeway)
        if nearness < min(tolerance, _FAR_NEARER * radius):
            return least_squares
        if radius < tolerance:
            return lowering.witness(first, x)
        if nearness < tolerance:
            return least_squares
        return lowering.witness(first, at_radius(trial, tolerance, self.leeway)[1])

    def _judge_at(self, held: Witness) -> None:
        fitted = fitted_shares(self.statements, self.model).with_masses(Tally(self.model, held).mass)
        moments = self.findings.moments[int(self.case[0])] = Moments(Lowering(self.model), held, fitted)
        refuted = self._refutes(moments)
        has_margins = self.model.group.has_margins(self.statements.shares, of_sds=False)[0]
        shares_have_room = self.leeway.step or has_margins or self.model.of_source(Source.COUNT)
        if shares_have_room and not self._is_witnessed:
            moments = replace(moments, within_rounding=True)
            refuted = self._refutes(moments)
        if not refuted and not self._is_witnessed:
            # This only looks for a witness. With these finer allowances a refutation would prove nothing.
            self._refutes(replace(moments, lowering=Lowering(_as_a_witness_needs(self.model))))
        if has_margins and not self._is_witnessed:
            self.findings.limits.append(_HELD_WITHIN_MARGINS)
            return
        # If the held figures alone seem not to fit, a solver has failed, and that proves nothing of the sds.
        if refuted and margins(moments.without_sds, self._tolerance).feasible[0]:
            prove(self.findings, moments.lowering, moments.trials, np.zeros(1, np.int64), self.case, self.leeway)
        elif self.wants_radii and not refuted:
            measure(self.findings, moments.trials, self.case, self.leeway)

    def _refutes(self, moments: Moments) -> bool:
        """Solves the program, and also records its solution, which may be a witness."""
        found = margins(moments.trials, self._tolerance)
        self.findings.record(self.case, Tally(self.model, moments.witness(found.x)).distance())
        return bool(found.refuted[0] and not self._is_witnessed)


def _as_a_witness_needs(model: Model) -> Model:
    """With finer allowances for small sds than a solver is sure to meet, so that only a solution counts."""
    claims = [
        replace(each, allowance=with_less_noise(each).allowance) if each.source is Source.SD else each
        for each in model.claims
    ]
    return replace(model, claims=claims)
