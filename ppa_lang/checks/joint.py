"""Whether any one population has all of a run's estimates, where the local identities do not settle it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows
from ppa_arrays.partitions import combine_at
from ppa_lang.checks.block import SKIPPED, TOO_LARGE, VIOLATED, Block, Columns, Evidence, Terms, judge, was_made
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.errors import DumpError, LimitError
from ppa_lang.estimates.questions import SHARE
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.model.families import share_rules
from ppa_lang.model.groups import Group, all_groups
from ppa_lang.model.shares.statements import Statements


def joint(
    statements: Statements,
    breakdowns: Sequence[tuple[Breakdown, list[Block]]],
    coupling: Sequence[Block],
    tolerance: float,
    step: float,
) -> Iterator[Block]:
    scopes = _Scopes(statements.graph)
    shares = statements.shares
    stated = ~np.isnan(statements.value)
    of_shares = scopes.present(shares.part, stated) | scopes.present(shares.base, stated)
    needed = {id(breakdown.panel): _needed(breakdown, blocks, scopes, of_shares) for breakdown, blocks in breakdowns}
    by_panel = {id(breakdown.panel): (breakdown, blocks) for breakdown, blocks in breakdowns}
    for group in all_groups(statements.estimates):
        wanted = [np.append(needed[id(member.panel)], False)[member.column] for member in group.members]
        if group.coupled:
            # Links and rules are checked between stated figures. Across a gap they bind too, and only this sees it.
            wanted.append(_unsettled(group, by_panel, coupling))
        group = group.take(np.any(wanted, axis=0) if wanted else scopes.tangled(of_shares[:, group.run])[0])
        if not len(group.run):
            continue
        radius = _radii(statements, group, step)
        for member in group.members:
            there, columns = member.column >= 0, by_panel[id(member.panel)][0].columns
            yield _block(Columns(*(each[member.column[there]] for each in columns)), radius[there])  # type: ignore[arg-type]
        if not group.members:
            same = np.ones(len(group.run), np.int64)
            yield _block(Columns(group.run, SHARE * same, -same, tolerance * same), radius)


def _unsettled(group: Group, by_panel: dict[int, tuple[Breakdown, list[Block]]], coupling: Sequence[Block]) -> Mask:
    """The cases that have gaps, and no violation so far."""
    gaps, refuted = np.zeros((2, len(group.run)), np.bool_)
    for member in group.members:
        breakdown, blocks = by_panel[id(member.panel)]
        lacking = np.isnan(breakdown.centre.choice(breakdown.branches.view.subgroups).values()[:, 0])
        lacking &= ~breakdown.empty[breakdown.branches.view.subgroups]
        gaps |= np.append(lacking.any(axis=0), bool(group.family.rules))[member.column]
        own = breakdown.columns
        for block in (*blocks, *coupling):
            failed = (block.status == VIOLATED).any(axis=0)
            same = np.isin(block.columns.target, own.target[member.column[member.column >= 0]])
            if block.kind == "require":
                gaps |= np.isin(group.run, block.columns.run[(block.status >= SKIPPED).any(axis=0) & same])
            refuted |= np.isin(group.run, block.columns.run[failed & same])
    return np.asarray(gaps & ~refuted)


def _radii(statements: Statements, group: Group, step: float) -> Floats:
    from ppa_lang.model.claims import Claims
    from ppa_lang.model.lowering import has_one_divisor

    rules = (*group.family.rules, *share_rules(statements.graph.spec)) if group.family.rules else ()
    # A rule that compares different subgroups is linear only at given shares: here, the stated ones.
    held = None if all(has_one_divisor(statements.graph, rule) for rule in rules) else statements.masses.mass
    try:
        with suppress(DumpError):
            return Claims(statements, group, rules=rules, held=held, skip_empty=True, step=step).radii()[0]
        # The stated shares clash with each other or with a rule, which the checks of shares measure.
        return Claims(statements, group, skip_empty=True, step=step).radii()[0]
    except LimitError:
        return np.full(len(group.run), np.nan)
    except DumpError:
        # The known shares contradict each other, so no move of the estimates would do.
        return np.ones(len(group.run))


def _block(columns: Columns, radius: Floats) -> Block:
    def evidence(checks: Ints, _: Ints) -> Evidence:
        nothing, none = np.full((len(checks), 1), np.nan), checks[:0]
        given = np.zeros((len(checks), 0), np.int32)
        return Evidence(given, nothing, nothing, [Terms("all", none, given[:0], nothing[:0], (none, none))])

    # The radius is found from above to within 1e-7, so a tie with the tolerance fails as it should.
    status = judge(radius[None], columns, (np.isnan(radius), TOO_LARGE))
    return Block("joint", columns, np.array([-1]), radius[None], status, evidence)


def _needed(breakdown: Breakdown, blocks: list[Block], scopes: _Scopes, of_shares: Mask) -> Mask:
    panel, identities = breakdown.panel, breakdown.identities
    stated = ~np.isnan(panel.centre[:, 0]) & ~breakdown.empty[panel.subgroup]
    own = scopes.present(panel.subgroup, stated)
    always, crossing, finest = scopes.tangled(own | of_shares[:, panel.layout.run])
    # Separate tables meet only in the estimate for everyone. Without it, nothing compares their aggregates.
    rootless = ~stated[panel.subgroup == panel.layout.view.root].any(axis=0)
    if rootless.any() and not scopes.is_tree:
        always = always | (rootless & ((own & finest).sum(axis=0) > 1))
    if not crossing.any():
        return np.logical_and(always, stated.any(axis=0))
    # In a lattice, an estimate is tied down if it is of a finest subgroup or was checked against its children.
    tied = finest[scopes.of_subgroup]
    for block in blocks:
        if block.kind in ("split", "bridge"):
            combine_at(np.logical_or, tied, identities.parent, was_made(block))
    loose = crossing & (stated & ~tied[panel.subgroup]).any(axis=0)
    # A lattice with gaps among its cells pays for the joint check only when the verdict rests on it.
    refuted = np.any([(block.status == VIOLATED).any(axis=0) for block in blocks], axis=0)
    return np.asarray((always | (loose & ~(refuted & (own & finest).any(axis=0)))) & stated.any(axis=0))


class _Scopes:
    """A subgroup's scope is the set of attributes that it constrains."""

    def __init__(self, graph: ConstraintGraph) -> None:
        space = graph.space
        self.of_subgroup, first = number_rows(np.packbits(graph.rows != 0, axis=1))
        self.bits = [sum(1 << int(axis) for axis in np.flatnonzero(row)) for row in graph.rows[first]]
        used = np.unique(graph.split[graph.split >= 0])
        self.shared = sum(1 << int(axis) for axis in np.flatnonzero(np.bincount(space.axis_of[used]) > 1))
        # Splits within different branches of another never meet, so they do not make tables overlap.
        self.is_tree = graph.identities.ways.max(initial=0) <= 1

    def present(self, subgroups: Ints, stated: Mask) -> Mask:
        present = np.zeros((len(self.bits), stated.shape[1]), np.bool_)
        combine_at(np.logical_or, present, self.of_subgroup[subgroups], stated)
        return present

    def tangled(self, present: Mask) -> tuple[Mask, Mask, Mask]:
        """For each column: whether tables overlap or share an attribute; whether scopes cross; its largest scopes."""
        pattern, first = number_rows(np.packbits(present, axis=0).T)
        always, crossing = np.zeros((2, len(first)), np.bool_)
        finest = np.zeros((len(self.bits), len(first)), np.bool_)
        for index, column in enumerate(first):
            scopes = sorted(
                np.flatnonzero(present[:, column]).tolist(), key=lambda scope: -self.bits[scope].bit_count()
            )
            covered, chains = 0, list[list[int]]()
            for scope in scopes:
                bits = self.bits[scope]
                if chain := next((chain for chain in chains if not bits & ~chain[0]), None):
                    crossing[index] |= bool(bits & ~chain[1])
                    chain[1] = bits
                else:
                    always[index] |= bool(bits & covered)
                    finest[scope, index], covered = True, covered | bits
                    chains.append([bits, bits])
            always[index] = (always[index] and not self.is_tree) or bool(covered & self.shared)
        return always[pattern], crossing[pattern] & (not self.is_tree), finest[:, pattern]
