"""Puts what programs have shown on record: that some cases cannot hold, and their radii."""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.model.findings import Findings
from ppa_lang.model.fractions import Trials
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import margins, radii
from ppa_lang.model.stating import Leeway

FINE_PRECISION = 1e-9
"""A population at its radius must be nearer to the stated figures than the tightest useful tolerance."""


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


def prove(
    findings: Findings,
    lowering: Lowering,
    trials: Trials,
    own: Ints,
    cases: Ints,
    leeway: Leeway,
    is_whole: bool = True,
) -> None:
    """Takes trials that are refuted at their tolerance. `own` are their cases in the lowering's model."""
    if len(cases):
        findings.refute(cases, findings.tolerance[cases])
        measure(findings, trials, cases, leeway, is_whole)
        findings.proofs.append(Proof(lowering, trials, own, cases, findings.tolerance[cases], is_whole))


def measure(findings: Findings, trials: Trials, cases: Ints, leeway: Leeway, is_whole: Mask | bool = True) -> None:
    """A trial's radius bounds its case's from below, and from above too if it has all of the case's claims."""
    at_least, at_most, _ = radii(trials, leeway.largest_radius)
    at_least = np.maximum(findings.at_least[cases], at_least)
    at_least = np.minimum(at_least, findings.at_most[cases])
    at_most = np.where(is_whole, np.maximum(at_most, at_least), np.inf)
    findings.at_least[cases] = at_least
    findings.at_most[cases] = np.minimum(findings.at_most[cases], at_most)


def at_radius(trials: Trials, tolerance: float, leeway: Leeway) -> tuple[Floats, Floats]:
    """Each trial's radius, and a solution there that gives as many subgroups members as can have any."""
    precision = min(FINE_PRECISION, tolerance / 10)
    _, radius, x = radii(trials, leeway.largest_radius, precision)
    fuller = margins(trials.for_most_members(), radius + precision)
    return radius, np.where(fuller.feasible[:, None], fuller.x, x)
