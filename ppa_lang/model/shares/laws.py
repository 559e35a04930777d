"""Linear conditions that the fitted masses must meet."""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import Partitions, stacked
from ppa_solvers.problem import Projection


@dataclass(frozen=True)
class Laws:
    """Sums that must be ≥ 0, or 0 where `equal`, over the nodes' masses and after them `hidden` variables ≥ 0."""

    arity: Ints
    variable: Ints
    coefficient: Floats
    equal: Mask
    hidden: int

    def imposed(self, problem: Projection, unit: Floats, only_equalities: bool = False) -> Projection:
        """`unit` is what the problem's first variables, the masses, are measured in."""
        size, laws, count = len(problem.estimate), len(self.arity), problem.columns
        hidden = self.variable >= len(unit)
        rank = np.concatenate([problem.partitions.rank, np.zeros(self.hidden, np.int64), np.full(laws, -1)])
        sums = Partitions(
            size + self.hidden + np.arange(laws),
            self.arity,
            np.where(hidden, self.variable - len(unit) + size, self.variable),
            rank,
        )
        mix = self.coefficient[:, None] * np.where(hidden[:, None], 1, unit[np.where(hidden, 0, self.variable)])
        if only_equalities:
            mix *= sums.spread(self.equal & ~sums.any(hidden))[:, None]

        def longer(array: Floats, added: Floats) -> Floats:
            added = added.reshape(-1, *[1] * (array.ndim - 1))
            return np.concatenate([array, np.broadcast_to(added, (len(added), *array.shape[1:]))])

        zeros = np.zeros(self.hidden + laws)
        return replace(
            problem,
            partitions=stacked([problem.partitions, sums], rank),
            mix=np.concatenate([problem.mix, np.broadcast_to(mix, (len(mix), count))]),
            estimate=longer(problem.estimate, zeros),
            weight=longer(problem.weight, zeros),
            lower=longer(problem.lower, zeros),
            upper=longer(problem.upper, np.append(np.full(self.hidden, np.inf), np.where(self.equal, 0, np.inf))),
            offset=None if problem.offset is None else longer(problem.offset, np.zeros(laws)),
            total=None,
            near=False,
        )
