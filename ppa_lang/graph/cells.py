"""The cells of a joint table that is too large to list. A cell is a row with one atom for each axis."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, find
from ppa_arrays.partitions import Partitions
from ppa_lang.graph.space import STATE, Space
from ppa_lang.graph.tables import Tables, atoms_of

_AT_ONCE, _SAMPLE = 2**18, 800


class Cells:
    """An *atom* is a set of an axis's values that none of the subgroups tells apart."""

    def __init__(self, space: Space, rows: Ints) -> None:
        self.space, self.rows = space, rows
        self.atoms: list[Ints] = []
        """For each axis, its atoms' states."""
        self.users: list[Ints] = []
        self.meets: list[Mask] = []
        """For each axis, the subgroups that constrain it; and over [user, atom], whether each holds the atom."""
        for axis in range(space.axes):
            atoms, users = atoms_of(space, rows, axis), np.flatnonzero(rows[:, axis])
            meets = [[bool(space.bits(axis, state) & atom) for atom in atoms] for state in rows[users, axis].tolist()]
            self.atoms.append(np.array([space.state(axis, atom) for atom in atoms], STATE))
            self.users.append(users)
            self.meets.append(np.array(meets, np.bool_).reshape(len(users), len(atoms)))

    def mismatches(self, cells: Ints, axes: list[int] | None = None) -> Ints:
        """Over [subgroup, cell], on how many axes the cell lies outside. The cells' columns are the `axes`, or all."""
        found = np.zeros((len(self.rows), len(cells)), np.int8)
        for axis, atom in zip(range(self.space.axes) if axes is None else axes, cells.T):
            found[self.users[axis]] += ~self.meets[axis][:, atom]
        return found

    def some_in_each(self, count: int, random: np.random.Generator) -> Ints:
        """So many cells at random in each subgroup."""
        cells = np.empty((len(self.rows), count, self.space.axes), np.int64)
        for axis, (atoms, users, meets) in enumerate(zip(self.atoms, self.users, self.meets)):
            cells[:, :, axis] = random.integers(len(atoms), size=cells.shape[:2])
            cells[users, :, axis] = (random.random((len(users), count, len(atoms))) + meets[:, None]).argmax(axis=2)
        return cells.reshape(-1, self.space.axes)

    def covering(self, random: np.random.Generator) -> Ints:
        """Cells at random, of which each subgroup holds at least one."""
        own = self.some_in_each(1, random)
        some = own[random.permutation(len(own))[:_SAMPLE]]
        return np.concatenate([some, own[(self.mismatches(some) > 0).all(axis=1)]])

    def tables(self, cells: Ints) -> Tables:
        """One table with only these cells, of which each subgroup must hold some. Its populations are true ones."""
        subgroup, cell = np.nonzero(self.mismatches(cells) == 0)
        rank = self.space.ranks(self.rows)
        rank = np.append(rank, np.full(len(cells), rank.max() + 1))
        sums = Partitions(np.arange(len(self.rows)), np.bincount(subgroup), len(self.rows) + cell, rank)
        return Tables(np.concatenate([self.rows, self.as_rows(cells)]), sums)

    def as_rows(self, cells: Ints) -> Ints:
        return np.column_stack([atoms[own] for atoms, own in zip(self.atoms, cells.T)])

    def containing(self, rows: Ints) -> Ints:
        """The other way round."""
        return np.column_stack([find(atoms, states) for atoms, states in zip(self.atoms, rows.T)])

    def axes_of(self, subgroups: Mask) -> list[int]:
        return list(np.flatnonzero(self.rows[subgroups].any(axis=0)).tolist())

    def count(self, axes: list[int]) -> int:
        return math.prod(len(self.atoms[axis]) for axis in axes)

    def every_sum(self, price: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """For every cell of the axes that have a price, the sum of its subgroups'. `price` is over [subgroup, state].

        The axes are cut in two, so that the sums are a matrix product. Each block has some left halves and all the
        right ones, each with 0 on the other axes, and the sums over [state, left, right].
        """
        priced = np.asarray(price.any(axis=1))
        axes = self.axes_of(priced)
        (left, in_left), (right, in_right) = (
            self._halves(half) for half in (axes[: len(axes) // 2], axes[len(axes) // 2 :])
        )
        of_left, of_right = 1.0 * in_left[priced].T, in_right[priced] * price[priced].T[:, :, None]
        for block in np.array_split(np.arange(len(left)), 1 + len(left) * len(right) // _AT_ONCE):
            yield left[block], right, of_left[block] @ of_right

    def _halves(self, axes: list[int]) -> tuple[Ints, Mask]:
        """Every choice of atoms on these axes; and over [subgroup, choice], whether the subgroup allows it."""
        cells = np.zeros((self.count(axes), self.space.axes), np.int64)
        cells[:, axes] = list(itertools.product(*(range(len(self.atoms[axis])) for axis in axes)))
        return cells, self.mismatches(cells[:, axes], axes) == 0
