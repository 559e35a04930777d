"""Turns a dump's figures into models: which claims each case makes, and with what allowance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows, ratio
from ppa_lang import limits
from ppa_lang.errors import LimitError, too_much_work
from ppa_lang.estimates.kinds import Distribution, Mean
from ppa_lang.estimates.margins import Margins, rearranged
from ppa_lang.estimates.panels import Panel
from ppa_lang.graph.tables import TooManyCellsError
from ppa_lang.model.allowances import SQUARED, Allowance
from ppa_lang.model.claims import NEAR_ONE, ONE_PERSON, Claims, Source
from ppa_lang.model.groups import Group, Member
from ppa_lang.model.model import Model
from ppa_lang.model.null_conditions import with_null_conditions
from ppa_lang.model.rules import rules_of
from ppa_lang.model.shares.census import KNOWN_SHARE_NOISE
from ppa_lang.model.shares.masses import EMPTY, ROUNDING
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.worlds import Events, Worlds, events_apart, events_for

_MEAN_NOISE = 1e-9
"""Of the run's largest mean. It matters for a mean of 0, which may not move."""
VARIANCE_NOISE = 1e-7
"""Of the square of the run's spread. A variance is a difference of two moments, each known to about this."""
_LEAST_SPREAD = 1e-4
"""Of the run's largest mean. The spread counts as no smaller, so that equal means with sds of 0 have some noise."""
_CELLS_PER_SUBGROUP = 8
"""A table with at most so many cells for each stated subgroup is listed, however large it is."""
_FIGURES_AT_ONCE = 1_000_000
"""Enough to spread the cost of a call, and few enough to keep the memory small."""


@dataclass(frozen=True)
class Leeway:
    """How the figures are to be read: the steps that they were rounded to, and whether by their log-odds."""

    step: float = 0
    log_odds: bool = False
    count_step: float = 1
    effort: float = 1
    """The factor on the limits of work."""

    @property
    def largest_radius(self) -> float:
        return 100 if self.log_odds else 1


NO_LEEWAY = Leeway()


def models(
    statements: Statements, group: Group, leeway: Leeway, asked: Sequence[Ints] = (), listed_cells: int | None = None
) -> Iterator[tuple[Ints, Model | LimitError]]:
    """The group's cases, some at a time, each lot with its model. `asked` are further subgroups to hold.

    Questions about those, and sds, need every cell, so more effort lists more. Otherwise cells can be generated.
    With `listed_cells`, a larger joint table is replaced by its small tables, which ask less of a population.
    """
    cells = int(limits.JUDGED_CELLS * (max(leeway.effort, 1) if asked or group.has_sds else 1))
    for cases, events in _with_events(statements, group, np.arange(len(group.run)), asked, listed_cells or cells):
        if isinstance(events, LimitError) and listed_cells:
            used = stated_subgroups(statements, group.take(cases))
            events = events_apart(statements.graph, [*used, *asked], leeway.effort)
        if isinstance(events, LimitError):
            yield cases, events
            continue
        lots = -(-len(cases) * events.sums.nodes * len(group.family.axis_of_vertex) // _FIGURES_AT_ONCE)
        for lot in np.array_split(cases, min(lots, len(cases))):
            yield lot, model_of(statements, group.take(lot), events, leeway)


def _with_events(
    statements: Statements, group: Group, cases: Ints, asked: Sequence[Ints], cells: int
) -> Iterator[tuple[Ints, Events | LimitError]]:
    """Cases that speak of different subgroups are parted, where together they would need too large a table."""
    used = stated_subgroups(statements, group.take(cases))
    try:
        # A tree or lattice with gaps is listed too, however large.
        most = max(cells, _CELLS_PER_SUBGROUP * len(np.unique(np.concatenate(used))))
        yield cases, events_for(statements.graph, [*used, *asked], [group.family], most)
    except LimitError as error:
        _, spoken = _spoken_of(statements, group.take(cases))
        pattern, first = number_rows(np.packbits(np.vstack(spoken), axis=0).T)
        if len(first) == 1:
            yield cases, as_work(error)
            return
        for half in (pattern < len(first) // 2, pattern >= len(first) // 2):
            yield from _with_events(statements, group, cases[half], asked, cells)


def as_work(error: LimitError) -> LimitError:
    if isinstance(error, TooManyCellsError) and error.cells <= limits.CELLS:
        return too_much_work(f"overlapping tables with {error.cells:,} cells", error.cells / limits.JUDGED_CELLS)
    return error


def stated_subgroups(statements: Statements, group: Group) -> list[Ints]:
    """Those of which some case states a figure: the shares' bases, their parts, and then each member's."""
    subgroups, spoken = _spoken_of(statements, group)
    return [each[flags.any(axis=1)] for each, flags in zip(subgroups, spoken)]


def _spoken_of(statements: Statements, group: Group) -> tuple[list[Ints], list[Mask]]:
    """Lots of subgroups; and for each lot, over [subgroup, case], whether the case states a figure of it."""
    of_shares = ~np.isnan(statements.value.take(group.run, axis=1))
    subgroups, spoken = [statements.shares.base, statements.shares.part], [of_shares, of_shares]
    for member in group.members:
        subgroups.append(member.panel.subgroup)
        spoken.append(np.asarray(~np.isnan(member.of_cases(member.panel.answered)).all(axis=1)))
    return subgroups, spoken


def model_of(statements: Statements, group: Group, events: Events, leeway: Leeway) -> Model:
    """With the claims about the subgroups that the tables hold."""
    empty = statements.empty.take(group.run, axis=1)
    claims = [*_share_claims(statements, group, empty, leeway)]
    for index, member in enumerate(group.members):
        own = estimate_claims(group, index, member.of_cases(member.panel.answered), empty, leeway)
        claims.append(own if own.condition is None else with_null_conditions(group, own))
        if isinstance(member.panel.kind, Mean):
            claims.append(sd_claims(group, index, member.of_cases(member.panel.sd), empty))
    held = np.append(events.node >= 0, True)
    wanted = [each.made.any(axis=1) & held[each.part] & held[each.base] for each in claims]
    claims = [each if kept.all() else each.only(kept) for each, kept in zip(claims, wanted) if kept.any()]
    mass = events.on_nodes(statements.masses.mass.take(group.run, axis=1), np.nan)
    known_empty = events.on_nodes(statements.known_empty.take(group.run, axis=1))
    worlds, rules = Worlds(events, group.family, leeway.effort), rules_of(statements.graph, group.family)
    return Model(
        group,
        worlds,
        claims,
        rules,
        mass=mass,
        empty=events.on_nodes(empty),
        known_empty=known_empty,
        effort=leeway.effort,
    )


def _share_claims(statements: Statements, group: Group, empty: Mask, leeway: Leeway) -> Iterator[Claims]:
    """`empty` is over [subgroup, case]."""
    shares = statements.shares
    if shares.known.any():
        yield _known_shares(statements, group, empty)
    yield _estimated_shares(statements, group, empty, leeway)
    if (shares.counted & ~shares.known).any():
        yield _counts(statements, group, leeway)


def _stated_shares(statements: Statements, group: Group, wanted: Mask) -> Floats:
    """Over [question, 1, case]; NaN where one is not wanted. A subgroup's share of itself claims nothing."""
    shares = statements.shares
    made = wanted & (shares.base != shares.part)[:, None]
    return np.where(made, statements.value.take(group.run, axis=1), np.nan)[:, None]


def _known_shares(statements: Statements, group: Group, empty: Mask) -> Claims:
    """They may not move."""
    shares = statements.shares
    stated = _stated_shares(statements, group, shares.known[:, None])
    # A share near 1 has lost the digits of its complement, which another share may have kept.
    lost = ROUNDING * ((stated > NEAR_ONE) & (stated < 1))
    # Below 0.04, the noise shrinks with the share.
    noise = KNOWN_SHARE_NOISE * np.clip(25 * stated, 1e-6, 1)
    return Claims(
        Source.KNOWN_SHARE,
        question=np.arange(len(stated)),
        part=shares.part,
        base=shares.base,
        figure=group.family.masses[:1],
        stated=stated,
        allowance=Allowance.between(stated - lost, stated + lost),
        noise=noise,
        in_empty=empty[shares.base],
    )


def _estimated_shares(statements: Statements, group: Group, empty: Mask, leeway: Leeway) -> Claims:
    shares, half_step = statements.shares, leeway.step / 2
    is_estimate = ~shares.known & ~shares.counted
    stated = _stated_shares(statements, group, is_estimate[:, None] & shares.answered.take(group.run, axis=1))
    total = shares.sums.total.take(group.run, axis=1)[shares.partition, None] if leeway.step else 1
    # The share of an empty subgroup is as good as 0, so it has no odds to keep.
    as_rounded = np.where(empty[shares.part, None] & (stated < EMPTY), 0, stated)
    allowance = Allowance.of_probability(as_rounded, total, half_step, leeway.log_odds)
    return Claims(
        Source.SHARE,
        question=np.arange(len(stated)),
        part=shares.part,
        base=shares.base,
        figure=group.family.masses[:1],
        stated=stated,
        allowance=allowance.widened(_share_margins(statements, group), half_step),
        noise=np.zeros((1, 1, 1)),
        in_empty=empty[shares.base],
    )


def _counts(statements: Statements, group: Group, leeway: Leeway) -> Claims:
    shares, half_step = statements.shares, leeway.count_step / 2
    made = ~shares.known[:, None] & ~statements.replaced.take(group.run, axis=1)
    stated = np.where(made, shares.counts.take(group.run, axis=1), np.nan)[:, None]
    allowance = Allowance.between(stated - half_step, stated + half_step, unit=stated)
    if (margins := _share_margins(statements, group)) is not None:
        allowance = allowance.widened(margins, half_step).of_sizes(margins.room > 0, widest=np.inf)
    return Claims(
        Source.COUNT,
        question=np.arange(len(stated)),
        part=shares.part,
        base=np.full(len(stated), ONE_PERSON),
        figure=group.family.masses[:1],
        stated=stated,
        allowance=allowance,
        noise=np.full((1, 1, 1), KNOWN_SHARE_NOISE),
        in_empty=np.zeros(made.shape, np.bool_),
    )


def _share_margins(statements: Statements, group: Group) -> Margins | None:
    return rearranged(statements.shares.margins, lambda each: each[:, None, group.run])


def estimate_claims(group: Group, index: int, stated: Floats, empty: Mask, leeway: Leeway) -> Claims:
    """Of one member's probabilities, distributions or means, which are over [question, entry, case]."""
    member, family = group.members[index], group.family
    panel, figure = member.panel, family.figures(member.key)
    stated = stated[:, : len(figure)]
    margins = rearranged(panel.margins, lambda each: member.of_cases(each[:, : len(figure)]))
    allowance = Allowance.of_probability(stated, 1, leeway.step / 2, leeway.log_odds).widened(margins, leeway.step / 2)
    claims = Claims(
        Source.ESTIMATE,
        np.arange(len(stated)),
        part=panel.subgroup,
        base=panel.subgroup,
        figure=figure,
        stated=stated,
        allowance=allowance,
        noise=np.zeros((1, 1, 1)),
        in_empty=empty[panel.subgroup],
        member=index,
        condition=family.divisor(member.key) if family.is_conditional(member.key) else None,
    )
    if isinstance(panel.kind, Mean):
        largest = _largest(np.abs(stated), claims.in_empty)
        allowance = _in_units(Allowance.between(stated, stated).widened(margins), member, stated, margins)
        return replace(claims, allowance=allowance, noise=_MEAN_NOISE * largest)
    claims = _closing_open_ends(
        group, claims, stated if margins is None else np.where(margins.room > 0, np.nan, stated)
    )
    if isinstance(panel.kind, Distribution):
        return _as_distributions(claims, member, panel.kind, leeway, margins)
    return claims


def _as_distributions(
    claims: Claims, member: Member, kind: Distribution, leeway: Leeway, margins: Margins | None
) -> Claims:
    """An entry that is absent may be anything, and one that was filled in carries the rounding of all the others."""
    stated, absent, entries = claims.stated, np.isnan(claims.stated), len(claims.figure)
    half_step = leeway.step / 2 * (1 + (entries - 2) * _filled_entries(member.panel, member)) if leeway.step else 0
    total = member.of_cases(np.where(np.isnan(member.panel.miss), 1, member.panel.total))[:, None]
    rounded = Allowance.of_rounded(stated, total, half_step).widened(margins, half_step)
    low, high = np.maximum(rounded.low, 0), np.minimum(rounded.high, 1)
    if (partial := absent & ~absent.all(axis=1, keepdims=True)).any():
        rest = ratio(np.maximum(1 - np.nansum(stated, axis=1, keepdims=True), 0), absent.sum(axis=1, keepdims=True))
        stated, low, high = np.where(partial, rest, stated), np.where(partial, 0, low), np.where(partial, 1, high)
    return replace(claims, stated=stated, allowance=Allowance.between(low, high), distribution=kind)


def _filled_entries(panel: Panel, member: Member) -> Floats:
    filled = np.zeros(panel.value.size)
    filled[panel.completed] = 1
    return np.nan_to_num(member.of_cases(panel.layout.arranged(filled)))


def _closing_open_ends(group: Group, claims: Claims, stated: Floats) -> Claims:
    """`stated` has the figures without a margin. A probability stated as 1 says 0 of its complement."""
    family = group.family
    index = family.axis_of(group.members[claims.member].key)
    axis = family.axes[index]
    events = axis.figures[group.members[claims.member].key]
    if len(events) == 1:
        events, stated = np.vstack([events, axis.mass - events]), np.concatenate([stated, 1 - stated], axis=1)
    rays = family.padded(index, axis.rays_in(events))
    if not (open_ended := rays.any(axis=1)).any():
        return claims
    return replace(claims, open_ends=rays[open_ended], closes=stated[:, open_ended] == 0)


def sd_claims(group: Group, index: int, sd: Floats, empty: Mask) -> Claims:
    """`sd` is over [question, 1, case]. Nothing is claimed of the sd of an empty subgroup."""
    member = group.members[index]
    subgroup = member.panel.subgroup
    sd = np.where(empty[subgroup, None], np.nan, sd)
    mean = np.where(empty[subgroup, None], np.nan, member.of_cases(member.panel.centre))
    width = np.fmax.reduce(mean, axis=0, keepdims=True) - np.fmin.reduce(mean, axis=0, keepdims=True)
    spread = np.fmax(
        _largest(np.fmax(sd, width), empty[subgroup]), _LEAST_SPREAD * _largest(np.abs(mean), empty[subgroup])
    )
    noise = VARIANCE_NOISE * spread**2
    margins = rearranged(member.panel.sd_margins, member.of_cases)
    exact = Allowance.between(sd, sd).widened(margins)
    low, high = np.sqrt(np.maximum(np.maximum(exact.low, 0) ** 2 - noise, 0)), np.sqrt(exact.high**2 + noise)
    allowance = _in_units(Allowance.between(low, high, form=SQUARED), member, sd, margins)
    return Claims(
        Source.SD,
        question=np.arange(len(sd)),
        part=subgroup,
        base=subgroup,
        figure=group.family.figures(member.key),
        stated=sd,
        allowance=allowance,
        noise=noise,
        in_empty=empty[subgroup],
        member=index,
    )


def _in_units(allowance: Allowance, member: Member, stated: Floats, margins: Margins | None) -> Allowance:
    """A mean or sd moves in units of its `scale`, else of the smaller of its own magnitude and its range's width."""
    kind = member.panel.kind
    assert isinstance(kind, Mean)
    scale, width = member.of_cases(kind.scale), member.of_cases(kind.width)
    allowance = replace(allowance, unit=np.where(np.isnan(scale), np.minimum(np.abs(stated), width), scale))
    return allowance if margins is None else allowance.of_sizes((margins.room > 0) & np.isnan(scale), width)


def _largest(magnitudes: Floats, in_empty: Mask) -> Floats:
    return np.asarray(np.fmax.reduce(np.where(in_empty[:, None], 0, magnitudes), axis=0, initial=0, keepdims=True))
