"""Bounds on questions that were not asked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, join
from ppa_arrays.progress import begin
from ppa_lang.audience import command, option
from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.checks.checker import run_checks
from ppa_lang.diagnosis.probe import Probe
from ppa_lang.diagnosis.unasked import SLACKS, Asked, magnitude, unanswered, without_noise
from ppa_lang.errors import DumpError, LimitError, OptionError
from ppa_lang.estimates.estimates import Estimates, averaged, with_target
from ppa_lang.estimates.listing import RunFrame, concatenated
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.files.columns import numbers
from ppa_lang.files.wordings import parse_wordings
from ppa_lang.graph.tables import including
from ppa_lang.language.names import Names
from ppa_lang.model.comparisons import holding
from ppa_lang.model.fractions import ENTRIES_AT_ONCE, Trials, row_values
from ppa_lang.model.groups import Group, Member, all_groups
from ppa_lang.model.guesses import fitted_shares
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import PRECISION, Questions, margins, radii, ranges, require_effort
from ppa_lang.model.rules import rules_of
from ppa_lang.model.shares.masses import EMPTY
from ppa_lang.model.shares.population import same_drift
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models
from ppa_lang.text import shown

_FEW = 4
"""With more questions of each case, those that are determined are found first, all at once."""


@dataclass(frozen=True)
class BoundTables:
    runs: pl.DataFrame
    rows: RunFrame
    clash: CheckTables | None
    """The checks of the figures that no population has exactly, if there are any."""


def find_bounds(
    estimates: Estimates, target_name: str, given: str | None, within: float, leeway: Leeway
) -> BoundTables:
    spec, names = estimates.graph.spec, Names(estimates.graph.spec.targets)
    if (index := names.find(target_name)) is None:
        raise OptionError(f"{option('target')}: {names.complaint(target_name, 'a target of the spec')}")
    estimates, subgroup = with_target(estimates, FIRST_TARGET + index), None
    if given is not None:
        view = estimates.graph.views[spec.targets[names.known[index]].within]
        estimates, subgroup = _with_subgroup(estimates, view.within, given)
    statements, parts, clashing = Statements(estimates), [], []
    begin("Finding bounds")
    for group, member in _members(estimates, FIRST_TARGET + index):
        cases = np.arange(len(group.run))
        if subgroup is None:
            asked = unanswered(member, len(estimates.graph.rows))
        else:
            asked = Asked.of(member, np.full(len(cases), subgroup), cases)
        lower, upper, radius, room = _bounds(statements, group, member, asked, leeway, within)
        run, frame = asked.named(estimates, group, member, given and given.strip())
        held = any(rule.compares for rule in rules_of(estimates.graph, group.family))
        frame = frame.with_columns(
            lower=numbers(lower), upper=numbers(upper), within=room, shares_held=held, radius=radius
        )
        parts.append(RunFrame(run, frame))
        clashing.append(group.take(np.unique(asked.case[radius > 0])))
    return BoundTables(estimates.dump.runs, concatenated(parts), _checks_of(estimates, clashing, leeway))


def _with_subgroup(estimates: Estimates, within: Ints, given: str) -> tuple[Estimates, int]:
    space = estimates.graph.space
    wording, causes = parse_wordings(space, pl.Series([given]))
    rows, exists = space.narrow(space.everyone(), np.hstack([wording, within[None]]))
    if causes or not exists[0]:
        cause = causes.get(0, f"the subgroup {shown(given)} cannot exist for this target")
        raise OptionError(f"{option('given')}: {cause}")
    graph, found = including(estimates.graph, rows)
    return replace(estimates, graph=graph), int(found[0])


def _members(estimates: Estimates, target: int) -> Iterator[tuple[Group, Member]]:
    for group in all_groups(estimates):
        for index, member in enumerate(group.members):
            if (cases := (member.column >= 0) & (member.panel.layout.target[member.column] == target)).any():
                taken = group.take(cases)
                yield taken, taken.members[index]


def _bounds(
    statements: Statements, group: Group, member: Member, asked: Asked, leeway: Leeway, within: float
) -> Floats:
    """For each question: its lower and upper bound, what its case's radius is at least, and the tolerance used."""
    found, unit = np.zeros((4, len(asked.case))), magnitude(member)[asked.case]
    for cases, model in models(statements, group, leeway, [asked.subgroup]) if len(asked.case) else ():
        if isinstance(model, LimitError):
            raise model
        lowering = Lowering(model)
        trials = _with_rules(statements, lowering)
        require_effort(trials)
        radius, enough, x = radii(trials, leeway.largest_radius)
        if not x.any(axis=1).all():
            cause = "no population has the known shares and obeys the spec's `require` rules"
            raise DumpError(f"{cause}. Run {command('check')}.")
        radius = np.where(radius > PRECISION, radius, 0)
        room = np.maximum(np.where(enough > PRECISION, enough, 0), within)
        case, question = join(cases, asked.case)
        own = asked.take(question)._replace(case=case)
        found[:2, question] = _extremes(lowering, trials, member, own, room, unit[question])
        _refuse_unsolved(found[:2, question], row_values(own.rows(lowering, member)[1], x, case))
        found[2:, question] = radius[case], room[case]
    lower, upper = (without_noise(each, unit) for each in found[:2])
    # A subgroup with no members may have any value.
    least, most = member.bounds
    lower = np.fmin(np.fmax(lower, least), most)
    upper = np.fmax(np.fmin(upper, most), least)
    return np.array([lower, upper, *found[2:]])


def _refuse_unsolved(bounds: Floats, mass: Floats) -> None:
    """A subgroup that some population gives members has bounds, so the whole range would hide a solver's failure."""
    if (np.isnan(bounds).any(axis=0) & (mass > EMPTY)).any():
        advice = f"Give the figures a little room, as with {option('within', 1e-6)}."
        raise DumpError(f"no solver's bounds could be verified. {advice}")


def _with_rules(statements: Statements, lowering: Lowering) -> Trials:
    """A rule that compares subgroups holds their sizes where repair puts them, which the shares must determine."""
    model = lowering.model
    if not (compared := [rule for rule in model.rules if rule.compares and not rule.is_conditional.any()]):
        return lowering.trials
    fitted = fitted_shares(statements, model)
    for rule in compared:
        drift = fitted.drift[model.events.node[rule.base]]
        if (~same_drift(drift, drift[:1]) & model.in_force(rule)).any():
            raise DumpError(
                f"the rule {shown(rule.requirement.text)} compares different subgroups, so bounds need their shares in "
                f"every run. Add them to the dump, or give {option('shares')}."
            )
    return holding(lowering, np.arange(model.cases), fitted.mass)


def _extremes(lowering: Lowering, trials: Trials, member: Member, asked: Asked, room: Floats, unit: Floats) -> Floats:
    found = np.full((2, len(asked.case)), np.nan)
    if len(exact := np.flatnonzero(room[asked.case] == 0)) > _FEW * len(trials):
        found[:, exact] = Probe(lowering, trials, member, asked.take(exact), unit[exact]).determined()
    has_members = ~lowering.model.empty[lowering.model.events.node[asked.subgroup], asked.case] | (room[asked.case] > 0)
    # A program that is only just infeasible is slow to fail, so the slacks that cannot be enough are not tried.
    tight, lacking = np.unique(asked.case[np.isnan(found).any(axis=0) & (room[asked.case] == 0)]), np.zeros(len(room))
    lacking[tight] = np.nan_to_num(margins(trials.take(tight), room[tight]).margin).clip(max=SLACKS[-1] / 2)
    for slack in SLACKS:
        left = np.flatnonzero(np.isnan(found).any(axis=0) & has_members & (2 * lacking[asked.case] <= slack))
        for portion in np.array_split(left, 1 + len(left) * lowering.width // ENTRIES_AT_ONCE):
            own = asked.take(portion)
            found[:, portion] = ranges(trials, room, Questions(own.case, *own.rows(lowering, member)), slack)[:2]
    return found


def _checks_of(estimates: Estimates, groups: list[Group], leeway: Leeway) -> CheckTables | None:
    """Of these cases' targets and their runs' shares."""
    if not any(len(group.run) for group in groups):
        return None
    dump, kept = estimates.dump, np.zeros(len(estimates.dump.rows.run), np.bool_)
    for group in groups:
        kept[group.rows(estimates)[1]] = True
    return CheckTables(
        run_checks(averaged(estimates.graph, replace(dump, rows=dump.rows.take(kept))), None, leeway), ()
    )
