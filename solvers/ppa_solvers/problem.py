"""The one description of a projection, which every solver takes."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import Partitions

Distance = Literal["l2", "l1", "kl"]
SQUARED, ENTRY, BINARY = range(3)
"""What an estimate is to `kl`: no probability at all; one entry of a distribution; a probability with its
complement.
"""
RAREST = 1e-12
"""The least probability that `kl` must get right in relative terms."""
ROUNDED_TO_ZERO = 1e-3
"""In place of that, for a 0 or 1 that was rounded or filled in. Taken for 1e-12, it would drag the figures around it to
next to 0 or 1 too.
"""


@dataclass(frozen=True)
class Observations:
    """The estimates one by one. Only in least squares can those of one node be replaced by their mean."""

    node: Ints
    value: Floats
    weight: Floats
    form: Ints
    rarest: float = RAREST
    """Under `kl` a stated 0 would be infinitely far from everything else. It counts as KL(x + rarest ‖ rarest), and a 1
    likewise: it stays exactly where nothing pulls it away, and otherwise moves as this figure would.
    """


class Columns(Protocol):
    """A set of columns that is too large to list. Each has a key, which is a row of integers."""

    rounds: int
    """How often new ones may be sought for one projection."""
    last_used: Ints
    last_amounts: Floats

    @property
    def basis(self) -> Floats:
        """Orthonormal columns with the same span."""

    def to_start(self) -> Ints: ...

    def of(self, keys: Ints) -> Floats: ...

    def cheap(self, price: Floats, near: Ints) -> tuple[Ints, Floats]:
        """Some keys, with price·column."""

    def cheapest(self, price: Floats) -> tuple[Ints, Floats] | None:
        """The same, with the cheapest of all among them; or None, if finding that is past the limit of work."""


@dataclass(frozen=True)
class Generated:
    """x[variable] × size must be a sum of the columns, each times an amount ≥ 0."""

    variable: Ints
    size: Floats
    columns: Columns


@dataclass(frozen=True)
class Projection:
    """For each column, find the x[node, channel] that minimises Σ weight × (x - estimate)², subject to

        x[parent] = Σ mix × x[child] + offset     for each partition (≥ where `at_least`)
        lower ≤ x ≤ upper
        Σ over channels of x[node] = 1            where `sums_to_one`
        Σ over channels of x[a] = that of x[b]    for each pair (a, b) of `ties`, where `tied`

    An array whose last axis has length 1 serves every column. Another `distance` replaces the squares by a sum over
    the `observations` of those nodes that have weight.
    """

    partitions: Partitions
    mix: Floats
    """[edge, column]"""
    estimate: Floats
    """[node, channel, column]. Where the weight is 0, it is only a place to start from."""
    weight: Floats
    """[node, column]"""
    lower: Floats
    upper: Floats
    """Each broadcasts against `estimate`."""
    offset: Floats | None = None
    at_least: Mask | None = None
    sums_to_one: Mask | None = None
    ties: tuple[Ints, Ints] | None = None
    tied: Mask | None = None
    distance: Distance = "l2"
    observations: Observations | None = None
    """Needed for any distance but `l2`."""
    total: int | None = None
    """A node whose bounds pin it to 1 and that is the plain sum of all cells, which are ≥ 0: a hint for solvers."""
    near: bool = False
    """Whether the places to start from are near the answer: another hint."""
    roughness: float = 1
    """By how much a solver may miss its usual accuracy, in a step that a better one will follow."""
    stiffness: Floats | None = None
    """[node, column]. The weight that a node would have if it had an estimate, if that is far from 1."""
    generated: Generated | None = None

    @property
    def columns(self) -> int:
        return int(self.estimate.shape[-1])

    @property
    def relative_weight(self) -> Floats:
        """Against the heaviest of its column. Only the weights' ratios matter, and tolerances are set for 1."""
        heaviest = self.weight.max(axis=0, initial=0)
        relative: Floats = self.weight / np.where(heaviest > 0, heaviest, 1)
        return relative

    @property
    def least_trust(self) -> Floats:
        """For each column, its least relative weight, apart from what `stiffness` explains. At most 1."""
        trust = self.relative_weight if self.stiffness is None else self.relative_weight / self.stiffness
        least: Floats = trust.min(axis=0, where=trust > 0, initial=1)
        return least


class Solution(NamedTuple):
    x: Floats
    solved: Mask
    """Whether each column's answer met the conditions for an optimum, checked apart from any solver."""


def take_columns[Batch](batch: Batch, columns: Ints | Mask | slice) -> Batch:
    """A dataclass of arrays with only these columns. Arrays of one dimension describe structure, and stay."""
    arrays: dict[str, Any] = {field.name: getattr(batch, field.name) for field in fields(batch)}  # type: ignore[arg-type]
    taken = {
        name: columns_of(array, columns)
        for name, array in arrays.items()
        if isinstance(array, np.ndarray) and array.ndim > 1
    }
    taken |= {
        name: take_columns(each, columns) for name, each in arrays.items() if isinstance(each, Observations | Generated)
    }
    return replace(batch, **taken)  # type: ignore[type-var]


def columns_of(array: Any, columns: Ints | Mask | slice) -> Any:
    if array.shape[-1] == 1 or isinstance(columns, slice):
        return array if array.shape[-1] == 1 else array[..., columns]
    # Indexing the last axis would give an array in column order, on which everything after is slower.
    return array.take(np.flatnonzero(columns) if columns.dtype == np.bool_ else columns, axis=-1)
