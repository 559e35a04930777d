"""The worlds of events that are too many to list, as columns that programs and projections take as they need them.

Such an axis has a vertex for the mass and one for each event. Their totals in a cell must be a sum of worlds.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.cheapest_worlds import CheapestWorlds
from ppa_lang.graph.circuit import Circuit

_STARTS = 48
_EXPLAINED = 1e-10
"""Of its mass: what a cell's totals may differ by from those of a sum of worlds."""


class WorldPool:
    """A column is over [cell, vertex]. Its key is the cell, and then the world."""

    def __init__(self, circuit: Circuit, cells: int, effort: float) -> None:
        self._circuit, self._cells, self._search = circuit, cells, CheapestWorlds(circuit, effort)
        self._random = np.random.default_rng(0)
        self.rounds = int(np.ceil(limits.WORLD_ROUNDS * effort))
        self._ever_used: Ints = np.zeros((0, len(circuit.sizes)), np.int64)
        self._last_used: Ints = np.zeros((0, 1 + len(circuit.sizes)), np.int64)
        self.last_amounts: Floats = np.zeros(0)

    @property
    def last_used(self) -> Ints:
        return self._last_used

    @last_used.setter
    def last_used(self, keys: Ints) -> None:
        self._last_used, worlds = keys, np.concatenate([keys[:, 1:], self._ever_used])
        self._ever_used = worlds[number_rows(worlds)[1]]

    @cached_property
    def basis(self) -> Floats:
        return np.eye(self._cells * (1 + len(self._circuit.events)))

    def to_start(self) -> Ints:
        if len(self.last_used):
            return self.last_used
        nothing = np.zeros(len(self._circuit.events))
        worlds = self._search.descended(nothing, self._anywhere(_STARTS))
        if not len(worlds) and (world := self._search.cheapest(nothing)) is not None:
            worlds = world[None]
        return np.concatenate([_keys(cell, worlds) for cell in range(self._cells)])

    def of(self, keys: Ints) -> Floats:
        columns = np.zeros((len(keys), self._cells, 1 + len(self._circuit.events)))
        columns[np.arange(len(keys)), keys[:, 0]] = self._totals(keys[:, 1:]).T
        return columns.reshape(len(keys), self._cells * columns.shape[2]).T

    def cheap(self, price: Floats, near: Ints) -> tuple[Ints, Floats]:
        found = []
        for cell, own in enumerate(price.reshape(self._cells, -1)):
            starts = self._random.permutation(near[near[:, 0] == cell, 1:])[:_STARTS]
            starts = np.concatenate([starts, self._anywhere(_STARTS // 4)])
            found.append(_keys(cell, self._search.descended(own[1:], starts)))
        return self._priced(np.concatenate(found), price)

    def cheapest(self, price: Floats) -> tuple[Ints, Floats] | None:
        with suppress(LimitError):
            worlds = [self._search.cheapest(own[1:]) for own in price.reshape(self._cells, -1)]
            return self._priced(np.column_stack([np.arange(self._cells), np.array(worlds)]), price)
        return None

    def explains(self, totals: Floats) -> Mask:
        """For each case, whether its totals over [cell, vertex, case] are sums of worlds that obey the laws."""
        from scipy.optimize import nnls

        worlds = self._ever_used[self._circuit.truth(self._ever_used)[1] == 0]
        if not len(worlds):
            return np.zeros(totals.shape[2], np.bool_)
        columns = self._totals(worlds)

        def is_a_sum(own: Floats) -> bool:
            amounts = nnls(columns, own, maxiter=50 * len(worlds))[0]
            return bool(np.abs(columns @ amounts - own).max() <= _EXPLAINED * own[0])

        return np.array([np.isfinite(case).all() and all(map(is_a_sum, case)) for case in totals.transpose(2, 0, 1)])

    def _totals(self, worlds: Ints) -> Floats:
        return np.vstack([np.ones(len(worlds)), self._circuit.truth(worlds)[0]])

    def _anywhere(self, count: int) -> Ints:
        return self._random.integers(self._circuit.sizes, size=(count, len(self._circuit.sizes)))

    def _priced(self, keys: Ints, price: Floats) -> tuple[Ints, Floats]:
        keys = keys[number_rows(keys)[1]]
        return keys, price @ self.of(keys)


def _keys(cell: int, worlds: Ints) -> Ints:
    return np.column_stack([np.full(len(worlds), cell), worlds])
