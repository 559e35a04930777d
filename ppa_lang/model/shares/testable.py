"""Which identities of shares and counts can fail, for the pattern of rows that each run has.

Some hold by construction: a share was worked out from them, or a partition was divided by its sum. Those hold for
any figures, so arbitrary ones in place of the stated ones tell them from the rest. The stated values play no part.
"""

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, number, offsets, spans
from ppa_arrays.partitions import Partitions, fill_at
from ppa_lang.estimates.lookup import Choice, Lookup
from ppa_lang.estimates.shares import ShareSums
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.graph.space import lengths
from ppa_lang.model.shares.masses import Basis, Ratios, work_out
from ppa_lang.model.shares.sizes import Sizes, own_masses
from ppa_lang.model.shares.statements import Statements

_SAME = 1e-9
"""Arbitrary figures that agree to this, relatively, agree by construction."""
_LEFT_OVER = 1e-3
"""What an incomplete partition leaves its absent parts: little, so that it clashes with others wherever it can."""


class ArbitraryShares:
    """Its arrays have a column for each pattern of rows, and its answers one for each run."""

    def __init__(self, statements: Statements) -> None:
        self._statements, shares = statements, statements.shares
        self._stated, self._pattern = _patterns(~np.isnan(statements.value))
        value = _normalised(shares.sums, np.where(self._stated, _arbitrary(shares.base, shares.part), np.nan))
        no_rows = shares.slot[:0], shares.slot[:0]
        lookup = Lookup(statements.pair, len(statements.base), value[:, None], shares.wordings, lambda: no_rows)
        chosen = Choice(lookup, statements.choice.candidates).values()[:, 0]
        self._ratios = Ratios(statements.ratios.base, statements.ratios.part, chosen)
        self._masses = work_out(statements.graph.identities, self._ratios)

    def testable_products(self) -> Mask:
        """Over [ratio, run]."""
        mass, ratios = self._masses.mass, self._ratios
        miss = np.abs(mass[ratios.base] * ratios.value - mass[ratios.part])
        return (miss > _SAME * mass[ratios.part])[:, self._pattern]

    def testable_sums(self, from_counts: Mask) -> Mask:
        """Over [identity, run]. One with nothing but shares `from_counts` is left to the counts themselves."""
        sums = self._statements.graph.identities
        sizes = Sizes(sums, own_masses(self._ratios, self._masses))
        testable = _missed(sizes)
        incomplete = sums.any((~sizes.exact | (self._masses.basis == Basis.REMAINDER))[sums.child])
        if incomplete.any():
            testable |= incomplete & sizes.exact[sums.parent] & sums.any(self._independent_children(sizes))
        if from_counts.any():
            has_share = add_by(self._statements.shares.part, self._stated & ~from_counts[:, None], sums.nodes) > 0
            testable &= sums.carry_up(np.logical_or, has_share)[sums.parent]
        return testable[:, self._pattern]

    def _independent_children(self, sizes: Sizes) -> Mask:
        """The edges whose child can outgrow its parent: it is a share of something else, or holds one of everyone."""
        statements, sums = self._statements, sizes.identities
        parent = sums.spread(sums.parent)
        is_stated = add_by(statements.pair, self._stated, len(statements.base) + 1) > 0
        of_other = sizes.has_own[sums.child] & ~is_stated[statements.find(parent, sums.child)]
        of_everyone = sums.carry_up(np.logical_or, self._masses.basis == Basis.STATED)[sums.child]
        return np.asarray((of_other | (of_everyone & sizes.has_own[parent])) & (parent != EVERYONE)[:, None])


def testable_counts(sums: Partitions, counted: Mask) -> Mask:
    """Over [identity, run], from the subgroups that have a count."""
    stated, pattern = _patterns(counted)
    sizes = Sizes(sums, np.where(stated, _arbitrary(0, np.arange(sums.nodes)), np.nan))
    # A count further down may be one of those that a parent with no count was added up from.
    independent = stated[sums.child] | (sums.spread(stated[sums.parent]) & (sizes.size[sums.child] > 0))
    must_fit = sizes.exact[sums.parent] & sums.any(~sizes.exact[sums.child]) & sums.any(independent)
    return np.asarray(_missed(sizes) | must_fit)[:, pattern]


def testable_partitions(statements: Statements) -> Mask:
    """Over [partition, run], whether a sample states all its parts, or several: those could exceed 1."""
    shares, rows = statements.shares, statements.estimates.dump.rows
    sums, answers = shares.sums, shares.answers
    whole = ~np.isnan(sums.miss) & ~sums.filled
    if (whole | (sums.size <= 2)[:, None]).all():
        return whole
    sample, first = number(rows.run[answers.rows], rows.sample[answers.rows])
    stated, there = np.zeros((len(shares.part) + 1, len(first)), np.bool_), ~np.isnan(answers.value)
    stated[answers.question[there], sample[there]] = True
    owner, length = np.repeat(np.arange(len(whole)), sums.size), lengths(shares.questions.outcome)
    # A subgroup that a split leaves whole is a part of the next level too, but does not call for that level's sum.
    own = stated[sums.parts] & (length[sums.parts] == length[sums.question[owner]])[:, None]
    several = (add_by(owner, stated[sums.parts], len(whole)) > 1) & (add_by(owner, own, len(whole)) > 0)
    return whole | (add_by(rows.run[answers.rows[first]], several.T, whole.shape[1]).T > 0)


def _missed(sizes: Sizes) -> Mask:
    """The identities whose children exceed their parent, or are complete and fall short of it."""
    sums = sizes.identities
    total, parent = sums.sum(sizes.size[sums.child]), sizes.size[sums.parent]
    short = sums.all(sizes.exact[sums.child]) & (total < parent * (1 - _SAME))
    return np.asarray(sizes.exact[sums.parent] & (short | (total > parent * (1 + _SAME))))


def _arbitrary(base: Ints | int, part: Ints) -> Floats:
    """A column of figures between ½ and 1 that obey no identity. The order of a dump's rows does not change them."""
    scrambled = 1e4 * np.sqrt(np.pi * base + np.e * part + 1)
    return np.asarray(1 - scrambled % 0.5)[:, None]


def _normalised(sums: ShareSums, value: Floats) -> Floats:
    """Each partition is made to sum to 1, or nearly. A part of two goes with a complete one, then the smaller."""
    by_size = np.argsort(sums.size, kind="stable")
    owner, items = spans(offsets(sums.size)[by_size], sums.size[by_size])
    parts, padded = sums.parts[items], np.vstack([value, np.full(value.shape[1], np.nan)])
    result, terms = np.full(padded.shape, np.nan), padded[parts]
    fill_at(result, parts, terms / add_by(owner, terms, len(by_size))[owner])
    fill_at(result, parts, terms / (add_by(owner, np.nan_to_num(terms), len(by_size))[owner] + _LEFT_OVER))
    return np.where(np.isnan(result[:-1]), value, result[:-1])


def _patterns(stated: Mask) -> tuple[Mask, Ints]:
    """The distinct columns, and which of them each run has."""
    if (stated == stated[:, :1]).all():
        return stated[:, :1], np.zeros(stated.shape[1], np.int64)
    packed = np.ascontiguousarray(np.packbits(stated, axis=0).T)
    _, first, pattern = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return stated[:, first], pattern
