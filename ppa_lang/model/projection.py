"""The model as a projection: the population with the fitted shares whose figures are nearest to the estimates.

Each node has a variable for each state, for its mass, and for each figure that is estimated there. All are in units
of the node's fitted mass, so that a small subgroup is solved as exactly as a large one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions
from ppa_lang.model.axes import Key
from ppa_lang.model.mixtures import RECOMPUTED, at_bound
from ppa_lang.model.model import Model
from ppa_lang.model.pooled import Fitted, Method, Pooled, bending, rarest
from ppa_lang.model.rules import Rule
from ppa_lang.model.shares.masses import EMPTY
from ppa_solvers.problem import SQUARED, Generated, Observations, Projection
from ppa_solvers.solve import project_in_tiers

RARE_CONDITION = 1e-6
"""A tangent divides by its condition's mass, which counts as no smaller than this part of its subgroup's."""
_OF_RAREST, _TRACE = 1e-3, (1e-13, 1e-9)
"""A condition has all but vanished below this part of the rarest stated figure, within these limits."""


class Nearest(NamedTuple):
    values: list[Floats]
    """For each member, over [node, entry, case]."""
    mass: Floats
    """Over [cell, state, case]."""
    solved: Mask
    amount: Floats
    """Over [node, state, case], as a part of the node's mass."""


def project_once(
    model: Model, fitted: Fitted, estimates: Sequence[Pooled], closed: Mask, method: Method, around: Floats | None
) -> Nearest:
    """`estimates` are the members'. `closed` is over [cell, vertex, case], for the rays that must stay 0.

    A conditional probability is a ratio, for which its tangent at the amounts `around` stands in.
    """
    lowered = _Lowered(model, fitted, estimates, closed, around)
    problem, tier = lowered.builder.problem()
    problem = method.applied(lowered.with_ties(problem), lowered.observations)
    x, solved = project_in_tiers(problem, tier, method.solver)
    return lowered.way_back(x[:, 0], solved)


@dataclass(frozen=True)
class _Variables:
    """Each field is over [variable, case], or broadcasts to that."""

    lower: Any = -np.inf
    upper: Any = np.inf
    estimate: Any = 0.0
    weight: Any = 0.0
    tier: Any = 0
    rank: Any = 0
    stiffness: Any = 1.0


class _Builder:
    """Collects variables, and the sums that tie them."""

    def __init__(self, cases: int) -> None:
        self.cases, self.count = cases, 0
        self._variables: list[list[Any]] = []
        self._sums: list[tuple[Ints, Ints, Ints, Floats]] = []

    def add(self, count: int, variables: _Variables) -> Ints:
        self._variables.append([np.broadcast_to(each, (count, self.cases)) for each in vars(variables).values()])
        self.count += count
        return np.arange(self.count - count, self.count)

    def tie(self, parent: Ints, arity: Ints | int, child: Ints, mix: Floats) -> None:
        """Each parent is the sum of the next `arity` children, each times its mix."""
        self._sums.append(
            (parent, np.broadcast_to(arity, parent.shape), child, np.broadcast_to(mix, (len(child), self.cases)))
        )

    def problem(self) -> tuple[Projection, Ints]:
        """And each variable's tier."""
        whole = _Variables(*(np.concatenate(each) for each in zip(*self._variables)))
        parent, arity, child, mix = (np.concatenate(each) for each in zip(*self._sums))
        sums, weight = Partitions(parent, arity, child, whole.rank[:, 0]), whole.weight * (whole.tier != RECOMPUTED)
        bounds = whole.lower[:, None], whole.upper[:, None]
        return Projection(sums, mix, whole.estimate[:, None], weight, *bounds, stiffness=whole.stiffness), whole.tier


class _Lowered:
    def __init__(
        self, model: Model, fitted: Fitted, estimates: Sequence[Pooled], closed: Mask, around: Floats | None
    ) -> None:
        self.around = around
        self.model, self.fitted, self.estimates, self.sums = model, fitted, estimates, fitted.events.sums
        self.builder, self.size = _Builder(model.cases), model.worlds.of_states(model.vertex_size)
        self.estimated = np.any([own.estimated for own in estimates], axis=0)
        self.fixed = self.estimated | (fitted.drift == 0)
        for rule in (rule for rule in model.rules if rule.compares):
            self.fixed[fitted.events.node[rule.base]] = True
        self.stiffness = bending(fitted, self.estimated)
        self.states = self._add_states(closed)
        self.masses = self._add_masses()
        self.observations = _stacked(
            [each for index, own in enumerate(estimates) for each in self._add_figures(index, own)]
        )
        for rule in model.rules:
            self._add_rule(rule)

    def with_ties(self, problem: Projection) -> Projection:
        """Cells may gain or lose mass, as long as every share of the dump and every estimated subgroup's mass stays."""
        ratios = self.fitted.ratios
        stays = ~np.isnan(ratios.value) & (self.fitted.mass[ratios.part] > 0)
        both_fixed = self.fixed[ratios.base] & self.fixed[ratios.part]
        ties = self.masses[ratios.base], self.masses[ratios.part]
        return replace(problem, ties=ties, tied=stays & ~both_fixed, generated=self._generated())

    def _generated(self) -> Generated | None:
        events, states = self.fitted.events, self.model.worlds.states
        if (unlisted := self.model.worlds.unlisted) is not None:
            own, pool = unlisted
            return Generated(
                self.states[events.cells][:, own].ravel(), np.ones((len(events.cells) * len(own), 1)), pool
            )
        if events.joint is None:
            return None
        size = np.repeat((self.fitted.mass * ~self.fitted.empty)[events.cells], states, axis=0)
        return Generated(self.states[events.cells].ravel(), size, events.joint.with_states(states))

    def way_back(self, x: Floats, solved: Mask) -> Nearest:
        """Every figure is added up again from the cells, so that the figures agree to the last digit."""
        model, cells = self.model, self.fitted.events.cells
        members = list(zip(model.group.members, self.estimates))
        rarity = np.min(
            [np.ones(model.cases), *(rarest(own.estimate) for each, own in members if each.panel.kind.is_fraction)],
            axis=0,
        )
        amount = x[self.states]
        amount = self.fitted.mixed(np.where(amount < at_bound(rarity), 0, amount) * self.size)
        family, values = model.group.family, []
        for member, own in members:
            if family.is_conditional(member.key):
                amount = self._without_trace(amount, member.key, own, np.clip(_OF_RAREST * rarity, *_TRACE))
        for member, own in members:
            divisor, otherwise = family.masses[[family.axis_of(member.key)]], np.zeros(1)
            if family.is_conditional(member.key):
                divisor, otherwise = family.divisor(member.key), np.nan_to_num(own.estimate)
            top, mass = (each @ model.worlds.vertices @ amount for each in (family.figures(member.key), divisor))
            values.append(np.where(mass > 0, ratio(top, mass), otherwise))
        return Nearest(values, amount[cells] * self.fitted.mass[cells, None], solved, amount)

    def _without_trace(self, amount: Floats, key: Key, own: Pooled, trace: Floats) -> Floats:
        """The figure of a condition that has all but vanished can be anything. If it has moved, the rest goes too."""
        family, vertices = self.model.group.family, self.model.worlds.vertices
        event, condition = family.figures(key)[0] @ vertices, family.divisor(key)[0] @ vertices
        mass = condition @ amount
        room = _OF_RAREST + (0 if own.room is None else own.room[:, 0])
        moved = np.abs(event @ amount - own.estimate[:, 0] * mass) > room * mass
        if not (goes := (moved & (mass < trace)).any(axis=0) & (mass < trace)).any():
            return amount
        return self.fitted.mixed(amount * ~(goes[:, None] & (event + condition > 0)[:, None]))

    def _add_states(self, closed: Mask) -> Ints:
        """Over [node, state]."""
        worlds, sums, cells = self.model.worlds, self.sums, self.fitted.events.cells
        idle = (self.fitted.empty & ~self.estimated)[cells, None] & worlds.family.is_ray[:, None]
        allowed = worlds.possible[:, :, None] & (worlds.of_states(1.0 * ~(closed | idle)) > 0)
        points = worlds.family.masses[0] @ worlds.vertices
        states = []
        for state in range(worlds.states):
            lower, upper = np.where(sums.ways == 0, 0, -np.inf)[:, None], np.full(self.fixed.shape, np.inf)
            upper[cells] = np.where(allowed[:, state], np.inf, 0)
            start = points[state] / points.sum() if self.around is None else self.around[:, state] / self.size[state]
            variables = _Variables(lower, upper, start, rank=sums.rank[:, None], stiffness=self.stiffness)
            own = self.builder.add(sums.nodes, variables)
            self.builder.tie(own[sums.parent], sums.arity, own[sums.child], self.fitted.mix)
            states.append(own)
        return np.column_stack(states)

    def _add_masses(self) -> Ints:
        bounds = np.where(self.fixed, 1, -np.inf), np.where(self.fixed, 1, np.inf)
        masses, cells = (
            self.builder.add(self.sums.nodes, _Variables(*bounds, estimate=1.0, stiffness=self.stiffness)),
            self.fitted.events.cells,
        )
        self.builder.tie(masses[self.sums.parent], self.sums.arity, masses[self.sums.child], self.fitted.mix)
        family = self.model.group.family
        self._define(masses[cells], cells, family.masses[0], np.ones(1))
        for tie in () if self.model.worlds.has_combinations else family.ties:
            self._define(masses[cells], cells, family.masses[0] + tie, np.ones(1))
        return masses

    def _add_figures(self, index: int, own: Pooled) -> list[Observations]:
        member, nodes = self.model.group.members[index], np.flatnonzero(own.estimated.any(axis=1))
        unit, seen = self._unit(index), np.flatnonzero(own.each.weight.any(axis=1))
        tier, found = 0 if own.tier is None else own.tier[nodes], []
        family = self.model.group.family
        for entry, figure in enumerate(family.figures(member.key)):
            estimate = np.nan_to_num(own.estimate[nodes, entry]) / unit
            variables = _Variables(
                estimate=estimate, weight=own.weight[nodes], tier=tier, rank=self.sums.rank[nodes, None]
            )
            figures = self.builder.add(len(nodes), variables)
            actual = figures
            if own.room is not None and (room := own.room[nodes, entry] / unit).any():
                actual, aside = self._add_room(figures, variables, room)
                found.append(aside)
            if family.is_conditional(member.key):
                tangent = self._tangent(nodes, figure, family.divisor(member.key)[0], own.estimate[nodes, entry])
                self._tie_to_states(actual, nodes, tangent)
            else:
                self._define(actual, nodes, figure, unit)
            place, value = figures[np.searchsorted(nodes, own.each.node[seen])], own.each.value[seen][:, [entry]] / unit
            found.append(Observations(place, value, own.each.weight[seen], own.each.form[seen]))
        return found

    def _add_room(self, fitted: Ints, like: _Variables, room: Floats) -> tuple[Ints, Observations]:
        """What is fitted is the actual figure less a step within its interval. The steps are made short last of all."""
        actual = self.builder.add(len(fitted), _Variables(estimate=like.estimate, rank=like.rank))
        weight = like.weight * (room > 0)
        step = self.builder.add(len(fitted), _Variables(-room, room, weight=weight, tier=RECOMPUTED + 1))
        self.builder.tie(fitted, 2, np.column_stack([actual, step]).ravel(), np.tile([[1.0], [-1.0]], (len(step), 1)))
        return actual, Observations(step, np.zeros(room.shape)[:, None], weight, np.full(len(step), SQUARED))

    def _unit(self, index: int) -> Floats:
        """A mean's move counts in units of its `scale`, else of the largest estimate of its attribute."""
        group, member = self.model.group, self.model.group.members[index]
        if member.panel.kind.is_fraction:
            return np.ones(self.model.cases)
        units = [np.full(self.model.cases, np.nan)]
        for other, own in zip(group.members, self.estimates):
            if group.family.axis_of(other.key) == group.family.axis_of(member.key) and not other.panel.kind.is_fraction:
                counted = np.where(self.fitted.empty[:, None], 0, np.abs(own.estimate))
                largest, scale = np.fmax.reduce(counted, axis=(0, 1), initial=0), other.of_cases(other.panel.scale)
                units.append(np.where(np.isnan(scale), np.where(largest > 0, largest, np.nan), scale))
        reach = np.abs(group.family.figures(member.key)[0] @ self.model.worlds.vertices)[:, None] * self.size
        unit: Floats = np.fmax.reduce(units)
        of_range: Floats = np.where(reach.any(axis=0), reach.max(axis=0), 1)
        return np.where(np.isnan(unit), of_range, unit)

    def _define(self, variables: Ints, nodes: Ints, figure: Floats, unit: Floats) -> None:
        """Each variable is the figure's total over its node."""
        children, mix = self._total(nodes, figure)
        self.builder.tie(variables, len(mix), children.ravel(), np.tile(mix / unit, (len(nodes), 1)))

    def _tangent(self, nodes: Ints, figure: Floats, divisor: Floats, stated: Floats) -> Floats:
        """Over [node, state, case]: r + (figure - r × divisor) ÷ d, where `around` has the ratio r and the divisor d.

        A rare condition costs next to nothing to move within, so there the tangent is taken at the stated figure.
        """
        assert self.around is not None
        top, bottom, mass = (
            (each @ self.model.worlds.vertices)[:, None]
            for each in (figure, divisor, self.model.group.family.masses[0])
        )
        total, size = ((each * self.around[nodes]).sum(axis=1, keepdims=True) for each in (top, bottom))
        is_rare = (size < RARE_CONDITION) & ~np.isnan(stated[:, None])
        centre = np.where(is_rare, stated[:, None], ratio(total, size, 0.5))
        return np.asarray((centre * mass + (top - centre * bottom) / np.maximum(size, RARE_CONDITION)) * self.size)

    def _tie_to_states(self, variables: Ints, nodes: Ints, mix: Floats) -> None:
        used = np.flatnonzero(mix.any(axis=(0, 2)))
        self.builder.tie(
            variables, len(used), self.states[nodes][:, used].ravel(), mix[:, used].reshape(-1, mix.shape[2])
        )

    def _total(self, nodes: Ints, figure: Floats) -> tuple[Ints, Floats]:
        """The variables over [node, term], and their coefficients over [term, case]."""
        of_states = figure @ self.model.worlds.vertices
        used = np.flatnonzero(of_states) if of_states.any() else np.zeros(1, np.int64)
        return self.states[nodes][:, used], of_states[used, None] * self.size[used]

    def _add_rule(self, rule: Rule) -> None:
        mass, base, part = self.fitted.mass, self.fitted.events.node[rule.base], self.fitted.events.node[rule.part]
        # A rule with one divisor is multiplied by it. In any other, each conditional term has its tangent.
        everyone = self.model.group.family.masses[0]
        variables, mix = self._total(base[:1], everyone if rule.compares else rule.divisor[0])
        children, mixes = [variables[0]], [rule.constant * mix]
        of_parts: Floats = mass[part]
        of_bases: Floats = np.maximum(mass[base], EMPTY)
        for term, coefficient in enumerate(rule.coefficient):
            variables, mix = self._total(part[[term]], rule.figure[term])
            if rule.compares and rule.is_conditional[term]:
                unstated = np.full((1, self.model.cases), np.nan)
                variables = self.states[part[[term]]]
                mix = self._tangent(part[[term]], rule.figure[term], rule.divisor[term], unstated)[0]
            children.append(variables[0])
            mixes.append(coefficient * mix * of_parts[term] / of_bases[term])
        mix = np.concatenate(mixes) * (mass[base] >= EMPTY).all(axis=0)
        excess = self.builder.add(1, _Variables(0, 0 if rule.equal else np.inf))
        self.builder.tie(excess, len(mix), np.concatenate(children), ratio(mix, np.abs(mix).max(axis=0), 0))


def _stacked(parts: list[Observations]) -> Observations:
    return Observations(
        node=np.concatenate([each.node for each in parts]),
        value=np.concatenate([each.value for each in parts]),
        weight=np.concatenate([each.weight for each in parts]),
        form=np.concatenate([each.form for each in parts]),
    )
