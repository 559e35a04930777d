"""Bets some of whose variables must be a sum of columns from a set that is too large to list.

They are settled on a few of those. The tangent there prices the others, and the cheapest of all proves the answer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, find
from ppa_arrays.progress import tracked
from ppa_solvers.highs import Sparse
from ppa_solvers.problem import Columns
from ppa_solvers.scoring import PROVED, Bets, Settled, reduced_costs, settle

Unlisted = Sequence[tuple[Ints, Columns]]
"""Variables, and the columns that they must be a sum of, by amounts that add up to at most 1."""

_UNUSED, _DEAR = 1e-11, 1e-3


def settle_with_columns(bets: Bets, unlisted: Unlisted) -> Settled:
    runs = [slice(run, run + 1) for run in range(len(bets.stated))]
    alone = (
        replace(bets, stated=bets.stated[run], stake=bets.stake[run], right=bets.right[run]) for run in tracked(runs)
    )
    return Settled(*map(np.concatenate, zip(*(_settled(each, unlisted) for each in alone))))


def _settled(bets: Bets, unlisted: Unlisted) -> Settled:
    keys, gain = [columns.to_start() for _, columns in unlisted], PROVED * max(bets.stake.sum(), 1)
    for _ in range(min(columns.rounds for _, columns in unlisted)):
        basis = _basis(bets.event.shape[1], unlisted, keys)
        found = settle(
            replace(bets, event=bets.event @ basis, condition=bets.condition @ basis, rows=bets.rows @ basis)
        )
        *amounts, _ = np.split(found.x[0], np.cumsum([len(each) for each in keys]))
        found = found._replace(x=found.x @ basis.T)
        if found.solved[0] and found.value[0] <= gain and not bets.barrier:
            return found
        price = reduced_costs(bets, found)[0]
        new = [_worthwhile(columns, price[at], own, gain) for (at, columns), own in zip(unlisted, keys)]
        if len(new) > len(proved := [each for each in new if each is not None]):
            break
        if not any(map(len, proved)):
            return found
        # A column that is idle and dear goes, so that each round stays small.
        for index, (at, columns) in enumerate(unlisted):
            stays = (amounts[index] > _UNUSED) | (price[at] @ columns.of(keys[index]) < _DEAR) | ~found.solved[0]
            keys[index] = np.concatenate([keys[index][stays], proved[index]])
    return found._replace(solved=np.zeros(1, np.bool_))


def _worthwhile(columns: Columns, price: Floats, known: Ints, gain: float) -> Ints | None:
    """New columns that would gain more than this. None if it is past the limit to prove that there are none."""

    def among(keys: Ints, cost: Floats) -> Ints:
        return np.asarray(keys[(cost < -gain) & (find(known, keys) < 0)])

    if len(new := among(*columns.cheap(price, known))):
        return new
    return None if (cheapest := columns.cheapest(price)) is None else among(*cheapest)


def _basis(variables: int, unlisted: Unlisted, keys: list[Ints]) -> Sparse:
    """Over [variable, amount]: the amounts of each set's columns, and then the other variables."""
    each = sparse.eye_array(variables, format="csc")
    parts = [each[:, at] @ sparse.csr_array(columns.of(own)) for (at, columns), own in zip(unlisted, keys)]
    others = np.setdiff1d(np.arange(variables), np.concatenate([at for at, _ in unlisted]))
    return sparse.hstack([*parts, each[:, others]], "csr")
