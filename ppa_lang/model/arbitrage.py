"""A run's stated probabilities, distributions and partitions as bets, and the population that they miss least.

By the minimax theorem, what that population's figures gain on the stated ones is what a trader is sure to gain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, number, ratio
from ppa_arrays.progress import begin
from ppa_lang import limits
from ppa_lang.errors import DumpError, LimitError, too_much_work
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.families import NO_TARGET, Family
from ppa_lang.model.groups import Group, Member, all_groups, by_target
from ppa_lang.model.rules import rules_of
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import as_work
from ppa_lang.model.totals import CellSums, widened
from ppa_lang.model.worlds import Events, Worlds, events_for
from ppa_solvers.generated_bets import Unlisted, settle_with_columns
from ppa_solvers.highs import Sparse
from ppa_solvers.problem import ROUNDED_TO_ZERO
from ppa_solvers.scoring import Bets, Score, settle

_ROUNDING = float(np.finfo(np.float64).eps)
_BARRIER = 1e-10
"""Keeps each condition from vanishing, where its figures are asked for."""


@dataclass(frozen=True)
class Arbitrage:
    value: Floats
    """For each run; NaN if no answer was proved."""
    shares: Floats
    panels: list[Floats]
    """The population's figures in place of the stated ones, shaped like those."""


class _Terms(NamedTuple):
    """Bets, over [bet, variable] and [bet, run]; or with `event` alone, rows that must be 0 where `stated` is."""

    event: Sparse
    condition: Sparse
    stated: Floats


def arbitrage(statements: Statements, score: Score, effort: float, with_figures: bool = False) -> Arbitrage:
    """The figures given a condition that the population leaves empty are arbitrary, unless they are asked for."""
    begin("Finding the arbitrage")
    estimates = statements.estimates
    if estimates.dump.margins is not None and estimates.dump.margins.half_width.any():
        raise DumpError("an interval is no bet, so a dump that has one has no arbitrage. Repair it to points first.")
    found = Arbitrage(
        np.zeros(estimates.dump.run_count), statements.value.copy(), [panel.value.copy() for panel in estimates.panels]
    )
    groups = [each for each in map(_without_means, all_groups(estimates)) if each.members]
    events = _events(statements, groups, effort)
    if len(events.cells) == 1:
        # With no subgroups, nothing ties one family to another.
        for group in groups:
            _Market(statements, events, group.run, [group], effort).settle(score, _BARRIER * with_figures, found)
    else:
        runs = np.arange(estimates.dump.run_count)
        apart = [each for group in groups for each in by_target(group, len(runs))]
        _Market(statements, events, runs, apart, effort).settle(score, _BARRIER * with_figures, found)
    return found


def _without_means(group: Group) -> Group:
    return replace(group, members=[each for each in group.members if each.panel.kind.is_fraction])


def _events(statements: Statements, groups: list[Group], effort: float) -> Events:
    subgroups = [statements.base, statements.part, *(each.panel.subgroup for g in groups for each in g.members)]
    cells = max(int(limits.JUDGED_CELLS * effort), sum(map(len, subgroups)))
    try:
        return events_for(statements.graph, subgroups, [group.family for group in groups], cells)
    except LimitError as error:
        raise as_work(error) from None


class _Block:
    """One family's variables: a mass for each cell and each state that it can have."""

    def __init__(self, sums: CellSums, family: Family, first: int, effort: float) -> None:
        self.sums, self.family, self.worlds, self.first = sums, family, Worlds(sums.events, family, effort), first
        if not self.worlds.is_exact:
            raise LimitError("related targets in separate tables have too many combinations for an arbitrage")
        self._kept = np.flatnonzero(self.worlds.possible & (family.is_ray @ self.worlds.vertices == 0))
        self.stop = first + len(self._kept)

    @property
    def unlisted(self) -> Unlisted:
        if self.worlds.unlisted is None:
            return []
        states, pool = self.worlds.unlisted
        variables = np.arange(len(self.sums.events.cells))[:, None] * self.worlds.states + states
        return [(self.first + np.searchsorted(self._kept, variables.ravel()), pool)]

    def totals(self, subgroups: Ints, figure: Floats) -> Sparse:
        """For each subgroup and then each entry."""
        return self.over_cells(self.sums.cells_of(self.sums.events.node[subgroups]), figure @ self.worlds.vertices)

    def over_cells(self, cells: Sparse, of_states: Floats) -> Sparse:
        rows = sparse.kron(cells, sparse.csr_array(of_states), "csr")[:, self._kept]
        rows.eliminate_zeros()
        return sparse.csr_array((rows.data, rows.indices + self.first, rows.indptr), (rows.shape[0], self.stop))

    @property
    def cell_masses(self) -> Sparse:
        return self.over_cells(
            sparse.eye_array(len(self.sums.events.cells)), self.family.masses[:1] @ self.worlds.vertices
        )

    def identities(self) -> Iterator[Sparse]:
        yield self.over_cells(self.sums.agreements, np.eye(self.worlds.states))
        if not self.worlds.has_combinations:
            yield self.over_cells(sparse.eye_array(len(self.sums.events.cells)), self.family.ties)


class _Market:
    """Some families in one population. Their groups have the same cases, which are of these runs."""

    def __init__(self, statements: Statements, events: Events, runs: Ints, groups: list[Group], effort: float) -> None:
        self.statements, self.runs, self.groups, sums = statements, runs, groups, CellSums(events)
        self.blocks: list[_Block] = []
        for family in [group.family for group in groups] or [NO_TARGET]:
            self.blocks.append(_Block(sums, family, self.blocks[-1].stop if self.blocks else 0, effort))
        if (work := sum((each.stop - each.first) ** 3 for each in self.blocks) / limits.MARKET) > effort:
            raise too_much_work(f"the {self.blocks[-1].stop:,} worlds of an arbitrage", work)
        self.value = statements.value.take(runs, axis=1)
        self.width = self.blocks[-1].stop

    def settle(self, score: Score, barrier: float, found: Arbitrage) -> None:
        """Adds its part to what was found."""
        rows, right = self._rows()
        members = [(block, each) for block, group in zip(self.blocks, self.groups) for each in group.members]
        terms = [self._share_bets(score), *(self._bets(block, member, score) for block, member in members)]
        event, condition = (self._stacked(each) for each in list(zip(*terms))[:2])
        stated = np.vstack([each.stated for each in terms]).T
        made = ~np.isnan(stated)
        bets = Bets(event, condition, np.where(made, stated, 1), 1.0 * made, rows, right, score, barrier)
        unlisted = [each for block in self.blocks for each in block.unlisted]
        x, value, solved, _ = settle_with_columns(bets, unlisted) if unlisted else settle(bets)
        np.add.at(found.value, self.runs, np.where(solved, value, np.nan))
        self._write_shares(x, found.shares)
        for block, member in members:
            self._write(block, member, x, found.panels[self._place_of(member)])

    def _place_of(self, member: Member) -> int:
        return next(n for n, panel in enumerate(self.statements.estimates.panels) if panel is member.panel)

    def _stacked(self, parts: tuple[Sparse, ...] | list[Sparse]) -> Sparse:
        return sparse.vstack([widened(each, self.width) for each in parts], "csr")

    def _masses(self, subgroups: Ints) -> Sparse:
        return self.blocks[0].totals(subgroups, self.blocks[0].family.masses[:1])

    def _rows(self) -> tuple[Sparse, Floats]:
        """What makes the masses a population that obeys the rules and has the known shares; and the right sides."""
        first, shares = self.blocks[0], self.statements.shares
        rules = [row for block in self.blocks for row in self._rules(block)]
        zero = [self._stacked([each]) for block in self.blocks for each in block.identities()]
        zero += [self._stacked([each.cell_masses]) - self._stacked([first.cell_masses]) for each in self.blocks[1:]]
        known = np.flatnonzero(shares.known & (shares.base != shares.part))
        mass = self.statements.known_masses[shares.part[known]][:, self.runs]
        if (np.isnan(mass) & ~np.isnan(self.value[known])).any():
            raise LimitError("for an arbitrage, known shares must give their subgroups' shares of everyone")
        rows = self._stacked([self._masses(np.append(EVERYONE, shares.part[known])), *zero, *rules])
        right = np.vstack([np.ones(len(self.runs)), mass, np.zeros((rows.shape[0] - 1 - len(known), len(self.runs)))])
        return rows, right.T

    def _rules(self, block: _Block) -> Iterator[Sparse]:
        """Those that are linear in the masses, and speak of no mean. An inequality gets a further variable."""
        spec = self.statements.graph.spec
        for rule in rules_of(self.statements.graph, block.family):
            targets = [spec.figure(each.target) for each, _ in rule.requirement.terms if each.target != "share"]
            if rule.compares or any(each.kind == "numeric" for each in targets) or (block.first and not targets):
                continue
            terms = [
                block.totals(rule.part[[n]], rule.coefficient[n] * rule.figure[[n]]) for n in range(len(rule.part))
            ]
            row = sum(terms, block.totals(rule.base[:1], rule.constant * rule.divisor[:1]))
            row = row / (np.abs(rule.coefficient).sum() + abs(rule.constant))
            self.width += not rule.equal
            yield self._stacked([row]) - sparse.eye_array(1, self.width, k=self.width - 1) * (not rule.equal)

    def _share_bets(self, score: Score) -> _Terms:
        """Each stated share, and what those of a partition leave of it."""
        shares = self.statements.shares
        own = np.flatnonzero(~shares.known & (shares.base != shares.part) & shares.answered.any(axis=1))
        stated = np.where(shares.answered[own][:, self.runs], self.value[own], np.nan)
        event, condition = self._masses(shares.part[own]), self._masses(shares.base[own])
        partition = shares.partition[own]
        return _with_the_rest(event, condition, stated, partition, score, shares.sums.size[partition])

    def _bets(self, block: _Block, member: Member, score: Score) -> _Terms:
        figure, subgroups = block.family.figures(member.key), member.panel.subgroup
        stated = member.of_cases(member.panel.answered).reshape(len(subgroups) * len(figure), -1)
        question = np.repeat(np.arange(len(subgroups)), len(figure))
        condition = block.totals(subgroups, block.family.divisor(member.key))[question]
        return _with_the_rest(
            block.totals(subgroups, figure), condition, stated, question, score, 0 * question + len(figure)
        )

    def _write_shares(self, x: Floats, written: Floats) -> None:
        shares, stated = self.statements.shares, self.value
        figures = _ratios(self._masses(shares.part), self._masses(shares.base), x, stated)
        written[:, self.runs] = np.where(shares.known[:, None], stated, figures)

    def _write(self, block: _Block, member: Member, x: Floats, written: Floats) -> None:
        figure, subgroups, there = block.family.figures(member.key), member.panel.subgroup, member.column >= 0
        stated = member.of_cases(member.panel.value).reshape(len(subgroups) * len(figure), -1)
        condition = block.totals(subgroups, np.repeat(block.family.divisor(member.key), len(figure), axis=0))
        figures = _ratios(block.totals(subgroups, figure), condition, x, stated)
        written[..., member.column[there]] = figures.reshape(len(subgroups), len(figure), -1)[..., there]


def _ratios(top: Sparse, base: Sparse, x: Floats, stated: Floats) -> Floats:
    """In place of the stated figures. One whose condition has no mass stays."""
    mass = base @ x[:, : base.shape[1]].T
    return np.where((mass > 0) & ~np.isnan(stated), np.minimum(ratio(top @ x[:, : top.shape[1]].T, mass), 1), stated)


def _with_the_rest(
    event: Sparse, condition: Sparse, stated: Floats, partition: Ints, score: Score, size: Ints
) -> _Terms:
    """Entries of partitions, and for each way in which a run leaves some out, a bet on what the stated ones leave.

    `size` is how many entries each entry's partition has. One of fewer than two is an event and its complement.
    """
    partition, made = number(partition)[0], ~np.isnan(stated)
    count = int(partition.max(initial=-1)) + 1
    ways, way = np.unique(made, axis=1, return_inverse=True)
    rests, of_rest = _rests(partition, ways)
    first = rests.indices[rests.indptr[:-1]]
    left = 1 - add_by(partition, np.nan_to_num(stated), count)
    # What is left may be no more than the rounding of the additions, as of 0.1 + 0.2 + 0.7.
    left = (left * (left > _ROUNDING * np.maximum(add_by(partition, made, count) - 1, 0)))[partition[first]]
    rest_event = condition[first] - rests @ event
    rest_event.eliminate_zeros()
    is_open = np.diff(rests.indptr) < np.maximum(size[first], 2)
    is_bet = of_rest[:, way] & is_open[:, None]
    stated, partition = np.vstack([stated, np.where(is_bet, left, np.nan)]), np.append(partition, partition[first])
    events, conditions = sparse.vstack([event, rest_event], "csr"), sparse.vstack([condition, condition[first]], "csr")
    return _Terms(events, conditions, _as_bets(stated, partition, count, score))


def _rests(partition: Ints, ways: Mask) -> tuple[Sparse, Mask]:
    """Over [rest, entry], the sets of a partition's entries that some way states; and over [rest, way], which."""
    order = np.argsort(partition, kind="stable")
    sets: list[Ints] = []
    chosen: list[Mask] = []
    for entries in np.split(order, np.flatnonzero(np.diff(partition[order])) + 1) if len(order) else ():
        own = ways[entries]
        for stated in own.T if own.shape[1] == 1 else np.unique(own, axis=1).T:
            if stated.any():
                sets.append(entries[stated])
                chosen.append((own == stated[:, None]).all(axis=0))
    lengths, columns = [0, *map(len, sets)], np.concatenate([order[:0], *sets])
    matrix = sparse.csr_array((np.ones(len(columns)), columns, np.cumsum(lengths)), (len(sets), len(partition)))
    return matrix, np.array(chosen, np.bool_).reshape(len(sets), ways.shape[1])


def _as_bets(stated: Floats, partition: Ints, count: int, score: Score) -> Floats:
    """Each partition adds up to 1. Under the log score a stated 0 is read as 0.001, at the cost of the others."""
    zeros = add_by(partition, stated == 0, count)[partition] * (score == "log")
    least = np.minimum(ROUNDED_TO_ZERO, ratio(0.5, zeros, 0))
    total = add_by(partition, np.nan_to_num(stated), count)[partition]
    return np.where(stated == 0, least, ratio(stated * (1 - zeros * least), total))
