"""Each child's weight in its parent, from the most direct shares that a run has."""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, join, number, ratio
from ppa_lang.errors import LimitError
from ppa_lang.estimates.lookup import ABSENT, Choice, first_at
from ppa_lang.graph.branches import Branches
from ppa_lang.graph.constraint_graph import EVERYONE, View
from ppa_lang.graph.tables import joint_tables
from ppa_lang.model.shares.masses import EMPTY, Ratios, without_negligible
from ppa_lang.model.shares.population import fit_population
from ppa_lang.model.shares.statements import Statements

WORKED_OUT = -1
_SOLVED_CELLS = 2**12
"""Weights that only simultaneous equations determine are looked for in tables of up to this many cells."""


@dataclass(frozen=True)
class Weights:
    branches: Branches
    value: Floats
    """Over [edge, run]; NaN where the shares do not determine it."""
    exact: Floats
    """The same, but an empty child keeps what little it has."""
    routes: list[Choice]
    route: Ints
    """Over [identity, run], which of `routes` gave the weights, or `WORKED_OUT`."""
    unsolved: Mask
    """Over [identity, run], whether weights are lacking that were not looked for, as the table is too large."""

    def rows(self, edges: Ints, runs: Ints) -> tuple[Ints, Ints]:
        """The input rows that state these weights: whose each is, and the row."""
        route, found = self.route[self.branches.identities.owner[edges], runs], [(edges[:0], edges[:0])]
        for index, choice in enumerate(self.routes):
            at = np.flatnonzero((route == index) | ((route == WORKED_OUT) & (index == 0)))
            owner, rows = choice.lookup.rows(choice.chosen(edges[at], runs[at]), runs[at])
            found.append((at[owner], rows))
        owners, origins = zip(*found)
        return np.concatenate(owners), np.concatenate(origins)


def find_weights(statements: Statements, view: View, estimated: Mask) -> Weights:
    """`estimated` is over [subgroup, run]. Only the weights between estimates are worth solving equations for."""
    branches, phrasing = statements.branches(view)
    identities, runs = branches.identities, statements.value.shape[1]
    weight = np.full((len(identities.child), runs), np.nan)
    route = np.full((len(identities), runs), WORKED_OUT, np.int8)
    hollow, direct = statements.empty[identities.child], weight.copy()
    routes: list[Choice] = []
    for index, pairs in enumerate(_routes(statements, branches)):
        edge = phrasing.edge[-1]
        natural = first_at(np.where(np.append(pairs, -1)[edge] == statements.pair, edge, ABSENT), len(pairs))
        routes.append(Choice(statements.lookup, [natural, *statements.preferred(view, pairs)]))
        if (pairs < 0).all() or (route != WORKED_OUT).all():
            continue
        share = routes[-1].values()[:, 0]
        direct = share if index == 0 else direct
        share = np.where(hollow & np.isnan(share), 0, share) if hollow.any() else share
        total = identities.sum(share)
        taken = (total > 0) & (route == WORKED_OUT)
        route[taken] = index
        np.divide(share, identities.spread(total), out=weight, where=identities.spread(taken))

    unsolved = np.zeros(route.shape, np.bool_)
    if (route == WORKED_OUT).any():
        weight = np.where(np.isnan(weight), _from_masses(branches, statements.masses.mass, direct), weight)
        lacking = identities.any(np.isnan(weight) & ~hollow) & estimated[identities.parent]
        lacking &= identities.any(estimated[identities.child]) & ~np.isnan(statements.ratios.value).all(axis=0)
        try:
            if lacking.any():
                _solve_for(weight, lacking, statements, branches)
        except LimitError:
            unsolved = lacking
    return Weights(branches, without_negligible(identities, weight, statements.empty), weight, routes, route, unsolved)


def _routes(statements: Statements, branches: Branches) -> list[Ints]:
    """For each edge, the pair that gives its child's share: of the parent; of ever wider groups; of everyone."""
    identities, graph = branches.identities, statements.graph
    of_everyone = statements.parts_of(EVERYONE)[identities.child]
    if (statements.base == EVERYONE).all():
        return [np.where(branches.parent == EVERYONE, of_everyone, -1), of_everyone]
    direct = statements.find(branches.parent, identities.child)
    # A share of a parent can also be one of a wider group, but only where two splits cut one attribute.
    wide = (statements.base != EVERYONE) & (statements.base != statements.part)
    if graph.space.axes == len(graph.space.splits):
        wide[direct[direct >= 0]] = False
    edge, pair = join(identities.child, np.where(wide, statements.part, -1))
    base = statements.base[pair]
    around = (base != branches.parent[edge]) & graph.space.holds(graph.rows[base], graph.rows[branches.parent[edge]])
    order = np.flatnonzero(around)[np.lexsort((base[around], -identities.rank[base[around]]))]
    edge, pair, routes = edge[order], pair[order], [direct]
    while len(edge) and len(routes) < np.iinfo(np.int8).max:
        identity, first = number(identities.owner[edge])
        narrowest = statements.base[pair] == statements.base[pair[first]][identity]
        routes.append(np.full(len(direct), -1))
        routes[-1][edge[narrowest]] = pair[narrowest]
        edge, pair = edge[~narrowest], pair[~narrowest]
    return [*routes, of_everyone]


def _from_masses(branches: Branches, mass: Floats, direct: Floats) -> Floats:
    """A weight that is stated stands, and the others divide what it leaves."""
    identities, children = branches.identities, mass[branches.identities.child]
    stated = ~np.isnan(direct)
    left = np.maximum(1 - identities.sum(np.where(stated, direct, 0)), 0)
    rest = identities.spread(ratio(left, identities.sum(np.where(stated, 0, children))))
    weight = np.where(np.isnan(rest), np.minimum(ratio(children, mass[branches.parent]), 1), children * rest)
    weight = np.where(stated, direct, weight)
    unknown = np.isnan(weight)
    known = identities.sum(np.where(unknown, 0, weight))
    last = np.where((identities.count(unknown) == 1) | (known >= 1), np.maximum(1 - known, 0), np.nan)
    return np.where(unknown, identities.spread(last), weight / identities.spread(np.maximum(known, 1)))


def _solve_for(weight: Floats, lacking: Mask, statements: Statements, branches: Branches) -> None:
    """Some weights follow only from several shares at once, such as P(b) from P(a), P(a | b) and P(a | not b)."""
    runs, ratios = np.flatnonzero(lacking.any(axis=0)), statements.ratios
    needed, ids, edges = branches.identities.select(np.flatnonzero(lacking.any(axis=1)))
    subgroups = [np.array([EVERYONE]), ratios.base, ratios.part, branches.parent[edges], needed.child]
    node, first = number(np.concatenate(subgroups))
    _, base, part, parent, child = np.split(node, np.cumsum([len(each) for each in subgroups])[:-1])
    if len(first) > 16 * _SOLVED_CELLS:
        raise LimitError(f"{len(first):,} subgroups are too many to solve for their shares")
    tables = joint_tables(
        statements.graph.space, statements.graph.rows[np.concatenate(subgroups)[first]], _SOLVED_CELLS
    )
    value = ratios.value[:, runs]
    population = fit_population(tables.sums, Ratios(base, part, value), np.ones(value.shape), None, "auto")
    found = population.in_proportion(parent, child) & (population.mass[parent] >= EMPTY) & population.solved
    fitted, old = ratio(population.mass[child], population.mass[parent]), weight[edges[:, None], runs]
    better = needed.spread(needed.all(found) & lacking[ids[:, None], runs]) | (found & np.isnan(old))
    weight[edges[:, None], runs] = np.where(better, fitted, old)
