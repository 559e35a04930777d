"""Which cell of an unlisted table is cheapest, when each subgroup has a price for each vertex."""

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.graph.cells import Cells

_SWEEPS = 6


class Prices:
    """A cell costs what its cheapest member does: on each axis of the family, its cheapest vertex."""

    def __init__(self, cells: Cells, price: Floats, points: list[Ints], rays: dict[int, float]) -> None:
        """`price` is over [subgroup, vertex]. `points` are each axis's, and `rays` say how far each can reach."""
        self.cells, self.price, self._points, self._rays = cells, price, points, rays

    def cost(self, sums: Floats) -> Floats:
        """`sums` has the vertices on its first axis."""
        cost = sum(sums[points].min(axis=0) for points in self._points)
        for ray, reach in self._rays.items():
            cost += np.minimum(sums[ray], 0) * reach
        return np.asarray(cost)

    def descended(self, starts: Ints) -> tuple[Ints, Floats]:
        """Local search: each cell changes one atom at a time while that makes it cheaper. And their costs."""
        cells, every = starts.copy(), np.arange(len(starts))
        outside = self.cells.mismatches(cells)
        sums = self.price.T @ (outside == 0)
        for _ in range(_SWEEPS):
            before = cells.copy()
            for axis, (users, meets) in enumerate(zip(self.cells.users, self.cells.meets)):
                elsewhere = outside[users] - ~meets[:, cells[:, axis]]
                # Over [vertex, atom, cell], the prices of the subgroups that would hold the cell with that atom.
                own = (self.price[users].T[:, None] * meets.T) @ (1.0 * (elsewhere == 0))
                options = (sums - own[:, cells[:, axis], every])[:, None] + own
                cells[:, axis] = self.cost(options).argmin(axis=0)
                sums, outside[users] = options[:, cells[:, axis], every], elsewhere + ~meets[:, cells[:, axis]]
            if (cells == before).all():
                break
        return cells, self.cost(sums)

    @property
    def cells_to_try(self) -> int:
        return self.cells.count(self.cells.axes_of(np.asarray(self.price.any(axis=1))))

    def cheapest(self) -> tuple[Ints, Floats]:
        """Some cells with their costs, among which is the cheapest of all."""
        cells, costs = [], []
        for left, right, sums in self.cells.every_sum(self.price):
            cost = self.cost(sums)
            cells.append(left + right[cost.argmin(axis=1)])
            costs.append(cost.min(axis=1))
        return np.concatenate(cells), np.concatenate(costs)
