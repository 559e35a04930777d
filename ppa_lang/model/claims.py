"""Everything that a run says about its population, as claims: E[figure | subgroup] lies within an allowance."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.kinds import Distribution
from ppa_lang.model.allowances import Allowance
from ppa_solvers.problem import columns_of, take_columns

ONE_PERSON = -1
"""In place of a base subgroup: a count is a mass, measured against the mass of one member."""

NEAR_ONE = 0.99
"""Floats lose digits of the complement of a larger share."""


class Source(Enum):
    SHARE = auto()
    KNOWN_SHARE = auto()
    COUNT = auto()
    ESTIMATE = auto()
    SD = auto()


@dataclass(frozen=True)
class Claims:
    """Claims of one source. Each says that (the total of `figure` over `part`) ÷ (the mass of `base`) is `stated`.

    Arrays are over [claim], [claim, case] or [claim, entry, case].
    """

    source: Source
    question: Ints
    """Of the shares, or of the member's panel. It leads to the input's rows."""
    part: Ints
    base: Ints
    figure: Floats
    """Over [entry, vertex]."""
    stated: Floats
    """NaN where a case makes no such claim."""
    allowance: Allowance
    noise: Floats
    """What float arithmetic may add to a figure, which matters where the allowance is next to nothing."""
    in_empty: Mask
    """The base is stated to have no members, so the claim need only hold if a population gives it some."""
    member: int = -1
    condition: Floats | None = None
    """Over [1, vertex]. If set, its total over `base` takes the place of the mass."""
    distribution: Distribution | None = None
    """If set, the allowance is only that of rounding, and the entries move together by this kind's distance."""
    open_ends: Floats | None = None
    """Over [entry, vertex]: the rays in each entry's event. An open-ended bin stated as 0 adds nothing to a mean."""
    closes: Mask | None = None
    """Over [claim, entry of `open_ends`, case], whether the claim rules those rays out."""

    @property
    def made(self) -> Mask:
        return ~np.isnan(self.stated[:, 0])

    def take(self, cases: Ints) -> Claims:
        return replace(
            self,
            stated=columns_of(self.stated, cases),
            allowance=take_columns(self.allowance, cases),
            noise=columns_of(self.noise, cases),
            in_empty=columns_of(self.in_empty, cases),
            closes=None if self.closes is None else columns_of(self.closes, cases),
        )

    def only(self, kept: Mask) -> Claims:
        """With just these claims, in every case."""

        def of_kept(array: Floats) -> Floats:
            return array[kept] if array.ndim == self.stated.ndim and len(array) == len(kept) else array

        allowance = Allowance(*map(of_kept, vars(self.allowance).values()))  # type: ignore[arg-type]
        return replace(
            self,
            question=self.question[kept],
            part=self.part[kept],
            base=self.base[kept],
            stated=self.stated[kept],
            allowance=allowance,
            noise=of_kept(self.noise),
            in_empty=self.in_empty[kept],
            closes=None if self.closes is None else self.closes[kept],
        )
