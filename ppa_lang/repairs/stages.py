"""Runs the stages of a repair."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, number
from ppa_arrays.partitions import combine_at, fill_at
from ppa_arrays.progress import begin
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, concatenated
from ppa_lang.estimates.panels import MEAN, SD, VARIANCE, estimated_subgroups
from ppa_lang.estimates.share_partitions import full_wordings
from ppa_lang.files.columns import grouped
from ppa_lang.files.wordings import wording_texts
from ppa_lang.model.groups import coupled_groups, uncoupled
from ppa_lang.model.shares.masses import EMPTY, empty_subgroups, work_out
from ppa_lang.model.shares.population import Population
from ppa_lang.repairs.centres import centre_figures, repair_centres, written_centres
from ppa_lang.repairs.coupled import repair_coupled
from ppa_lang.repairs.figures import Figures, Placement
from ppa_lang.repairs.setting import Setting, set_up
from ppa_lang.repairs.share_stage import repair_shares
from ppa_lang.repairs.trust import Trust
from ppa_lang.repairs.variances import repair_variances
from ppa_solvers.problem import Distance, Solution
from ppa_solvers.solve import Solver

_LACKS_SHARES = "it lacks shares"
_BREAKS_RULES = "no figures were found that obey its `require` rules with this run's shares"
_UNSOLVED = "no solver's answer could be verified"


@dataclass(frozen=True)
class Repaired:
    """Arrays shaped like the estimates', with the columns that were repaired."""

    estimates: Estimates
    replaced_rows: int
    shares: Floats
    population: Population
    node: Ints
    """Each subgroup's node in the population, or -1."""
    panels: list[tuple[Floats, Mask]]
    left_out: RunFrame
    vanished: tuple[Ints, Ints]
    """Wordings of subgroups, with their runs, that the repaired shares leave empty although none of them says so."""


def run_stages(estimates: Estimates, trust: Trust, solver: Solver, distance: Distance = "l2") -> Repaired:
    begin("Repairing shares")
    setting = set_up(estimates, trust, solver, distance)
    population, shares = repair_shares(setting)
    unsolved = np.flatnonzero(~population.solved)
    panels, left_out = [], [RunFrame(unsolved, _left_out(pl.repeat("share", len(unsolved), eager=True), _UNSOLVED))]
    for panel, (figures, solution, lacking, ruled) in zip(estimates.panels, _repair_centres(setting, population)):
        value, done = _with_variances(figures, *solution)
        # The options of a `probability each` are repaired or left out together.
        whole = number(panel.layout.run, panel.layout.target)[0]
        columns = np.flatnonzero(~done)
        columns = columns[number(whole[columns])[1]]
        panels.append((value, ~np.isin(whole, whole[columns])))
        column, question = np.nonzero(lacking[:, columns].T)
        first = number(column, panel.subgroup[question])[1]
        within = np.tile(panel.layout.view.within, (len(first), 1))
        needs = grouped(
            wording_texts(estimates.graph.space, full_wordings(within, panel.wordings[question[first]])),
            column[first],
            len(columns),
        )
        unsolved_as = np.where(ruled[columns], _BREAKS_RULES, _UNSOLVED)
        reason = pl.Series(np.where(lacking[:, columns].any(axis=0), _LACKS_SHARES, unsolved_as), dtype=pl.String)
        frame = _left_out(estimates.target_names.gather(panel.layout.target[columns]), reason).with_columns(needs=needs)
        left_out.append(RunFrame(panel.layout.run[columns], frame))
    vanished = _vanished(setting, population)
    replaced = setting.statements.replaced_rows
    return Repaired(estimates, replaced, shares, population, setting.node, panels, concatenated(left_out), vanished)


def _vanished(setting: Setting, population: Population) -> tuple[Ints, Ints]:
    """Their estimates are kept as given, so the file must say that they have no members."""
    statements, shares = setting.statements, setting.estimates.shares
    hidden = (population.mass < EMPTY) & population.solved
    if not hidden.any():
        return np.zeros((0, 0), np.int64), np.zeros(0, np.int64)
    identities = setting.estimates.graph.identities
    evident = work_out(identities, replace(statements.ratios, value=population.ratios.value)).mass
    named = estimated_subgroups(setting.estimates.panels, evident.shape)
    combine_at(np.logical_or, named, shares.base, ~np.isnan(shares.value))
    named &= (setting.node >= 0)[:, None] & ~empty_subgroups(identities, evident)
    subgroup, run = np.nonzero(named & hidden[setting.node])
    return setting.statements.wordings(subgroup), run


def _left_out(target: pl.Series, reason: pl.Series | str) -> pl.DataFrame:
    nothing: Ints = np.zeros(0, np.int64)
    needs = grouped(pl.Series([], dtype=pl.String), nothing, len(target))
    return pl.DataFrame({"target": target}).with_columns(reason=pl.lit(reason), needs=needs)


def _repair_centres(setting: Setting, population: Population) -> list[tuple[Figures, Solution, Mask, Mask]]:
    """For each panel: what was projected, the result, the estimates that lack a share, and the columns under rules."""
    groups, found = coupled_groups(setting.estimates), {}
    smaller = {} if groups else _on_smaller_tables(setting, population)
    for panel in setting.estimates.panels:
        begin(f"Repairing {panel.layout.kind} targets")
        placement = Placement(*smaller.get(id(panel), (setting, population)), panel)
        lacking = placement.lacking_shares()
        wanted = (population.solved & placement.population.solved)[panel.layout.run] & ~lacking.any(axis=0)
        figures = centre_figures(placement, wanted)
        found[id(panel)] = figures, repair_centres(figures, wanted & uncoupled(panel, groups)), lacking, wanted & False
    for group in groups:
        begin("Repairing linked targets")
        group = group.take(population.solved[group.run])
        values, solved = repair_coupled(
            setting, population, group, [found[id(member.panel)][0] for member in group.members]
        )
        for member, value in zip(group.members, values):
            _, (on_nodes, done), lacking, ruled = found[id(member.panel)]
            cases = np.flatnonzero(member.column >= 0)
            columns = member.column[cases]
            on_nodes[..., columns] = np.clip(value[..., cases], *(bound[columns] for bound in member.panel.bounds))
            done[columns], ruled[columns] = solved[cases] & ~lacking[:, columns].any(axis=0), bool(group.family.rules)
    return list(found.values())


def _on_smaller_tables(setting: Setting, population: Population) -> dict[int, tuple[Setting, Population]]:
    """Targets that are left out for lack of shares can tie many attributes into one table, which the rest need not."""
    panels = setting.estimates.panels
    if len(panels) < 2 or not population.drift.any():
        return {}
    rest = [each for each in panels if not Placement(setting, population, each).lacking_shares().any(axis=0).all()]
    if len(rest) in (0, len(panels)):
        return {}
    smaller = set_up(replace(setting.estimates, panels=rest), setting.trust, setting.solver, setting.distance)
    return dict.fromkeys(map(id, rest), (smaller, repair_shares(smaller)[0]))


def _with_variances(figures: Figures, on_nodes: Floats, done: Mask) -> tuple[Floats, Mask]:
    """A panel's repaired values, and which columns were repaired."""
    placement, panel, centre = figures.placement, figures.placement.panel, written_centres(figures, on_nodes)
    if panel.layout.kind != "numeric":
        return centre, done
    mean = np.full(placement.mass.shape, np.nan)
    fill_at(mean, placement.node, np.where(figures.stated & placement.moves & done, centre[:, 0], np.nan))
    sd, solved = repair_variances(placement, mean, done)
    value = np.empty(panel.value.shape)
    value[:, MEAN], value[:, SD] = centre[:, 0], sd[:, 0]
    value[:, VARIANCE] = np.where(
        sd[:, 0] == np.sqrt(panel.value[:, VARIANCE]), panel.value[:, VARIANCE], sd[:, 0] ** 2
    )
    return np.where(np.isnan(panel.value), np.nan, value), done & solved
