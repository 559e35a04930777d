"""What `diagnose` finds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, add_by, find, number
from ppa_arrays.progress import begin
from ppa_lang.checks.block import VIOLATED
from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.checks.checker import Checked
from ppa_lang.checks.items import named, rule_texts
from ppa_lang.checks.verdicts import CONSISTENT, NAMES, Marks
from ppa_lang.diagnosis.clearing import clearing_changes
from ppa_lang.diagnosis.suspects import Search, Suspects
from ppa_lang.estimates.listing import RunFrame, concatenated
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.files.columns import grouped, numbers, texts
from ppa_lang.model.conflicts import Argument, argue, find_conflicts
from ppa_lang.model.groups import Group, judged_groups
from ppa_lang.model.programs import COARSE_PRECISION
from ppa_lang.model.proofs import Proof
from ppa_lang.model.rules import rules_of
from ppa_lang.model.search import NO_RADIUS, search
from ppa_lang.model.subsets import Subsets

_FIGURE: dict[str, Any] = dict.fromkeys(("target", "given", "outcome"), pl.String) | {
    "value": pl.Float64,
    "rows": pl.List(pl.String),
}
_CONFLICT: dict[str, Any] = {
    **dict.fromkeys(("target", "outcome"), pl.String),
    **dict.fromkeys(("radius", "tolerance"), pl.Float64),
    "estimates": pl.List(pl.Struct(_FIGURE | {"at_limit": pl.Float64, "limit": pl.Float64})),
    "rules": pl.List(pl.String),
    **dict.fromkeys(("changes", "explanations"), pl.Int64),
}
_SUSPECT: dict[str, Any] = _FIGURE | {
    "fits": pl.Float64,
    **dict.fromkeys(("explains", "option"), pl.String),
    "explanation": pl.Int64,
    "tied": pl.Boolean,
    "remaining": pl.Float64,
    "clears": pl.String,
}


class Explained(NamedTuple):
    conflicts: RunFrame
    suspects: RunFrame


class DiagnosisTables:
    """Conflicts and suspects are sought when first asked for."""

    def __init__(self, checked: Checked) -> None:
        self.report = CheckTables(checked, ())
        """What `check` says of the same estimates."""
        self.runs = self.report.runs
        self._groups = [_Diagnoser(checked, group) for group in judged_groups(checked.estimates)]
        run, frame = concatenated([each.radii() for each in self._groups])
        order = np.lexsort((frame["order"].to_numpy(), run))
        self.radius_rows = RunFrame(run[order], frame[order].drop("order"))
        self.with_a_conflict = sum(len(proof.case) for each in self._groups for proof in each.findings.proofs)
        self.without_a_conflict = sum(len(each.only_locally_violated) for each in self._groups)
        """How many cases are inconsistent in each way."""

    @cached_property
    def explained(self) -> Explained:
        return self.explain(max(self.with_a_conflict, self.without_a_conflict))

    def explain(self, count: int) -> Explained:
        """So many cases with a conflict, those with the largest radii; and so many without one."""
        nothing, left = np.zeros(0, np.int64), count
        conflicts = [RunFrame(nothing, pl.DataFrame(schema=_CONFLICT))]
        suspects = [RunFrame(nothing, pl.DataFrame(schema=_SUSPECT))]
        for group, proof in self._worst_proofs(count):
            conflict, suspect = group.conflicts_and_suspects(proof)
            conflicts.append(conflict)
            suspects += suspect
        for group in self._groups:
            if len(cases := group.only_locally_violated[:left]):
                suspects.append(group.clearing(cases))
                left -= len(cases)
        return Explained(concatenated(conflicts), concatenated(suspects))

    def _worst_proofs(self, count: int) -> Iterator[tuple[_Diagnoser, Proof]]:
        proofs = [(group, proof) for group in self._groups for proof in group.findings.proofs]
        radius = np.concatenate([np.zeros(0), *(group.at_least[proof.case] for group, proof in proofs)])
        is_wanted = np.argsort(np.argsort(-radius, kind="stable")) < count
        for group, proof in proofs:
            own, is_wanted = np.split(is_wanted, [len(proof.case)])
            if own.any():
                yield group, proof.take(np.flatnonzero(own))


class _Diagnoser:
    def __init__(self, checked: Checked, group: Group) -> None:
        self.checked, self.estimates, self.group = checked, checked.estimates, group
        begin("Finding radii")
        self.tolerance = group.tolerances(self.estimates.graph.spec, checked.given_tolerance)
        self.findings = search(checked.statements, group, self.tolerance, checked.leeway, radii=True)
        self.at_least, self.at_most = (
            np.where(each <= NO_RADIUS, 0, each) for each in (self.findings.at_least, self.findings.at_most)
        )
        self.radius = np.where(self.at_most - self.at_least <= COARSE_PRECISION, self.at_least, np.nan)

    def radii(self) -> RunFrame:
        (case, target, option), verdicts = self.group.targets, self.checked.verdicts
        row = find(
            np.column_stack([verdicts.run, verdicts.target, verdicts.option]),
            np.column_stack([self.group.run[case], target, option]),
        )
        verdict = verdicts.verdict[row]
        held = any(rule.compares for rule in rules_of(self.estimates.graph, self.group.family))
        columns = {
            "target": self.estimates.target_names.gather(target),
            "outcome": self.estimates.outcome_names(target, option),
            "radius": numbers(self.radius[case]),
            "tolerance": self.tolerance[case],
            "consistent": verdict == CONSISTENT,
            "shares_held": np.full(len(case), held) & np.isnan(self.radius[case]),
            "verdict": texts(list(NAMES), verdict),
            "at_least": self.at_least[case],
            "at_most": np.minimum(self.at_most[case], self.checked.leeway.largest_radius),
            "order": np.where(target < FIRST_TARGET, np.iinfo(np.int32).max, target),
        }
        return RunFrame(self.group.run[case], pl.DataFrame(columns))

    def conflicts_and_suspects(self, proof: Proof) -> tuple[RunFrame, list[RunFrame]]:
        begin("Finding conflicts")
        subsets = Subsets(proof)
        conflicts = find_conflicts(subsets, list(range(len(proof.case))))
        argument = argue(subsets, conflicts)
        figures, about = self._figures(proof, argument)
        begin("Finding suspects")
        suspects = Suspects(subsets, self.estimates.shares)
        found = suspects.search(conflicts) if proof.is_whole else dict.fromkeys(conflicts, Search([], 1))
        explanations = np.array([len(each.explanations) for each in found.values()])
        is_rule = argument.entry < 0
        rules = pl.Series(rule_texts(proof.lowering, argument.item[is_rule]), dtype=pl.String)
        columns = [
            *about,
            self.at_least[proof.case],
            proof.tolerance,
            grouped(figures.to_struct(), argument.trial[~is_rule], len(proof.case)),
            grouped(rules, argument.trial[is_rule], len(proof.case)),
            [each.at_least for each in found.values()],
            explanations,
        ]
        listed = RunFrame(self.group.run[proof.case], pl.DataFrame(dict(zip(_CONFLICT, columns)), _CONFLICT))
        if not explanations.any():
            return listed, []
        fits = suspects.fits(found, self.checked.leeway.largest_radius)
        frame = named(self.estimates, proof.lowering, proof.own_case[fits.trial], fits.item, fits.entry).frame(
            self.estimates
        )
        frame = frame.with_columns(
            value=fits.stated,
            fits=numbers(fits.fits),
            explains=about[0].gather(fits.trial),
            option=about[1].gather(fits.trial),
            explanation=fits.explanation,
            tied=explanations[fits.trial] > 1,
            remaining=numbers(np.where(fits.remaining <= NO_RADIUS, 0, fits.remaining)),
            clears=pl.lit("conflict"),
        )
        return listed, [RunFrame(self.group.run[proof.case[fits.trial]], frame.select(*_SUSPECT))]

    def _figures(self, proof: Proof, argument: Argument) -> tuple[pl.DataFrame, tuple[pl.Series, pl.Series]]:
        """The conflicts' figures; and the target of each conflict: its first figure's, else its case's first."""
        own = argument.take(argument.entry >= 0)
        figures = named(self.estimates, proof.lowering, proof.own_case[own.trial], own.item, own.entry)
        frame = figures.frame(self.estimates).with_columns(
            value=own.stated, at_limit=numbers(own.at_limit), limit=numbers(own.limit)
        )
        lead, (trials, first) = np.full(len(proof.case), -1), np.unique(own.trial, return_index=True)
        lead[trials] = figures.target[first]
        case, target, _ = self.group.targets
        row = find(np.column_stack([case, target]), np.column_stack([proof.case, lead]))
        return frame.select(*_FIGURE, "at_limit", "limit"), self._names(np.where(row < 0, find(case, proof.case), row))

    def _names(self, rows: Ints) -> tuple[pl.Series, pl.Series]:
        _, target, option = self.group.targets
        return self.estimates.target_names.gather(target[rows]), self.estimates.outcome_names(
            target[rows], option[rows]
        )

    @cached_property
    def only_locally_violated(self) -> Ints:
        """The cases that are inconsistent although they have a witness."""
        local = [block for block in self.checked.blocks if block.kind != "joint"]
        violated = Marks(self.estimates, local, lambda block: np.asarray(block.status == VIOLATED))
        failing = violated.of_targets(self.group) | violated.of_shares[self.group.run]
        return np.flatnonzero(failing & self.findings.witnessed)

    def clearing(self, cases: Ints) -> RunFrame:
        """Their suspects."""
        begin("Finding suspects")
        changes = clearing_changes(self.checked, self.group.take(cases))
        figure, first = number(changes.figure)
        entry, of_entry = number(figure, changes.row.question)
        stated: Floats = add_by(entry, changes.row.value, len(of_entry)) / np.bincount(entry, minlength=len(of_entry))
        order = np.lexsort((-np.abs(changes.fits[of_entry] - stated), figure[of_entry]))
        most = order[np.diff(figure[of_entry][order], prepend=-1) > 0]
        by_figure, case = np.argsort(figure, kind="stable"), cases[changes.case[first]]
        explains, option = self._names(find(self.group.targets.case, case))
        frame = self.estimates.dump.spelled(changes.row.origin[of_entry[most]]).with_columns(
            value=stated[most],
            rows=grouped(
                self.estimates.dump.origins.places(changes.row.origin[by_figure]), figure[by_figure], len(first)
            ),
            fits=changes.fits[of_entry[most]],
            explains=explains,
            option=option,
            explanation=1,
            tied=False,
            remaining=None,
            clears=pl.lit("local checks"),
        )
        return RunFrame(self.group.run[case], frame.select(*_SUSPECT).cast(_SUSPECT))  # type: ignore[arg-type]
