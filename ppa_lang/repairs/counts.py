"""Counts are masses: every count of a run is one number of members times its subgroup's mass.

They are read as shares of a *base*, the widest counted subgroup around them. With no grand total a run has several
bases, and *links*, the ratios of their sizes, carry what the counts say beyond those shares.
"""

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, number, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.shares import Shares
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.masses import ROUNDING, Ratios

NO_TIER = np.iinfo(np.int64).max
_UNMOVED = 1e-10
"""A relative move of a count that only rounding and a solver's last digits made."""
_SAME_SIZE = 12
"""Logarithms of sizes are compared to this many decimals, so that rounding does not choose among equals."""


class Links(NamedTuple):
    """Ratios between subgroups, each with a weight and a tier over [link, run]."""

    ratios: Ratios
    weight: Floats
    tier: Ints


class _Bases(NamedTuple):
    """The bases of the dump's own counts, or of the known ones. Arrays are over [base] and [base, run]."""

    subgroup: Ints
    size: Floats
    weight: Floats
    tier: Ints

    def anchor(self) -> Ints:
        """For each run, the base to link the others to: everyone, else the largest of the most trusted; or -1."""
        sized = self.size > 0
        tier = np.where((self.subgroup == EVERYONE)[:, None], -NO_TIER, self.tier)
        eligible = sized & (tier == np.where(sized, tier, NO_TIER).min(axis=0))
        magnitude = np.log(self.size, out=np.full(self.size.shape, -np.inf), where=eligible).round(_SAME_SIZE)
        largest: Ints = np.where(sized.any(axis=0), magnitude.argmax(axis=0), -1)
        return largest


def count_links(shares: Shares, weight: Floats, tier: Ints) -> Links | None:
    """The links that tie each run's bases together. `weight` and `tier` are over [question, run]."""
    if (shares.base[shares.counted] == EVERYONE).all():
        return None
    sources = [each for each in (shares.counted & shares.known, shares.counted & ~shares.known) if each.any()]
    bases = [_bases(shares, np.flatnonzero(source), weight, tier) for source in sources]
    found = [_to_anchor(each) for each in bases]
    if len(bases) == 2:
        found.append(_across(bases[0], bases[1], ~_count_a_common_subgroup(shares, *sources)))
    base, part, run, value, link_weight, link_tier = (np.concatenate(each) for each in zip(*found))
    if not len(run):
        return None
    # A known link and one of the dump's own may join the same subgroups.
    source = np.repeat(np.arange(len(found)), [len(each.run) for each in found])
    link, first = number(source, base, part)
    shape = len(first), shares.value.shape[1]
    links = Links(Ratios(base[first], part[first], np.full(shape, np.nan)), np.zeros(shape), np.full(shape, NO_TIER))
    links.ratios.value[link, run], links.weight[link, run], links.tier[link, run] = value, link_weight, link_tier
    return links


def written_counts(shares: Shares, mass: Floats, tier: Ints) -> Floats:
    """Over [question, run], from the mass of each question's subgroup. Counts that all fit come back as they are."""
    everyone = np.zeros(len(mass), np.int64)
    members = np.nan_to_num(_best_sizes(everyone, 1, _stated_counts(shares), mass, tier)[0])
    counts = np.where(np.isnan(shares.value), np.nan, members * mass)
    unmoved = np.abs(counts - shares.counts) <= _UNMOVED * shares.counts + ROUNDING * members
    return np.where(unmoved, shares.counts, counts)


def _stated_counts(shares: Shares) -> Floats:
    return np.where(np.isnan(shares.value), np.nan, shares.counts)


def _best_sizes(group: Ints, groups: int, count: Floats, share: Floats, tier: Ints) -> tuple[Floats, Ints]:
    """For each group, the size for which size × share is nearest to its most trusted counts; and their tier."""
    usable = ~np.isnan(count) & (share > 0)
    lowest = np.full((groups, count.shape[1]), NO_TIER)
    combine_at(np.minimum, lowest, group, np.where(usable, tier, NO_TIER))
    trusted = usable & (tier == lowest[group])
    top, bottom = (add_by(group, np.where(trusted, each, 0), groups) for each in (count * share, share**2))
    return ratio(top, bottom), lowest


def _bases(shares: Shares, questions: Ints, weight: Floats, tier: Ints) -> _Bases:
    """In the order of their conditions, which unlike their numbers does not follow the dump's rows."""
    conditions = np.sort(shares.questions.given[questions], axis=1)
    questions = questions[np.lexsort([np.zeros(len(questions)), *conditions.T])]
    base, first = number(shares.base[questions])
    count = _stated_counts(shares)[questions]
    size, lowest = _best_sizes(base, len(first), count, shares.value[questions], tier[questions])
    mean_weight = mean_by(base, np.where(np.isnan(count), np.nan, weight[questions]), len(first))
    return _Bases(shares.base[questions[first]], size, mean_weight, lowest)


class _Found(NamedTuple):
    """Links one by one, each for one run."""

    base: Ints
    part: Ints
    run: Ints
    value: Floats
    weight: Floats
    tier: Ints


def _to_anchor(bases: _Bases) -> _Found:
    """Where all counts are 0 there is no anchor, but they are also 0 as shares of everyone."""
    anchors = bases.anchor()
    other, run = np.nonzero(~np.isnan(bases.size) & (np.arange(len(bases.size))[:, None] != anchors))
    anchor, anchored = anchors[run], anchors[run] >= 0
    return _Found(
        base=np.where(anchored, bases.subgroup[anchor], EVERYONE),
        part=bases.subgroup[other],
        run=run,
        value=bases.size[other, run] / np.where(anchored, bases.size[anchor, run], 1),
        weight=bases.weight[other, run],
        tier=np.maximum(bases.tier[other, run], bases.tier[np.where(anchored, anchor, other), run]),
    )


def _across(known: _Bases, own: _Bases, wanted: Mask) -> _Found:
    """Links the anchor of the dump's own counts to that of the known ones."""
    run = np.flatnonzero(wanted & (known.anchor() >= 0) & (own.anchor() >= 0))
    base, part = known.anchor()[run], own.anchor()[run]
    value = own.size[part, run] / known.size[base, run]
    return _Found(known.subgroup[base], own.subgroup[part], run, value, own.weight[part, run], own.tier[part, run])


def _count_a_common_subgroup(shares: Shares, known: Mask, own: Mask) -> Mask:
    """In such a run the shares relate all counts already, and the dump's own may be those of a sample."""
    sized = np.zeros((2, max(shares.base.max(), shares.part.max()) + 1, shares.value.shape[1]), np.bool_)
    peopled = (shares.value > 0) & (shares.counts != 0)
    for found, source in zip(sized, (known, own)):
        for subgroups in (shares.base, shares.part):
            combine_at(np.logical_or, found, subgroups[source], peopled[source])
    common: Mask = (sized[0] & sized[1]).any(axis=0)
    return common
