"""Judges a case whose joint table is too large to list, by column generation.

A population on a few of the cells is a population, so a fit on those gives a witness. Where the fit misses, its slopes
are prices, and the cells that are cheap at those prices join in. If even the cheapest cell is too dear, the prices
prove that no population fits: Farkas's lemma.
"""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, add_by, find, number_rows
from ppa_arrays.progress import tracked
from ppa_lang import limits
from ppa_lang.errors import LimitError, too_much_work
from ppa_lang.graph.cells import Cells
from ppa_lang.model.claims import Source
from ppa_lang.model.comparisons import holding
from ppa_lang.model.findings import Findings
from ppa_lang.model.fractions import Trials
from ppa_lang.model.groups import Group
from ppa_lang.model.guesses import by_least_squares, fitted_shares, with_variances
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.misfit import Fit, Misfit
from ppa_lang.model.parts import bound_by_a_part
from ppa_lang.model.pricing import Prices
from ppa_lang.model.programs import COARSE_PRECISION, is_small, margins
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, model_of, stated_subgroups
from ppa_lang.model.totals import PERSON, TOTAL
from ppa_lang.model.witness import Tally, Witness
from ppa_lang.model.worlds import Events, events_apart, possible_vertices, wanted_rows

_STEPS, _STARTS = 60, 400
"""Of the fit, and of the local search, in each round."""
_PART_EVERY = 4
"""Once in so many rounds, a small table of the worst figures is tried for a refutation."""
_PROJECTED = 3_000
"""Subgroups × vertices. A projection on more would take longer than all the rounds."""
_RADIUS_ATTEMPTS = (0, 0.3, 0.3)
"""How far up the proved interval each further attempt aims."""
_RULED_OUT = 1e6
"""The price of a vertex in a cell that cannot have it, against the largest other price."""
_SURE = 1e-9
"""Of the prices: what a proof must have to spare, beyond float noise."""
_ENDLESS = 1e30
"""Stands for infinity where a proof must allow a ray any length."""
_WORTHWHILE_GAIN, _WORTHWHILE_GROWTH = 0.1, 1.02
"""New cells promise a gain if one saves this part of the total's price, or if they grow the pool by this factor."""


class Generation:
    def __init__(self, statements: Statements, group: Group, case: int, leeway: Leeway, findings: Findings) -> None:
        self.statements, self.leeway, self.findings = statements, leeway, findings
        self.case, self.group, graph = np.array([case]), group.take(np.array([case])), statements.graph
        self._spoken = stated_subgroups(statements, self.group)
        rows = wanted_rows(graph, self._spoken)
        if group.family.is_unlisted:
            raise LimitError("both the overlapping tables and the related events are too large to list")
        if len(rows) > limits.GENERATED_SUBGROUPS * leeway.effort:
            raise too_much_work(f"{len(rows):,} overlapping subgroups", len(rows) / limits.GENERATED_SUBGROUPS)
        self.cells = Cells(graph.space, np.concatenate([rows, _atoms_of_targets(Cells(graph.space, rows), group)]))
        self.node, self.random = find(self.cells.rows, graph.rows), np.random.default_rng(0)
        self.anchors = _distinct(self.cells.covering(self.random))
        """They stay, so that each subgroup holds a cell."""
        self.pool = self.anchors
        self.mass: Floats = np.zeros((0, 0))
        """Over [cell, state], for the first cells of the pool."""
        self._others: tuple[float, Floats] = 1.0, np.zeros(0)
        """The last fit's mass of one member, and its flows."""

    def run(self, radii: bool) -> None:
        findings, case = self.findings, self.case[0]
        is_settled = self._attempt(findings.tolerance[case], limits.ROUNDS // 4)
        if not is_settled:
            if len(self.cells.rows) * len(self.group.family.axis_of_vertex) <= _PROJECTED * self.leeway.effort:
                self._start_from_the_projection()
            is_settled = self._attempt(findings.tolerance[case], limits.ROUNDS)
        for part_of_gap in _RADIUS_ATTEMPTS if radii else ():
            low, high = findings.at_least[case], min(findings.at_most[case], self.leeway.largest_radius)
            if high - low > COARSE_PRECISION:
                self._attempt(low + max(part_of_gap * (high - low), COARSE_PRECISION), limits.ROUNDS // 8)
        if not findings.witnessed[case] and not findings.refuted[case]:
            cells = self.cells.count(list(range(self.cells.space.axes)))
            if is_settled and self.group.has_sds:
                raise too_much_work(
                    f"the sds of overlapping tables with {cells:,} cells", cells / limits.CELLS_WITH_SDS
                )
            raise too_much_work(f"overlapping tables with {cells:,} cells", 4 * self.leeway.effort)

    def _attempt(self, tolerance: float, rounds: int) -> bool:
        """Returns whether it found a population within this tolerance, or a proof that there is none."""
        room, findings, case = tolerance / 3, self.findings, self.case[0]
        for turn in tracked(range(int(np.ceil(rounds * self.leeway.effort)))):
            lowering = self._lowered()
            trial, start = self._trial(lowering)
            fit = Misfit(trial, tolerance, start).fit(room, _STEPS)
            witness = lowering.witness(np.zeros(1, np.int64), fit.x[None])
            self._record(lowering, witness, with_sds=fit.margin < 0)
            if fit.margin < 0:
                return True
            if not self._renew_pool(lowering, fit, tolerance):
                room /= 3
            # A part gives a conflict to show, and its radius, which prices do not.
            if turn % _PART_EVERY == _PART_EVERY - 1 or findings.at_least[case] >= tolerance:
                tally = Tally(lowering.model.without_sds(), witness)
                bound_by_a_part(self.statements, tally, self.case, tolerance, self.leeway, findings)
            if findings.at_least[case] >= tolerance:
                return True
        # A fit is slow to settle among many equalities, though its cells may well be enough.
        if is_small(trial)[0] and (found := margins(trial, np.array([tolerance]))).feasible[0]:
            self._record(lowering, lowering.witness(np.zeros(1, np.int64), found.x), with_sds=True)
            return True
        return False

    def _start_from_the_projection(self) -> None:
        """Fits creep along the edge of what is possible. Least squares lands on it, as a repair does."""
        events = events_apart(self.statements.graph, self._spoken, self.leeway.effort)
        model = model_of(self.statements, self.group, events, self.leeway)
        person, joint = by_least_squares(model, fitted_shares(self.statements, model)).person, events.joint
        assert joint is not None
        found = joint.latest or joint
        if not model.worlds.is_exact or not len(found.last_used):
            return
        cells = self.cells.containing(found.rows_of(found.last_used))
        size = model.worlds.of_states(model.vertex_size)[found.last_used[:, -1], 0] * found.last_amounts
        self.pool = _distinct(np.concatenate([self.anchors, cells]))
        self.mass = add_by(
            find(self.pool, cells), model.worlds.vertices.T[found.last_used[:, -1]] * size[:, None], len(self.pool)
        )
        self._others = person[0], 0 * self._others[1]

    def _lowered(self) -> Lowering:
        tables = self.cells.tables(self.pool)
        events = Events(self.statements.graph, tables.sums, tables.rows, self.node)
        return Lowering(model_of(self.statements, self.group, events, self.leeway))

    def _trial(self, lowering: Lowering) -> tuple[Trials, Floats]:
        """And the last fit, to start from. Subgroups that a rule compares are held as stated, else as in that."""
        trial, totals = lowering.trials, lowering.sums_of_cells
        free = trial.typical[:, totals.free(lowering.width)]
        if len(self.mass):
            free[0, totals.of_cells] *= 1e-9
            free[0, totals.of_cells][: self.mass.size] += self.mass.ravel()
            free[0, PERSON], free[0, totals.of_cells.stop :] = self._others
        start, stated = totals.completed(free), lowering.model.mass
        mass = np.where(np.isnan(stated), lowering.node_masses(start), stated)
        return holding(lowering, np.zeros(1, np.int64), mass, start), start[0]

    def _record(self, lowering: Lowering, witness: Witness, with_sds: bool) -> None:
        """Variances take a projection of their own, so they are looked for only once the other figures fit."""
        model = lowering.model
        if with_sds or not model.has_sds[0]:
            total = Tally(model, witness).mass[0]
            scaled = replace(witness, mass=witness.mass / total, person=witness.person / total)
            self.findings.record(self.case, Tally(model, with_variances(model, scaled)).distance())

    def _renew_pool(self, lowering: Lowering, fit: Fit, tolerance: float) -> bool:
        """Drops the cells without mass, and adds cheap ones. Returns whether there were any that promise a gain."""
        totals, model = lowering.sums_of_cells, lowering.model
        mass = fit.x[totals.of_cells].reshape(len(self.pool), -1)
        prices = self._prices(lowering, fit, model.vertex_size[:, 0])
        starts = self.pool[self.random.choice(len(mass), _STARTS)]
        cells, cost = prices.descended(starts)
        gap = self._other_costs(lowering, fit, tolerance)
        # Local search may have missed a cheap cell, so only the cheapest of all gives a proof. With compared subgroups
        # held, it would be a proof for those proportions alone.
        if gap + cost.min() > 0 and not model.compares:
            prices = self._prices(lowering, fit, ray_reach=np.full(mass.shape[1], _ENDLESS))
            if prices.cells_to_try <= limits.PRICED_CELLS * self.leeway.effort:
                cells, cost = prices.cheapest()
                if gap + cost.min() > _SURE * np.abs(fit.price).sum():
                    self.findings.refute(self.case, tolerance)
        kept = np.asarray(mass.any(axis=1))
        kept[: len(self.anchors)] = True
        self.pool, self.mass = _distinct(np.concatenate([self.pool[kept], cells[cost < 0]])), mass[kept]
        self._others = fit.x[PERSON], fit.x[totals.of_subgroups.stop :]
        has_cheap_cell = cost.min() < -_WORTHWHILE_GAIN * abs(fit.price[TOTAL])
        has_grown = len(self.pool) > _WORTHWHILE_GROWTH * len(self.mass)
        return bool(has_cheap_cell or has_grown)

    def _prices(self, lowering: Lowering, fit: Fit, ray_reach: Floats) -> Prices:
        family, price = self.group.family, np.zeros((len(self.cells.rows), lowering.model.worlds.states))
        price[lowering.subgroups] = fit.price[lowering.sums_of_cells.of_subgroups].reshape(-1, price.shape[1])
        impossible = ~possible_vertices(self.cells.space, self.cells.rows, family)
        points: list[Ints] = [np.flatnonzero(mass) for mass in family.masses]
        rays = {ray: ray_reach[ray] for ray in np.flatnonzero(family.is_ray).tolist()}
        return Prices(self.cells, price + impossible * _RULED_OUT * np.abs(price).max(), points, rays)

    def _other_costs(self, lowering: Lowering, fit: Fit, tolerance: float) -> float:
        """The least that the variables which are not cells can add. No flow exceeds 1, and no count everyone."""
        least_count = 1e-30
        for claims in lowering.model.of_source(Source.COUNT):
            least_count = float(np.nanmax(claims.allowance.interval(tolerance)[0], initial=least_count))
        flows = fit.price[lowering.sums_of_cells.of_subgroups.stop :]
        return float(fit.price[TOTAL] + min(fit.price[PERSON], 0) / least_count + np.minimum(flows, 0).sum())


def _atoms_of_targets(cells: Cells, group: Group) -> Ints:
    """Further subgroups: the atoms of the attributes that targets are tied to, which rule outcomes out."""
    names, found = {axis.attribute or axis.split for axis in group.family.axes}, [cells.rows[:0]]
    for axis in (axis for axis, name in enumerate(cells.space.axis_names) if name in names):
        found.append(cells.space.everyone(len(cells.atoms[axis])))
        found[-1][:, axis] = cells.atoms[axis]
    rows = np.concatenate(found)
    return rows[find(cells.rows, rows) < 0]


def _distinct(cells: Ints) -> Ints:
    return cells[number_rows(cells)[1]]
