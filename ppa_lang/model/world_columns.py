"""The worlds of a joint table that is too large to list, as columns for a projection on its small tables.

Small tables that agree wherever they meet need not have a common population. They do if they are a sum of worlds.
"""

from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang import limits
from ppa_lang.graph.cells import Cells
from ppa_lang.model.pricing import Prices

_STARTS, _SPANNING = 300, 4
_RANK = 1e-10
"""Of the largest eigenvalue. The columns hold only 0 and 1, so a smaller one is float noise."""


class WorldColumns:
    """A column is over [small table's cell, state]. Its key is the joint cell's atoms, and then the state."""

    def __init__(self, cells: Cells, states: int, effort: float, like: WorldColumns | None = None) -> None:
        """`like` has had the same masses to meet, so its cells are a good start."""
        self._cells, self._states, self._effort, self._like = cells, states, effort, like
        self.latest: WorldColumns | None = None
        self._random = np.random.default_rng(0)
        self.rounds = int(np.ceil(limits.PROJECTION_ROUNDS * effort))
        self.last_used: Ints = np.zeros((0, cells.space.axes + 1), np.int64)
        self.last_amounts: Floats = np.zeros(0)

    def with_states(self, states: int) -> WorldColumns:
        self.latest = WorldColumns(self._cells, states, self._effort, self)
        return self.latest

    def rows_of(self, keys: Ints) -> Ints:
        return self._cells.as_rows(keys[:, :-1])

    @cached_property
    def basis(self) -> Floats:
        holds = 1.0 * (self._cells.mismatches(self._cells.some_in_each(_SPANNING, self._random)) == 0)
        values, vectors = np.linalg.eigh(holds @ holds.T)
        return np.kron(vectors[:, values > _RANK * values.max()], np.eye(self._states))

    def to_start(self) -> Ints:
        if len(self.last_used):
            return self.last_used
        if self._like is not None and len(self._like.last_used):
            return self._in_each_state(self._like.last_used[:, :-1])
        return self._in_each_state(self._cells.some_in_each(1, self._random))

    def of(self, keys: Ints) -> Floats:
        columns = np.zeros((len(self._cells.rows), self._states, len(keys)))
        columns[:, keys[:, -1], np.arange(len(keys))] = self._cells.mismatches(keys[:, :-1]) == 0
        return columns.reshape(-1, len(keys))

    def cheap(self, price: Floats, near: Ints) -> tuple[Ints, Floats]:
        anywhere = self._cells.some_in_each(1, self._random)
        starts = [each[self._random.choice(len(each), _STARTS // 2)] for each in (near[:, :-1], anywhere) if len(each)]
        return self._in_cheapest_state(self._prices(price).descended(np.concatenate(starts))[0], price)

    def cheapest(self, price: Floats) -> tuple[Ints, Floats] | None:
        prices = self._prices(price)
        if prices.cells_to_try > limits.PRICED_CELLS * self._effort:
            return None
        cells, cost = prices.cheapest()
        return self._in_cheapest_state(cells[np.argsort(cost)[:_STARTS]], price)

    def _prices(self, price: Floats) -> Prices:
        return Prices(self._cells, price.reshape(-1, self._states), [np.arange(self._states)], {})

    def _in_cheapest_state(self, cells: Ints, price: Floats) -> tuple[Ints, Floats]:
        cost = (self._cells.mismatches(cells) == 0).T @ price.reshape(-1, self._states)
        return np.column_stack([cells, cost.argmin(axis=1)]), cost.min(axis=1)

    def _in_each_state(self, cells: Ints) -> Ints:
        return np.column_stack([np.repeat(cells, self._states, axis=0), np.tile(np.arange(self._states), len(cells))])
