"""Populations that are cheap to find for many cases at once, and usually are witnesses if there are any."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import combine_at, fill_at
from ppa_lang.model.axes import Axis
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.conditionals import nearest_population
from ppa_lang.model.mixtures import nearest_values
from ppa_lang.model.model import Model
from ppa_lang.model.pooled import Fitted, Method, Pooled, pooled
from ppa_lang.model.shares.masses import Ratios
from ppa_lang.model.shares.population import evenly_divided, fit_population
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import VARIANCE_NOISE
from ppa_lang.model.variances import TotalVariance, flattest_means
from ppa_lang.model.witness import Tally, Witness
from ppa_lang.model.worlds import Events
from ppa_solvers.problem import SQUARED, Observations

_STEPS_FOR_A_GUESS = 3


def fitted_shares(statements: Statements, model: Model) -> Fitted:
    """By least squares, with the known ones first."""
    runs, run_of_case = np.unique(model.group.run, return_inverse=True)
    ratios, known = _ratios(statements, model.events, runs)
    laws = None
    if model.rules:
        from ppa_lang.model.laws_of_rules import laws_of_rules

        laws = laws_of_rules(model.events)
    tier = -1 * known if known.any() else None
    population = fit_population(
        model.events.sums, ratios, np.ones(ratios.value.shape), tier, "auto", laws, joint=model.events.joint
    )
    return Fitted.of(model.events, population, run_of_case)


def _ratios(statements: Statements, events: Events, runs: Ints) -> tuple[Ratios, Mask]:
    """Between nodes; and which of them are known."""
    ratios = statements.ratios
    base, part = events.node[ratios.base], events.node[ratios.part]
    held = np.flatnonzero((base >= 0) & (part >= 0))
    is_known = np.zeros((len(statements.base), len(runs)), np.bool_)
    if (known := statements.shares.known).any():
        combine_at(np.logical_or, is_known, statements.pair[known], ~np.isnan(statements.value[known][:, runs]))
    return Ratios(base[held], part[held], ratios.value.take(runs, axis=1)[held]), is_known[statements.order[held]]


def from_the_leaves(statements: Statements, model: Model) -> Witness:
    """Each cell has its own share and estimate, else those of the nearest subgroup around it."""
    mass = evenly_divided(
        model.events.sums,
        _ratios(statements, model.events, model.group.run)[0],
        np.where(np.arange(len(model.mass))[:, None] == 0, 1, model.mass),
    )
    sums, cells, (axis,) = model.events.sums, model.events.cells, model.group.family.axes
    value = np.ones((sums.nodes, 1, model.cases))
    if model.group.members:
        entries = len(next(iter(axis.figures.values())))
        value = np.full((sums.nodes, entries, model.cases), np.nan)
        for claims in model.of_source(Source.ESTIMATE):
            fill_at(value, model.events.node[claims.part], claims.stated)
        if np.isnan(value[cells]).any():
            for layer, _, _ in sums.layers:
                fill_at(value, layer.child, layer.spread(value[layer.parent]))
    return _population(model, mass, np.nan_to_num(value[cells], nan=1 / value.shape[1]))


def evenly(model: Model) -> Witness:
    """Only a place for a fit to start from."""
    from ppa_lang.model.variables import Variables

    variables = Variables(model)
    return variables.witness(np.arange(model.cases), variables.typical(variables.sizes()))


def by_least_squares(model: Model, fitted: Fitted) -> Witness:
    """What repair would write, except that open masses stay as they were fitted, unless links or rules bear on them."""
    if not model.group.members:
        return _population(model, fitted.mass, np.ones((len(model.events.cells), 1, model.cases)))
    by_member = {each.member: each for each in model.of_source(Source.ESTIMATE)}
    estimates = [_pooled(model, fitted, by_member.get(index), index) for index in range(len(model.group.members))]
    if model.group.coupled or model.events.joint is not None:
        mass = nearest_population(model, fitted, estimates, model.closed_rays, Method(), _STEPS_FOR_A_GUESS).mass
        return Witness(mass, _one_person(model, fitted.mass))
    (member,), (own,) = model.group.members, estimates
    value = nearest_values(fitted, own, member.panel.kind, member.bounds, Method()).x
    if model.has_sds.any() and not own.estimated[model.events.cells].all():
        flattest = flattest_means(fitted, np.where(own.estimated, value[:, 0], np.nan), "auto")
        value = np.where(np.isnan(flattest), value[:, 0], flattest)[:, None]
    return _population(model, fitted.mass, value[model.events.cells])


def with_variances(model: Model, witness: Witness) -> Witness:
    """With the variances within its cells that bring its sds nearest to the stated ones."""
    variance = {}
    for claims in model.of_source(Source.SD):
        tally, sums, cells = Tally(model, witness), model.events.sums, model.events.cells
        fitted = Fitted(
            model.events, tally.mass, np.zeros(tally.mass.shape), Ratios(cells[:0], cells[:0], tally.mass[:0])
        )
        least, most = np.zeros(tally.mass.shape), np.full(tally.mass.shape, np.inf)
        least[cells], most[cells] = np.nan_to_num(tally.room_for_variance(claims), posinf=np.inf)
        own = _pooled(model, fitted, replace(claims, stated=claims.stated**2), claims.member)
        law = TotalVariance.of(sums, fitted.mix, ratio(tally.total(claims.figure)[:, 0], tally.mass, 0))
        unit = claims.noise[0, 0] / VARIANCE_NOISE
        variance[model.axis_of(claims)] = law.nearest(own, least, most, np.where(unit > 0, unit, 1), "auto").x[cells]
    return replace(witness, variance=variance)


def _pooled(model: Model, fitted: Fitted, claims: Claims | None, index: int) -> Pooled:
    if claims is None:
        entries = len(model.group.family.figures(model.group.members[index].key))
        nowhere, value = np.zeros(0, np.int64), np.zeros((0, entries, model.cases))
        return pooled(fitted, Observations(nowhere, value, value[:, 0], nowhere))
    node = model.events.node[claims.part]
    weight = 1.0 * (claims.made & ~(claims.in_empty & fitted.empty[node]))
    return pooled(fitted, Observations(node, claims.stated, weight, np.full(len(node), SQUARED)))


def _population(model: Model, mass: Floats, value: Floats) -> Witness:
    """Of one target that stands alone. `value` is over [cell, entry, case]."""
    mass = ratio(mass, mass[0], 0)
    on_vertices = _as_vertices(model.group.family.axes[0], value) * mass[model.events.cells, None]
    return Witness(on_vertices * ~model.closed_rays, _one_person(model, mass))


def _as_vertices(axis: Axis, value: Floats) -> Floats:
    """Over [cell, vertex, case], a mix of vertices that has these figures."""
    if axis.values is None:
        return value if value.shape[1] == len(axis.mass) else np.concatenate([value, 1 - value], axis=1)
    # Every cell mixes the same two populations, so that tables which agree on a mean agree on each vertex.
    least, most = value.min(axis=0), value.max(axis=0)
    lowest, highest = (_with_mean(axis.mass, axis.values, each[0]) for each in (least, most))
    return ratio(most - value, most - least, 1) * lowest + ratio(value - least, most - least, 0) * highest


def _with_mean(mass: Floats, values: Floats, mean: Floats) -> Floats:
    """Over [vertex, case], a mix of the two points around the mean, or of the last point and a ray."""
    points = values[mass > 0]
    beyond = mean - np.clip(mean, points[0], points[-1])
    on_points = [np.interp(mean, points, own) for own in np.eye(len(points))]
    return np.stack([*on_points, *(np.maximum(sign * beyond, 0) for sign in values[mass == 0])])


def _one_person(model: Model, mass: Floats) -> Floats:
    """By least squares on the counts, each against its allowance at a usual tolerance."""
    for claims in model.of_source(Source.COUNT):
        count, own = np.nan_to_num(claims.stated[:, 0]), mass[model.events.node[claims.part]]
        weight = claims.made / (0.02 * count + 0.5) ** 2
        return ratio((weight * own**2).sum(axis=0), (weight * own * count).sum(axis=0), 1)
    return np.ones(model.cases)
