"""Runs the stages of a repair."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ppa_lang.estimates.columns import grouped
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, concatenated
from ppa_lang.estimates.panels import MEAN, SD, VARIANCE, Panel, estimated_subgroups
from ppa_lang.estimates.share_partitions import full_wordings
from ppa_lang.estimates.wordings import wording_texts
from ppa_lang.population.masses import EMPTY, empty_subgroups, work_out
from ppa_lang.population.population import Population
from ppa_lang.repairs.centres import repair_centres, written_centres
from ppa_lang.repairs.figures import Placement
from ppa_lang.repairs.setting import Setting, set_up
from ppa_lang.repairs.shares import repair_shares
from ppa_lang.repairs.trust import Trust
from ppa_lang.repairs.variances import repair_variances
from ppa_solvers.arrays import Floats, Ints, Mask, number
from ppa_solvers.partitions import combine_at, fill_at
from ppa_solvers.progress import begin
from ppa_solvers.solve import Solver

_LACKS_SHARES = "it lacks shares"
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


def run_stages(estimates: Estimates, trust: Trust, solver: Solver) -> Repaired:
    begin("Repairing shares")
    setting = set_up(estimates, trust, solver)
    population, shares = repair_shares(setting)
    unsolved = np.flatnonzero(~population.solved)
    panels, left_out = [], [RunFrame(unsolved, _left_out(pl.repeat("share", len(unsolved), eager=True), _UNSOLVED))]
    for panel in estimates.panels:
        begin(f"Repairing {panel.layout.kind} targets")
        value, done, lacking = _repair_panel(setting, population, panel)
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
        reason = pl.Series(np.where(lacking[:, columns].any(axis=0), _LACKS_SHARES, _UNSOLVED), dtype=pl.String)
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


def _repair_panel(setting: Setting, population: Population, panel: Panel) -> tuple[Floats, Mask, Mask]:
    """The repaired values, which columns were repaired, and which estimates lack a share."""
    placement = Placement(setting, population, panel)
    lacking = placement.lacking_shares()
    figures, (on_nodes, done) = repair_centres(placement, population.solved[panel.layout.run] & ~lacking.any(axis=0))
    centre = written_centres(figures, on_nodes)
    if panel.layout.kind != "numeric":
        return centre, done, lacking
    mean = np.full(placement.mass.shape, np.nan)
    fill_at(mean, placement.node, np.where(figures.stated & placement.moves & done, centre[:, 0], np.nan))
    sd, solved = repair_variances(placement, mean, done)
    value = np.empty(panel.value.shape)
    value[:, MEAN], value[:, SD] = centre[:, 0], sd[:, 0]
    value[:, VARIANCE] = np.where(
        sd[:, 0] == np.sqrt(panel.value[:, VARIANCE]), panel.value[:, VARIANCE], sd[:, 0] ** 2
    )
    return np.where(np.isnan(panel.value), np.nan, value), done & solved, lacking
