"""Runs the stages of a repair."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, number
from ppa_arrays.partitions import combine_at
from ppa_arrays.progress import begin
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, concatenated
from ppa_lang.estimates.panels import Panel, estimated_subgroups
from ppa_lang.estimates.share_partitions import full_wordings
from ppa_lang.files.columns import grouped
from ppa_lang.files.wordings import wording_texts
from ppa_lang.model.groups import Group, all_groups
from ppa_lang.model.pooled import Fitted
from ppa_lang.model.shares.masses import EMPTY, empty_subgroups, work_out
from ppa_lang.model.shares.population import Population
from ppa_lang.model.shares.statements import Statements
from ppa_lang.repairs.figures import Placement
from ppa_lang.repairs.group_repair import GroupRepair
from ppa_lang.repairs.inputs import Inputs, set_up
from ppa_lang.repairs.share_stage import repair_shares
from ppa_lang.repairs.trust import Trust
from ppa_solvers.problem import Distance
from ppa_solvers.solve import Solver

_LACKS_SHARES = "it lacks shares"
_BREAKS_RULES = "no figures were found that obey its `require` rules with this run's shares"
_UNSOLVED = "no solver's answer could be verified"
_LEFT_OUT = pl.Schema({"target": pl.String(), "reason": pl.String(), "needs": pl.List(pl.String)})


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
    by_kl: int
    """How many targets and sets of shares took the KL projection, as least squares would have made a certainty."""
    at_open_shares: int
    """How many targets have figures that moved to fit a split whose shares nobody stated."""


class _Gathered:
    """One panel's results, from the groups that hold its columns."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.value: Floats = np.empty(panel.value.shape)
        self.done, self.ruled = np.zeros((2, len(panel.layout.run)), np.bool_)
        self.lacking = np.zeros(panel.value[:, 0].shape, np.bool_)

    def put(self, repair: GroupRepair, index: int) -> None:
        column = repair.group.members[index].column
        cases = slice(None) if (column >= 0).all() else column >= 0
        value, column = np.where(np.isnan(repair.placements[index].value), np.nan, repair.values[index]), column[cases]
        self.value[..., column], self.lacking[:, column] = value[..., cases], repair.lacking[index][:, cases]
        self.done[column], self.ruled[column] = repair.done[index][cases], bool(repair.group.family.rules)

    def whole_targets(self) -> tuple[Mask, Ints]:
        """The options of a `probability each` are written or left out together: which are, and one of each other."""
        if self.done.all():
            return self.done, np.zeros(0, np.int64)
        whole, columns = number(self.panel.layout.run, self.panel.layout.target)[0], np.flatnonzero(~self.done)
        columns = columns[number(whole[columns])[1]]
        return ~np.isin(whole, whole[columns]), columns

    def left_out(self, estimates: Estimates, columns: Ints) -> RunFrame:
        panel, lacking = self.panel, self.lacking[:, columns]
        column, question = np.nonzero(lacking.T)
        first = number(column, panel.subgroup[question])[1]
        wordings = full_wordings(np.tile(panel.layout.view.within, (len(first), 1)), panel.wordings[question[first]])
        needs = grouped(wording_texts(estimates.graph.space, wordings), column[first], len(columns))
        reason = np.select([lacking.any(axis=0), self.ruled[columns]], [_LACKS_SHARES, _BREAKS_RULES], _UNSOLVED)
        target = estimates.target_names.gather(panel.layout.target[columns])
        return RunFrame(
            panel.layout.run[columns], pl.DataFrame({"target": target, "reason": reason, "needs": needs}, _LEFT_OUT)
        )


def run_stages(
    estimates: Estimates,
    trust: Trust,
    solver: Solver = "auto",
    distance: Distance | None = None,
    effort: float = 1,
    given_up: Mask | bool = False,
) -> Repaired:
    """With no `distance`, it is least squares, except where that would make a certainty.

    The runs that are `given_up` are left out.
    """
    if estimates.shares.margins is not None:
        from ppa_lang.repairs.share_intervals import with_exact_shares

        estimates = with_exact_shares(estimates, effort)
    inputs = set_up(estimates, trust, solver, distance, effort)
    repaired = _repaired(inputs, given_up)
    if inputs.events.joint is not None and (repaired.left_out.frame["reason"] != _LACKS_SHARES).any():
        listed = inputs.with_more_cells()
        return repaired if listed.events.joint is not None else _repaired(listed, given_up)
    return repaired


def _repaired(inputs: Inputs, given_up: Mask | bool) -> Repaired:
    begin("Repairing shares")
    estimates = inputs.estimates
    population, shares = repair_shares(inputs)
    population = replace(population, solved=population.solved & ~np.asarray(given_up))
    as_written = cache(lambda: _as_written(inputs, population, shares))
    groups = [group for group in all_groups(estimates) if group.members]
    gathered, by_kl = {id(panel): _Gathered(panel) for panel in estimates.panels}, int(population.by_kl.sum())
    at_open_shares = 0
    for group, (own_inputs, own) in zip(groups, _populations(inputs, population, groups)):
        begin(
            "Repairing linked targets" if group.coupled else f"Repairing {group.members[0].panel.layout.kind} targets"
        )
        has_shares = (population.solved & own.solved)[group.run]
        repair = GroupRepair(own_inputs, group, Fitted.of(own_inputs.events, own, group.run), has_shares, as_written)
        by_kl += int(repair.by_kl[group.without_blanks().targets.case].sum())
        at_open_shares += repair.at_open_shares
        for index, member in enumerate(group.members):
            gathered[id(member.panel)].put(repair, index)

    unsolved = np.flatnonzero(~population.solved)
    of_shares = pl.DataFrame([("share", _UNSOLVED, [])] * len(unsolved), _LEFT_OUT, orient="row")
    panels, left_out = [], [RunFrame(unsolved, of_shares)]
    for each in gathered.values():
        done, columns = each.whole_targets()
        panels.append((each.value, done))
        if len(columns):
            left_out.append(each.left_out(estimates, columns))
    replaced, vanished = inputs.statements.replaced_rows, _vanished(inputs, population)
    return Repaired(
        estimates,
        replaced,
        shares,
        population,
        inputs.events.node,
        panels,
        concatenated(left_out),
        vanished,
        by_kl,
        at_open_shares,
    )


def _populations(inputs: Inputs, population: Population, groups: list[Group]) -> list[tuple[Inputs, Population]]:
    """Each group's. Targets that lack shares can tie many attributes into one table, which the rest need not."""
    whole = [(inputs, population)] * len(groups)
    if len(inputs.estimates.panels) < 2 or not population.drift.any() or any(group.coupled for group in groups):
        return whole
    placements = (
        Placement(inputs, Fitted.of(inputs.events, population, group.run), group.members[0]) for group in groups
    )
    rest = {id(each.panel): each.panel for each in placements if not each.lacking_shares.any(axis=0).all()}
    if len(rest) in (0, len(inputs.estimates.panels)):
        return whole
    smaller = inputs.with_panels(list(rest.values()))
    own = smaller, repair_shares(smaller)[0]
    return [own if id(group.members[0].panel) in rest else (inputs, population) for group in groups]


def _as_written(inputs: Inputs, population: Population, repaired: Floats) -> Statements:
    """With counts as the shares that they stand for."""
    shares, mass, node = inputs.estimates.shares, population.mass, inputs.events.node
    with np.errstate(invalid="ignore", divide="ignore"):
        value = np.where(shares.counted[:, None], mass[node[shares.part]] / mass[node[shares.base]], repaired)
    counts = repaired.ravel()[shares.slot[len(shares.slot) - len(shares.answers.count) :]]
    shares = replace(
        shares,
        value=np.where(np.isnan(shares.value), np.nan, value),
        answers=replace(shares.answers, count=counts),
        margins=None,
    )
    return Statements(replace(inputs.estimates, shares=shares))


def _vanished(inputs: Inputs, population: Population) -> tuple[Ints, Ints]:
    """Their estimates are kept as given, so the file must say that they have no members."""
    statements, shares, node = inputs.statements, inputs.estimates.shares, inputs.events.node
    hidden = (population.mass < EMPTY) & population.solved
    if not hidden.any():
        return np.zeros((0, 0), np.int64), np.zeros(0, np.int64)
    identities = inputs.estimates.graph.identities
    evident = work_out(identities, replace(statements.ratios, value=population.ratios.value)).mass
    named = estimated_subgroups(inputs.estimates.panels, evident.shape)
    combine_at(np.logical_or, named, shares.base, ~np.isnan(shares.value))
    named &= (node >= 0)[:, None] & ~empty_subgroups(identities, evident)
    subgroup, run = np.nonzero(named & hidden[node])
    return statements.wordings(subgroup), run
