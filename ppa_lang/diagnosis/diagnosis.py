"""What `diagnose` finds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ppa_arrays.progress import begin
from ppa_lang.diagnosis.cases import Judge
from ppa_lang.diagnosis.conflicts import find_conflicts, spell_out
from ppa_lang.diagnosis.subsets import Subsets
from ppa_lang.diagnosis.suspects import fit, search
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, concatenated, with_runs
from ppa_lang.files.columns import grouped, numbers
from ppa_lang.model.families import share_rules
from ppa_lang.model.groups import Group, all_groups


@dataclass(frozen=True)
class Diagnosis:
    """Its frames start with the run columns."""

    runs: pl.DataFrame
    radius_rows: RunFrame
    conflict_rows: RunFrame
    suspect_rows: RunFrame

    @property
    def consistent(self) -> bool:
        return bool(self.radius_rows.frame["consistent"].all())

    @cached_property
    def radius(self) -> pl.DataFrame:
        return with_runs(self.runs, *self.radius_rows)

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        return with_runs(self.runs, *self.conflict_rows)

    @cached_property
    def suspects(self) -> pl.DataFrame:
        return with_runs(self.runs, *self.suspect_rows)

    def __repr__(self) -> str:
        return (
            f"<Diagnosis: {self.conflict_rows.frame.height:,} conflicts in {self.radius_rows.frame.height:,} "
            f"targets of runs>"
        )


def diagnose_estimates(estimates: Estimates, tolerance: float | None, step: float) -> Diagnosis:
    judge = Judge(estimates, step)
    parts = [_diagnose(judge, group, tolerance) for group in all_groups(estimates)]
    return Diagnosis(estimates.dump.runs, *(concatenated(list(each)) for each in zip(*parts)))


def _diagnose(judge: Judge, group: Group, given: float | None) -> tuple[RunFrame, RunFrame, RunFrame]:
    estimates, spec, claims = judge.estimates, judge.estimates.graph.spec, judge.claims(group)
    case, target, option = judge.targets_of(group)
    by_target = np.array(
        [given or spec.tolerance] * 2 + [given or each.tolerance or spec.tolerance for each in spec.targets.values()]
    )
    tolerance = np.ones(len(group.run))
    np.minimum.at(tolerance, case, by_target[target])
    begin("Finding radii")
    radius = claims.radii()[0]
    consistent = np.round(radius, 12) < tolerance
    begin("Finding conflicts")
    subsets = Subsets(claims, tolerance)
    conflicts = find_conflicts(subsets, np.flatnonzero(~consistent).tolist())
    of_row, claim, limit, at_limit = spell_out(subsets, conflicts)
    begin("Finding suspects")
    found = search(subsets, conflicts)
    fits = fit(subsets, found)

    names, outcomes = estimates.target_names.gather(target), estimates.outcome_names(target, option)
    radii = {
        "target": names,
        "outcome": outcomes,
        "radius": radius[case],
        "tolerance": tolerance[case],
        "consistent": consistent[case],
    }
    radii["shares_held"] = np.full(len(case), judge.holds_shares(group))

    # Linked targets have one conflict and one set of suspects, which go under the first of them.
    first = np.zeros(len(group.run), np.int64)
    first[case[::-1]] = np.arange(len(case))[::-1]
    cases = np.array(list(conflicts), np.int64)
    items = judge.described(claims, claim).with_columns(at_limit=numbers(at_limit), limit=numbers(limit))
    rules = [rule.text for rule in (*group.family.rules, *share_rules(spec))]
    listed = pl.DataFrame(
        {
            "target": names.gather(first[cases]),
            "outcome": outcomes.gather(first[cases]),
            "radius": radius[cases],
            "tolerance": tolerance[cases],
            "estimates": grouped(items.to_struct(), np.searchsorted(cases, of_row), len(cases)),
            "rules": pl.Series([rules] * len(cases), dtype=pl.List(pl.String)),
            "changes": pl.Series([found[each].at_least for each in conflicts], dtype=pl.Int64),
            "explanations": pl.Series([len(found[each].explanations) for each in conflicts], dtype=pl.Int64),
        }
    )
    suspects = judge.described(claims, fits.claim).with_columns(
        fits=numbers(fits.fits),
        explains=names.gather(first[fits.case]),
        option=outcomes.gather(first[fits.case]),
        explanation=fits.explanation,
        tied=listed["explanations"].gather(np.searchsorted(cases, fits.case)) > 1,
        remaining=fits.remaining,
    )
    return (
        RunFrame(group.run[case], pl.DataFrame(radii)),
        RunFrame(group.run[cases], listed),
        RunFrame(group.run[fits.case], suspects),
    )
