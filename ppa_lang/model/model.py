"""One model of some cases: the worlds that their populations are made of, and all that is claimed of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import combine_at
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.families import Family
from ppa_lang.model.groups import Group
from ppa_lang.model.rules import Rule
from ppa_lang.model.worlds import Events, Worlds
from ppa_solvers.problem import take_columns


@dataclass(frozen=True)
class Model:
    group: Group
    worlds: Worlds
    claims: list[Claims]
    rules: list[Rule]
    mass: Floats
    """Over [node, case], as far as the stated shares give it."""
    empty: Mask
    known_empty: Mask
    """The subgroups that have no members by the stated shares, and by the known ones."""
    effort: float = 1

    @property
    def events(self) -> Events:
        return self.worlds.events

    @property
    def cases(self) -> int:
        return len(self.group.run)

    def of_source(self, source: Source) -> list[Claims]:
        return [each for each in self.claims if each.source is source]

    @property
    def of_means(self) -> list[Claims]:
        """The claims about means and sds."""
        return [
            each
            for each in self.claims
            if each.member >= 0 and not self.group.members[each.member].panel.kind.is_fraction
        ]

    def axis_of(self, claims: Claims) -> int:
        return self.group.family.axis_of(self.group.members[claims.member].key)

    def range_of(self, claims: Claims) -> tuple[float, float]:
        """What its figures can be, whatever else is stated."""
        if claims.source is Source.ESTIMATE:
            return self.group.members[claims.member].bounds
        return 0, 1 if claims.source in (Source.SHARE, Source.KNOWN_SHARE) else np.inf

    def take(self, cases: Ints) -> Model:
        if np.array_equal(cases, np.arange(self.cases)):
            return self
        claims = [each.take(cases) for each in self.claims]
        return replace(take_columns(self, cases), group=self.group.take(cases), claims=claims)

    def without_sds(self) -> Model:
        return replace(self, claims=[each for each in self.claims if each.source is not Source.SD])

    @property
    def has_sds(self) -> Mask:
        made = [each.made.any(axis=0) for each in self.of_source(Source.SD)]
        return np.asarray(np.any([np.zeros(self.cases, np.bool_), *made], axis=0))

    @property
    def compares(self) -> bool:
        """Whether some rule compares different subgroups or conditions, and so is not linear in the masses."""
        return any(rule.compares for rule in self.rules)

    def in_force(self, rule: Rule) -> Mask:
        """A rule is suspended where one of its subgroups is empty."""
        return np.asarray(~self.empty[self.events.node[rule.base]].any(axis=0))

    @cached_property
    def vertex_size(self) -> Floats:
        """Over [vertex, case], about how much of it a member has: 1, unless its value dwarfs the stated means."""
        family, typical = self.group.family, np.zeros((len(self.group.family.axes), self.cases))
        for claims in self.of_means:
            magnitudes = np.where(claims.in_empty, 0, np.abs(claims.stated[:, 0]))
            axis = self.axis_of(claims)
            typical[axis] = np.fmax(typical[axis], np.fmax.reduce(magnitudes, axis=0, initial=0))
        for rule in self.rules:
            _size_by_rule(typical, rule, family)
        return np.vstack([axis.size(each) for axis, each in zip(family.axes, typical)])

    @cached_property
    def idle_cells(self) -> Mask:
        """Over [cell, case]. An empty subgroup adds nothing to a mean, unless its own mean is stated."""
        sums, has_mean = self.events.sums, np.zeros(self.empty.shape, np.bool_)
        if not self.empty.any():
            return has_mean[self.events.cells]
        for claims in self.of_means:
            combine_at(np.logical_or, has_mean, self.events.node[claims.part], claims.made & claims.in_empty)
        idle = sums.carry_down(np.logical_or, self.empty) & ~sums.carry_down(np.logical_or, has_mean)
        return np.asarray((idle | sums.carry_down(np.logical_or, self.known_empty))[self.events.cells])

    @cached_property
    def closed_rays(self) -> Mask:
        """Over [cell, vertex, case], the rays that may not move a mean."""
        closed = self.idle_cells[:, None] & self.group.family.is_ray[:, None]
        for claims in self.claims:
            if claims.closes is not None and claims.open_ends is not None:
                for rays, closes in zip(claims.open_ends > 0, claims.closes.swapaxes(0, 1)):
                    on_nodes = np.zeros(self.empty.shape, np.bool_)
                    combine_at(np.logical_or, on_nodes, self.events.node[claims.part], closes)
                    closed[:, rays] |= self.events.sums.carry_down(np.logical_or, on_nodes)[self.events.cells, None]
        return np.asarray(closed)

    def stretch_ends(self, index: int) -> tuple[Floats, Floats]:
        """Over [cell, stretch, case], the least and the greatest value in each stretch of an axis."""
        axis = self.group.family.axes[index]
        assert axis.values is not None
        closed = self.closed_rays[:, self.group.family.axis_of_vertex == index]
        reach = np.where(axis.mass > 0, axis.values, np.copysign(np.inf, axis.values))
        reach = np.where(closed, np.nan, reach[:, None])
        lower = np.stack([np.fmin.reduce(reach[:, own], axis=1) for own in axis.in_stretch], axis=1)
        upper = np.stack([np.fmax.reduce(reach[:, own], axis=1) for own in axis.in_stretch], axis=1)
        return lower, upper


def _size_by_rule(typical: Floats, rule: Rule, family: Family) -> None:
    """Fills in `typical[axis, case]`: a mean that has no estimate must be able to match the rule's other terms."""
    axes: Ints = family.axis_of_vertex[np.abs(rule.figure).argmax(axis=1)]
    factors: Floats = np.abs(rule.coefficient)[:, None]
    of_ranges: Floats = np.abs(rule.figure * ~family.is_ray).max(axis=1, keepdims=True)
    stated: Floats = typical[axes]
    terms: Floats = factors * np.where(stated > 0, stated, of_ranges)
    needed: Floats = (abs(rule.constant) or terms.max(axis=0)) / factors
    typical[axes] = np.where(stated > 0, stated, needed)
