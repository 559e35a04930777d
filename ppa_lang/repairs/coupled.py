"""The second stage for targets that links or rules tie together: one projection for all of them.

Each node gets a variable for its mass and for each figure, in units of its mass in the fitted population. Each cell
also gets one for every vertex, from which its figures follow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import Partitions
from ppa_lang.language.spec import Requirement
from ppa_lang.model.families import key_of, share_rules
from ppa_lang.model.groups import Group
from ppa_lang.model.shares.masses import EMPTY
from ppa_lang.model.shares.population import Population, mixture, same_drift
from ppa_lang.model.support import possible_vertices
from ppa_lang.repairs.figures import Figures
from ppa_lang.repairs.setting import Setting
from ppa_solvers.problem import Observations, Projection
from ppa_solvers.solve import project_in_tiers


class _Builder:
    """Collects variables and the sums that tie them."""

    def __init__(self, cases: int) -> None:
        self.cases, self.size = cases, 0
        self.variables: list[list[Any]] = []
        self.sums: list[tuple[Ints, Ints, Ints, Floats]] = []

    def add(
        self,
        count: int,
        lower: Any = -np.inf,
        upper: Any = np.inf,
        estimate: Any = 0.0,
        weight: Any = 0.0,
        tier: Any = 0,
        rank: Any = 0,
    ) -> Ints:
        self.variables.append(
            [np.broadcast_to(each, (count, self.cases)) for each in (lower, upper, estimate, weight, tier, rank)]
        )
        self.size += count
        return np.arange(self.size - count, self.size)

    def tie(self, parent: Ints, arity: Any, child: Ints, mix: Any) -> None:
        self.sums.append(
            (parent, np.broadcast_to(arity, parent.shape), child, np.broadcast_to(mix, (len(child), self.cases)))
        )


def repair_coupled(
    setting: Setting, population: Population, group: Group, figures: Sequence[Figures]
) -> tuple[list[Floats], Mask]:
    """For each member, its values over [node, entry, case]; and which cases were solved. `figures` are the members'."""
    graph, sums, family, cases = setting.estimates.graph, setting.sums, group.family, len(group.run)
    mass, drift = population.mass[:, group.run], population.drift[:, group.run]
    mix, cells, builder = mixture(sums, mass), np.flatnonzero(sums.ways == 0), _Builder(cases)
    weights = {m.key: np.nan_to_num(m.of_cases(own.weight)) for m, own in zip(group.members, figures)}
    estimated = np.any([weight > 0 for weight in weights.values()], axis=0)
    fixed = estimated | (drift == 0)
    masses = builder.add(sums.nodes, np.where(fixed, 1, 0), np.where(fixed, 1, np.inf), 1.0)
    builder.tie(masses[sums.parent], sums.arity, masses[sums.child], mix)

    possible = possible_vertices(graph.space, setting.rows[cells], family)
    is_ray = np.concatenate([axis.mass for axis in family.axes]) == 0
    idle = (is_ray[None, :, None] & ((mass < EMPTY) & ~estimated)[cells, None]) | ~possible[:, :, None]
    vertices = builder.add(possible.size, 0, np.where(idle, 0, np.inf).reshape(possible.size, cases)).reshape(
        possible.shape
    )

    def from_vertices(parents: Ints, vector: Floats, unit: Any = 1.0) -> None:
        used = np.flatnonzero(vector) if vector.any() else np.zeros(1, np.int64)
        # A ray moves its mean by about the mean's own unit, whatever the attribute is measured in.
        coefficients = np.where(is_ray[used, None], np.sign(vector[used, None]), vector[used, None] / unit)
        builder.tie(parents, len(used), vertices[:, used].ravel(), np.tile(coefficients, (len(cells), 1)))

    for index, axis in enumerate(family.axes):
        from_vertices(masses[cells], family.padded(index, axis.mass[None])[0])
    nodes, units, seen = {}, {}, []
    members = {member.key: (member, own) for member, own in zip(group.members, figures)}
    for axis in family.axes:
        means = [
            members[key][0].of_cases(_unit(members[key][1]))
            for key in axis.figures
            if key in members and graph.spec.targets[key[0]].kind == "numeric"
        ]
        unit_of_means = np.nan_to_num(np.fmax.reduce([*means, np.full(cases, np.nan)]), nan=1)
        for key in axis.figures:
            target, entries = graph.spec.targets[key[0]], []
            unit = units[key] = unit_of_means if target.kind == "numeric" else np.ones(cases)
            for entry, vector in enumerate(family.figures(key)):
                arguments: dict[str, Any] = {"rank": sums.rank[:, None]}
                if key in members:
                    member, own = members[key]
                    tier = 0 if own.tier is None else own.tier[:, member.column]
                    arguments |= {
                        "estimate": np.nan_to_num(member.of_cases(own.estimate[:, entry])) / unit,
                        "weight": weights[key],
                        "tier": tier,
                    }
                if target.kind == "numeric" and axis.attribute:
                    arguments |= {
                        side: np.where(fixed, end / unit, sign * np.inf)
                        for side, end, sign in zip(("lower", "upper"), target.bounds, (-1, 1))
                    }
                entries.append(ids := builder.add(sums.nodes, **arguments))
                builder.tie(ids[sums.parent], sums.arity, ids[sums.child], mix)
                from_vertices(ids[cells], vector, unit)
                if key in members:
                    found = own.observations()
                    value, weight = (
                        member.of_cases(found.value[:, entry : entry + 1]) / unit,
                        np.nan_to_num(member.of_cases(found.weight)),
                    )
                    seen.append((ids[found.node], value, weight, found.form))
            nodes[key] = np.column_stack(entries)

    for rule in (*family.rules, *share_rules(graph.spec)):
        _add_rule(builder, rule, setting, mass, drift, estimated, masses, nodes, units)
    ratios = population.ratios
    lower, upper, estimate, weight, tier, rank = (np.concatenate(each) for each in zip(*builder.variables))
    parent, arity, child, coefficient = (np.concatenate(each) for each in zip(*builder.sums))
    problem = Projection(
        Partitions(parent, arity, child, rank[:, 0]),
        coefficient,
        estimate[:, None],
        weight,
        lower[:, None],
        upper[:, None],
        ties=(masses[ratios.base], masses[ratios.part]),
        tied=~np.isnan(ratios.value[:, group.run])
        & (mass[ratios.part] > 0)
        & ~(fixed[ratios.base] & fixed[ratios.part]),
        distance=setting.distance,
        observations=Observations(*(np.concatenate(each) for each in zip(*seen))),
    )
    x, solved = project_in_tiers(problem, tier, setting.solver)
    x = np.where(np.abs(x) < 1e-11, 0, x)
    return [x[nodes[member.key], 0] * units[member.key] for member in group.members], solved


def _unit(figures: Figures) -> Floats:
    """A mean's move counts in units of its `scale`, else of its largest estimate."""
    largest = np.fmax.reduce(np.abs(figures.estimate), axis=(0, 1), initial=0)
    scale = figures.placement.panel.scale
    return np.where(np.isnan(scale), np.where(largest > 0, largest, np.nan), scale)


def _add_rule(
    builder: _Builder,
    rule: Requirement,
    setting: Setting,
    mass: Floats,
    drift: Floats,
    estimated: Mask,
    masses: Ints,
    nodes: Any,
    units: Any,
) -> None:
    graph = setting.estimates.graph
    base, part = setting.node[np.array([graph.quantities[quantity] for quantity, _ in rule.terms]).T]
    children, coefficients = [], []
    for (quantity, coefficient), of, node in zip(rule.terms, base, part):
        if quantity.target == "share":
            children.append(masses[node])
            coefficients.append(coefficient * mass[node] / np.maximum(mass[of], EMPTY))
        else:
            key, entry = key_of(graph.spec, quantity.target, quantity.outcome)
            children.append(nodes[key][node, entry])
            coefficients.append(coefficient * units[key])
    mix = np.array([*coefficients, np.full(builder.cases, rule.constant)])
    # With several divisors, the rule is linear only if each is fixed. One that is not has no estimate to constrain.
    applies = (mass[base] >= EMPTY).all(axis=0) & (
        (base == base[0]).all() | (estimated[base] | same_drift(drift[base], np.zeros(1))).all(axis=0)
    )
    result = builder.add(1, 0, 0 if rule.equal else np.inf)
    builder.tie(
        result,
        len(mix),
        np.array([*children, masses[base[0]]]),
        applies * mix / np.maximum(np.abs(mix[:-1]).max(axis=0), 1e-300),
    )
