"""Claims in the form that programs take: a ratio of two sums of variables ≥ 0, within an allowance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, offsets, ratio, spans
from ppa_lang.model.allowances import Allowance
from ppa_lang.model.totals import Totals, widened
from ppa_solvers.cones import Products
from ppa_solvers.highs import Sparse
from ppa_solvers.problem import Columns

NO_ITEM = NO_ENTRY = -1

ENTRIES_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 3_000
"""Small programs are solved side by side as one. Up to this size, that saves more in calls than it costs in pivots."""


@dataclass(frozen=True)
class Fractions:
    """Each says that top·x ÷ base·x lies within its allowance. Arrays are over fractions."""

    trial: Ints
    item: Ints
    """The estimate, share or rule that it comes from."""
    entry: Ints
    """Which entry of that figure it is, if it is one."""
    top: Sparse
    base: Sparse
    stated: Floats
    allowance: Allowance
    noise: Floats
    slope: Floats
    """How fast its interval grows with the tolerance. If that is above 0, it must hold strictly, so base·x > 0."""
    mass: Floats
    """About what base·x will be."""

    def __len__(self) -> int:
        return len(self.trial)

    def take(self, index: Ints) -> Fractions:
        taken = {each.name: getattr(self, each.name)[index] for each in fields(self) if each.name != "allowance"}
        return Fractions(**taken, allowance=Allowance(*(each[index] for each in vars(self.allowance).values())))

    def at(self, x: Floats) -> tuple[Floats, Floats]:
        """Each fraction's value and its base's mass. `x` is over [trial, variable]."""
        base = row_values(self.base, x, self.trial)
        return ratio(row_values(self.top, x, self.trial), base), base

    def widened(self, variables: int) -> Fractions:
        return replace(self, top=widened(self.top, variables), base=widened(self.base, variables))


def fractions(
    trial: Ints,
    top: Sparse,
    base: Sparse,
    allowance: Allowance,
    *,
    item: Ints | int = NO_ITEM,
    entry: Ints | int = NO_ENTRY,
    stated: Floats | float = np.nan,
    noise: Floats | float = 0.0,
    slope: Floats | float = 0.0,
    mass: Floats | float = 1.0,
) -> Fractions:
    """With the arguments that are one for all spread over the fractions."""
    item, entry, stated, noise, slope, mass, *ends = (
        np.broadcast_to(each, trial.shape)
        for each in (item, entry, stated, noise, slope, mass, *vars(allowance).values())
    )
    return Fractions(trial, item, entry, top, base, stated, Allowance(*ends), noise, slope, mass)


def joined(parts: Sequence[Fractions]) -> Fractions:
    """All of them, in the order of their trials."""
    names = [each.name for each in fields(Fractions) if each.name not in ("top", "base", "allowance")]
    whole = Fractions(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
        top=sparse.vstack([part.top for part in parts], "csr"),
        base=sparse.vstack([part.base for part in parts], "csr"),
        allowance=Allowance(*map(np.concatenate, zip(*(vars(part.allowance).values() for part in parts)))),
    )
    return whole.take(np.argsort(whole.trial, kind="stable"))


def row_values(matrix: Sparse, x: Floats, trial: Ints) -> Floats:
    """Each row times its own trial's x."""
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(row, matrix.data * x[trial[row], matrix.indices], matrix.shape[0]).astype(np.float64)


def scaled_rows(matrix: Sparse, factors: Floats) -> Sparse:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True)
class Cone:
    """The x ≥ 0 that are populations, of any total mass."""

    totals: Totals
    equalities: Sparse
    carriers: Sparse
    """For each ray, the variables that make up its cell's mass."""
    products: Products | None = None
    unlisted: tuple[Ints, Columns] | None = None
    """Variables of cells, which must be a sum of these columns."""

    @property
    def is_plain(self) -> bool:
        return self.products is None and self.unlisted is None

    @cached_property
    def on_cells(self) -> Cone:
        """With its rows written out."""
        out = partial(self.totals.written_out, width=self.equalities.shape[1])
        products = self.products and Products(*map(out, self.products))
        return Cone(self.totals, out(self.equalities), out(self.carriers), products, self.unlisted)


@dataclass(frozen=True)
class Trials:
    """Sets of fractions, each to be met by an x of its own."""

    cone: Cone
    fractions: Fractions
    size: Floats
    """Over [trial, variable], about how large it can be. One of size 0 stays 0."""
    typical: Floats
    """The same for a population whose cells have their likely masses. A fit starts there."""
    effort: float = 1
    """The factor on the limits of work."""

    def __len__(self) -> int:
        return len(self.size)

    @cached_property
    def start(self) -> Ints:
        return offsets(np.bincount(self.fractions.trial, minlength=len(self)))

    def fractions_of(self, trials: Ints) -> tuple[Ints, Ints]:
        """For these trials' fractions: the position of each one's trial among them, and the fraction."""
        return spans(self.start[trials], np.diff(self.start)[trials])

    def take(self, trials: Ints) -> Trials:
        """A trial may be taken several times."""
        trial, index = self.fractions_of(trials)
        fractions = replace(self.fractions.take(index), trial=trial)
        return replace(self, fractions=fractions, size=self.size[trials], typical=self.typical[trials])

    def on_cells(self) -> Trials:
        """Over the free variables alone."""
        own, totals, width = self.fractions, self.cone.totals, self.size.shape[1]
        own = replace(own, top=totals.written_out(own.top, width), base=totals.written_out(own.base, width))
        free = totals.free(width)
        return Trials(self.cone.on_cells, own, self.size[:, free], self.typical[:, free])

    @cached_property
    def terms(self) -> Floats:
        """For each trial, how many its fractions have when they are written out."""
        own, totals = self.fractions, self.cone.totals
        return np.bincount(own.trial, totals.terms(own.top) + totals.terms(own.base), len(self)).astype(np.float64)

    def keeping(self, kept: Mask) -> Trials:
        return replace(self, fractions=self.fractions.take(np.flatnonzero(kept)))

    def without_rounding(self) -> Trials:
        """Only the tolerance lets a figure move."""
        own = self.fractions
        is_figure = (own.entry != NO_ENTRY) & (own.allowance.unit > 0)
        low, high = (np.where(is_figure, own.stated, end) for end in (own.allowance.low, own.allowance.high))
        return replace(self, fractions=replace(own, allowance=replace(own.allowance, low=low, high=high)))

    def for_most_members(self) -> Trials:
        """The same populations, with a margin that measures how far the subgroups are from having no members."""
        own = self.fractions
        strict = own.take(np.flatnonzero(own.slope > 0))
        some = fractions(
            strict.trial, strict.base, strict.base, Allowance.between(0, np.inf), slope=1.0, mass=strict.mass
        )
        return replace(self, fractions=replace(own, slope=0 * own.slope)).plus(some)

    def plus(self, *more: Fractions) -> Trials:
        return replace(self, fractions=joined([self.fractions, *more])) if more else self

    def lots(self, trials: Ints) -> list[Ints]:
        """Positions in `trials`, as many at a time as make a good program."""
        free = len(self.cone.totals.free(self.size.shape[1]))
        rows = 2 * np.diff(self.start) + self.cone.equalities.shape[0] + free // 4 + self.terms // 50
        if not self.cone.is_plain:
            rows[:] = _ROWS_AT_ONCE
        lot = np.cumsum(np.minimum(rows[trials], _ROWS_AT_ONCE)) // _ROWS_AT_ONCE
        return np.split(np.arange(len(trials)), np.flatnonzero(np.diff(lot)) + 1) if len(trials) else []

    def in_portions(self, trials: Ints) -> Iterator[Ints]:
        """Positions in `trials`, few enough at a time that copies of them all fit in memory."""
        entries = np.diff(self.fractions.base.indptr[self.start]) + np.diff(self.fractions.top.indptr[self.start])
        portion = np.cumsum(entries[trials] + self.size.shape[1]) // ENTRIES_AT_ONCE
        yield from np.split(np.arange(len(trials)), np.flatnonzero(np.diff(portion)) + 1) if len(trials) else ()
