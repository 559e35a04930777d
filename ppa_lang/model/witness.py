"""A witness is a population. This recomputes every stated figure from one, by adding and dividing.

"Consistent" rests on this file alone, so it uses nothing of the lowering or the solvers.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_lang.estimates.panels import largest_variance
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.axes import least_variance
from ppa_lang.model.claims import ONE_PERSON, Claims, Source
from ppa_lang.model.model import Model
from ppa_lang.model.rules import Rule

_RELATIVE_NOISE, _ABSOLUTE_NOISE = 1e-8, 1e-12
"""Two sums that must be equal may differ by this much of their size, plus this much."""
_RULE_NOISE = 10 * _RELATIVE_NOISE
"""A rule's two sides may differ by this much of the size of its terms, each of which is a ratio of two such sums."""
_VARIANCE_NOISE = 1e-7
"""The error of a variance, as a part of that variance."""
_DISAGREEMENT = 10
"""Two tables may disagree on a variance by this many times its error."""
_OF_LEAST_VARIANCE = 1e-3
"""The noise that a witness may use is at most this part of the least stated variance."""
_OF_PROGRAM_NOISE = 1e-5
"""But it is at least this part of the noise that programs allow, since floats can do no better."""
NO_MEMBERS = 1e-11
"""A subgroup with less mass has no members."""


@dataclass(frozen=True)
class Witness:
    mass: Floats
    """Over [cell, state, case]."""
    person: Floats
    """For each case, the mass of one member, where there are counts."""
    unrounded: dict[int, Floats] = field(default_factory=dict)
    """By member, what its distributions may have been before they were rounded, if that is not as near as can be."""
    variance: dict[int, Floats] = field(default_factory=dict)
    """By axis, the variance within each cell, over [cell, case]."""
    at_open_mean: dict[int, Floats] = field(default_factory=dict)
    """By axis, over [node, case]: variances of subgroups whose means are open, which obey only an inequality."""

    def take(self, cases: Ints) -> Witness:
        arrays = self.unrounded, self.variance, self.at_open_mean
        by_key = ({key: value.take(cases, axis=-1) for key, value in each.items()} for each in arrays)
        return Witness(self.mass.take(cases, axis=-1), self.person[cases], *by_key)


class Tally:
    """A witness's figures for every subgroup."""

    def __init__(self, model: Model, witness: Witness) -> None:
        self.model, self.witness = model, witness
        self.sums, self.node = model.events.sums, model.events.node
        self.by_state = self._added_up(witness.mass)
        self.by_vertex = model.worlds.vertices @ self.by_state if model.worlds.has_combinations else self.by_state
        self.mass = self.total(model.group.family.masses[:1])[:, 0]

    def total(self, figure: Floats) -> Floats:
        """Over [node, entry, case]."""
        return np.asarray(np.tensordot(figure, self.by_vertex, (1, 1)).swapaxes(0, 1))

    def distance(self) -> Floats:
        """For each case, the tolerance that the witness needs. It is infinite if the witness is no population."""
        worst = np.where(self._is_population(), 0.0, np.inf)
        for claims in self.model.claims:
            worst = np.maximum(worst, self.needed(claims).max(axis=0))
        for rule in self.model.rules:
            worst[self.model.in_force(rule) & ~self._obeys(rule)] = np.inf
        return np.nan_to_num(worst, nan=np.inf, posinf=np.inf)

    def needed(self, claims: Claims) -> Floats:
        """Over [claim, case], the tolerance at which each claim holds."""
        base = self._base(claims)
        if claims.source is Source.SD:
            claims = with_less_noise(claims)
            actual = self._variances(claims)[self.node[claims.part], None]
        else:
            actual = ratio(self.total(claims.figure)[self.node[claims.part]], base[:, None])
        if claims.distribution:
            unrounded = _within(self.witness.unrounded.get(claims.member, actual), claims)
            needed = claims.distribution.distance(np.nan_to_num(actual), np.nan_to_num(unrounded))
        else:
            needed = claims.allowance.needed(actual, claims.noise)[:, 0]
        needed = np.where(base > 0, needed, np.inf)
        is_vacuous = claims.in_empty & (base < NO_MEMBERS)
        return np.where(claims.made & ~is_vacuous, needed, 0)

    def _base(self, claims: Claims) -> Floats:
        """Over [claim, case], what each claim divides by: the mass of its condition, its subgroup or one member."""
        nodes: Ints = self.node[claims.base]
        if claims.condition is not None:
            of_condition: Floats = self.total(claims.condition)[nodes, 0]
            return of_condition
        is_count = claims.base[:, None] == ONE_PERSON
        return np.where(is_count, self.witness.person, self.mass[nodes])

    def figures_of(self, rule: Rule) -> Floats:
        """Over [term, case]."""
        totals = [figure @ self.by_vertex[part] for figure, part in zip(rule.figure, self.node[rule.part])]
        divisors = [figure @ self.by_vertex[base] for figure, base in zip(rule.divisor, self.node[rule.base])]
        return ratio(np.array(totals), np.array(divisors))

    def _obeys(self, rule: Rule) -> Mask:
        terms = rule.coefficient[:, None] * self.figures_of(rule)
        size = np.abs(rule.coefficient) @ (np.abs(rule.figure) @ self.model.vertex_size)
        noise = _RULE_NOISE * (np.abs(terms).sum(axis=0) + abs(rule.constant)) + _ABSOLUTE_NOISE * size
        excess = terms.sum(axis=0) + rule.constant
        return np.asarray(np.abs(excess) <= noise if rule.equal else excess >= -noise)

    def _is_population(self) -> Mask:
        """For each case. If the worlds are not exact, tables that pass every test may still have no population."""
        return (
            self._is_a_distribution()
            & self._has_only_possible_members()
            & self._axes_agree()
            & self._is_a_sum_of_worlds()
            & self._tables_agree()
            & self.model.worlds.is_exact
        )

    def _is_a_distribution(self) -> Mask:
        none_negative = (self.witness.mass >= 0).all(axis=(0, 1))
        return none_negative & _same(self.mass[EVERYONE], np.ones(1), size=1)

    def _has_only_possible_members(self) -> Mask:
        """Nobody has a state that their cell rules out, and no closed ray moves a mean."""
        model = self.model
        none_impossible = (self.witness.mass[~model.worlds.possible] == 0).all(axis=0)
        on_closed_rays = model.closed_rays & (self.by_vertex[model.events.cells] > 0)
        return np.asarray(none_impossible & ~on_closed_rays.any(axis=(0, 1)))

    def _axes_agree(self) -> Mask:
        """The positive and the negative terms of each of the family's ties have the same total."""
        ties = self.model.group.family.ties
        positive, negative = self.total(np.maximum(ties, 0)), self.total(np.maximum(-ties, 0))
        return np.asarray(_same(positive, negative, size=1).all(axis=(0, 1)))

    def _is_a_sum_of_worlds(self) -> Mask:
        """Where the worlds of related events are not listed, a witness only has each event's total."""
        if self.model.worlds.unlisted is None:
            return np.ones(self.model.cases, np.bool_)
        states, pool = self.model.worlds.unlisted
        return pool.explains(self.witness.mass[:, states])

    def _tables_agree(self) -> Mask:
        """A subgroup that separate tables share has the same mass in each state, whichever adds it up."""
        if self.model.events.is_one_table:
            return np.ones(self.model.cases, np.bool_)
        parents = self.by_state[self.sums.parent]
        children = self.sums.sum(self.by_state[self.sums.child])
        size = self.model.worlds.of_states(self.model.vertex_size)
        return np.asarray(_same(parents, children, size).all(axis=(0, 1)))

    def _variances(self, claims: Claims) -> Floats:
        """Over [node, case], by the law of total variance. NaN in a case whose tables disagree on them."""
        sums, cells = self.sums, self.model.events.cells
        axis = self.model.axis_of(claims)
        mean = ratio(self.total(claims.figure)[:, 0], self.mass, 0)
        weight = ratio(self.mass[sums.child], sums.spread(self.mass[sums.parent]), 0)
        between = sums.sum(weight * (mean[sums.child] - sums.spread(mean[sums.parent])) ** 2)
        variance = np.zeros(self.mass.shape)
        variance[cells] = np.clip(self.witness.variance[axis], *self.room_for_variance(claims))
        for layer, identities, edges in reversed(sums.layers):
            variance[layer.parent] = layer.sum(weight[edges] * variance[layer.child]) + between[identities]
        noise = _DISAGREEMENT * (claims.noise[0] + _VARIANCE_NOISE * variance[sums.parent])
        valid = np.abs(variance[sums.parent] - sums.sum(weight * variance[sums.child]) - between) <= noise
        if axis in self.witness.at_open_mean:
            lesser = self.witness.at_open_mean[axis]
            variance = np.where(np.isnan(lesser), variance, np.minimum(lesser, variance))
            valid &= variance[sums.parent] >= sums.sum(weight * variance[sums.child]) - noise
        is_empty = self.mass[sums.parent] < NO_MEMBERS
        return np.where((valid | is_empty).all(axis=0), variance, np.nan)

    def room_for_variance(self, claims: Claims) -> tuple[Floats, Floats]:
        """The least and the most variance within each cell: between its stretches of values, and in them too."""
        family, cells, values = self.model.group.family, self.model.events.cells, claims.figure[0]
        index = self.model.axis_of(claims)
        stretches = family.padded(index, 1.0 * family.axes[index].in_stretch)
        mass, total = self.total(stretches * family.masses[index])[cells], self.total(stretches * values)[cells]
        share, mean = ratio(mass, self.mass[cells, None], 0), ratio(total, mass, 0)
        between = (share * (mean - (share * mean).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
        room = largest_variance(mean, *self.model.stretch_ends(index))
        # If a stretch without mass moves the mean, the variance is infinite.
        endless = ((mass == 0) & (total**2 > _ABSOLUTE_NOISE * claims.noise)).any(axis=1)
        between = np.where(endless, np.nan, between)
        least = least_variance(mean, family.axes[index].whole)
        most = np.where(share > 0, room, 0)
        return between + (share * least).sum(axis=1), between + (share * most).sum(axis=1)

    def _added_up(self, on_cells: Floats) -> Floats:
        on_nodes = np.zeros((self.sums.nodes, *on_cells.shape[1:]))
        on_nodes[self.model.events.cells] = on_cells
        return self.sums.add_up(on_nodes)


def with_less_noise(sds: Claims) -> Claims:
    """The same claims with the noise that a witness may use.

    Programs allow every variance a noise in proportion to the largest one. That could exceed the smallest one.
    """
    variance: Floats = sds.stated**2
    least: Floats = np.min(sds.stated, axis=0, where=sds.stated > 0, initial=np.inf, keepdims=True)
    noise: Floats = np.clip(_OF_LEAST_VARIANCE * least**2, _OF_PROGRAM_NOISE * sds.noise, sds.noise)
    has_margin: Mask = sds.allowance.high**2 > (variance + sds.noise) * (1 + _RELATIVE_NOISE)
    least_allowed: Floats = np.maximum(variance - noise, 0)
    low = np.where(has_margin, sds.allowance.low, np.sqrt(least_allowed))
    high = np.where(has_margin, sds.allowance.high, np.sqrt(variance + noise))
    return replace(sds, allowance=replace(sds.allowance, low=low, high=high), noise=noise)


def _same(one: Floats, other: Floats, size: Floats | float) -> Mask:
    return np.asarray(np.abs(one - other) <= _RELATIVE_NOISE * np.abs(one) + _ABSOLUTE_NOISE * size)


def _within(wanted: Floats, claims: Claims) -> Floats:
    """Distributions near the wanted ones, that could have been rounded to the stated ones."""
    low, high = claims.allowance.low, claims.allowance.high
    clipped = np.clip(wanted, low, high)
    lacking = 1 - clipped.sum(axis=1, keepdims=True)
    room = np.where(lacking > 0, high - clipped, clipped - low)
    return np.asarray(clipped + lacking * ratio(room, room.sum(axis=1, keepdims=True), 0))
