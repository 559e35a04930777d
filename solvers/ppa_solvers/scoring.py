"""The population that a set of bets misses least, by a primal-dual interior-point method for many runs at once.

A *bet* states the probability q of an event given a condition. If they have the masses u = event·x and w = condition·x,
it adds w × φ(u ÷ w), where φ(r) is r log(r ÷ q) under the log score and (r - q)² under the Brier score. That is convex
in x and grows in proportion to it, so its tangent at any x passes through 0 and proves a lower bound. The bets on
a condition are of a whole partition of it, so 0 is a bound too.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows, ratio
from ppa_arrays.progress import tracked
from ppa_solvers.highs import Sparse
from ppa_solvers.problem import RAREST

Score = Literal["log", "brier"]

PROVED = 1e-8
"""The most that an answer's value may exceed its lower bound by, for each unit of stake."""
_STEPS = 120
_EXACT = 1e-14
"""The gap to aim for: about as small as rounding allows."""
_FEASIBLE = 1e-9
"""A point that misses a row by more proves nothing."""
_ENTRIES_AT_ONCE = 1_000_000
"""In the dense matrices of one batch."""
_DENSE = 400
"""With more variables and rows, each run's equations are factorised as a sparse matrix."""
_FEW_RUNS = 30
"""Runs that make the same bets are solved on just the worlds that those tell apart, unless they are fewer."""
_TO_BOUNDARY, _LEAST_MASS_KEPT = 0.995, 0.02
"""A step takes at most the first part off any dual slack, and leaves at least the second part of any mass."""
_DAMPING = 1e-13
"""On the diagonal of Newton's equations, so that rows may repeat each other."""
_OF_BARRIER = 1e-7
"""With a barrier, the gap to aim for is at most this part of it. The barrier alone decides some figures."""
_LAG = 0.5
"""The complementarity to aim for is at least this part of the error in the dual slacks."""


@dataclass(frozen=True)
class Bets:
    """For each run, minimise Σ stake × w × φ(u ÷ w) over the 0 ≤ x ≤ 1 with rows·x = right."""

    event: Sparse
    condition: Sparse
    """Both over [bet, variable]."""
    stated: Floats
    stake: Floats
    """Both over [run, bet]. The stake is 0 where a run makes no such bet."""
    rows: Sparse
    right: Floats
    """Over [run, row]; NaN where a row does not bind a run."""
    score: Score
    barrier: float = 0
    """Each bet also adds -barrier × log w. Then even a condition that would vanish has definite figures."""


class Settled(NamedTuple):
    x: Floats
    """Over [run, variable]."""
    value: Floats
    solved: Mask
    prices: Floats
    """Over [run, row]."""

    @staticmethod
    def nothing(bets: Bets) -> Settled:
        runs, variables = len(bets.stated), bets.event.shape[1]
        return Settled(
            np.zeros((runs, variables)), np.zeros(runs), np.zeros(runs, np.bool_), np.zeros(bets.right.shape)
        )


def settle(bets: Bets) -> Settled:
    if (bets.event.data < 0).any():
        found = settle(_without_differences(bets))
        return found._replace(x=found.x[:, : bets.event.shape[1]], prices=found.prices[:, : bets.rows.shape[0]])
    found = Settled.nothing(bets)
    for lot in tracked(_lots(bets)):
        own, kind = _merged(bets, lot)
        width = own.event.shape[1] + own.rows.shape[0]
        size = 1 if width > _DENSE else max(_ENTRIES_AT_ONCE // (width * (width + own.event.shape[0])), 1)
        for part in np.array_split(np.arange(len(lot)), -(-len(lot) // size)):
            batch = replace(own, stated=own.stated[part], stake=own.stake[part], right=own.right[part])
            x, found.value[lot[part]], found.solved[lot[part]], prices = _interior_point(batch)
            found.prices[np.ix_(lot[part], ~np.isnan(bets.right[lot[0]]))] = prices
            found.x[lot[part]] = x[:, kind] / np.bincount(kind)[kind]
    return found


def _without_differences(bets: Bets) -> Bets:
    """An event that is a difference of variables could go below 0 on the way, so it gets a variable of its own."""
    is_difference = (bets.event < 0).sum(axis=1) > 0
    own = sparse.eye_array(len(is_difference), format="csc")[:, is_difference]
    return replace(
        bets,
        event=sparse.hstack([sparse.diags_array(1.0 * ~is_difference) @ bets.event, own], "csr"),
        condition=sparse.hstack([bets.condition, 0 * own], "csr"),
        rows=sparse.block_array([[bets.rows, None], [bets.event[is_difference], -own.T @ own]], format="csr"),
        right=np.hstack([bets.right, np.zeros((len(bets.right), own.shape[1]))]),
    )


def reduced_costs(bets: Bets, found: Settled) -> Floats:
    """Over [run, variable], by a tangent that holds also for events that the answer gives no mass."""
    tangent = _Batch(bets).tangent(found.x, np.arange(len(found.x)), RAREST)
    return np.asarray(tangent.gradient - found.prices @ bets.rows)


def _lots(bets: Bets) -> list[Ints]:
    """Runs with the same rows, and where there are many, the same bets."""
    bound, made = (np.packbits(each, axis=1) for each in (~np.isnan(bets.right), bets.stake > 0))
    pattern = number_rows(made)[0]
    lot = number_rows(np.column_stack([bound, np.where(np.bincount(pattern)[pattern] < _FEW_RUNS, -1, pattern)]))[0]
    order = np.argsort(lot, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(lot[order])) + 1)


def _merged(bets: Bets, runs: Ints) -> tuple[Bets, Ints]:
    """With only the bets and rows of these runs, and one variable for those that they treat alike; and each one's."""
    made, bound = np.flatnonzero(bets.stake[runs].any(axis=0)), np.flatnonzero(~np.isnan(bets.right[runs[0]]))
    event, condition, rows = bets.event[made], bets.condition[made], bets.rows[bound]
    columns = sparse.vstack([event, condition, rows], "csc")
    columns.sort_indices()
    kinds: dict[bytes, int] = {}
    spans = map(slice, columns.indptr[:-1], columns.indptr[1:])
    kind = np.array(
        [kinds.setdefault(columns.indices[at].tobytes() + columns.data[at].tobytes(), len(kinds)) for at in spans]
    )
    first = np.unique(kind, return_index=True)[1]
    figures = bets.stated[np.ix_(runs, made)], bets.stake[np.ix_(runs, made)]
    limits = rows[:, first], bets.right[np.ix_(runs, bound)]
    return Bets(event[:, first], condition[:, first], *figures, *limits, bets.score, bets.barrier), kind


class _Tangent(NamedTuple):
    value: Floats
    gradient: Floats
    part: Floats
    curvature: Floats
    """For each bet, r and c: the Hessian is Σ c × (event - r × condition) (event - r × condition)ᵀ."""
    of_barrier: Floats
    """For each bet, the same for its condition alone."""


class _Batch:
    """Arrays are over [run, ...]. The matrices are dense if the equations are."""

    def __init__(self, bets: Bets) -> None:
        self.bets, self.is_dense = bets, sum(bets.rows.shape) <= _DENSE
        matrices = bets.event, bets.condition, bets.rows
        self.event, self.condition, self.rows = (each.toarray() if self.is_dense else each for each in matrices)

    def tangent(self, x: Floats, runs: Ints, least: float = 0) -> _Tangent:
        stake, stated = self.bets.stake[runs], self.bets.stated[runs]
        top, base = x @ self.event.T, x @ self.condition.T
        part = np.maximum(ratio(top, base, 0), least)
        if self.bets.score == "log":
            # An event that no world has adds nothing.
            logarithm = np.log(np.where(part > 0, part / stated, 1))
            term, slope, bend = part * logarithm, logarithm + 1, ratio(1.0, part, 0)
        else:
            term, slope, bend = (part - stated) ** 2, 2 * (part - stated), np.full(part.shape, 2.0)
        push = ratio(stake * self.bets.barrier, np.maximum(base, least * self.bets.barrier), 0)
        gradient = (stake * slope) @ self.event + (stake * (term - part * slope) - push) @ self.condition
        value = (stake * base * term).sum(axis=1)
        return _Tangent(value, gradient, part, ratio(stake * bend, base, 0), ratio(push, base, 0))

    def newton_step(self, tangent: _Tangent, x: Floats, z: Floats, right: Floats) -> Floats:
        """Solves [[H + z ÷ x, rowsᵀ], [rows, 0]] y = right. Each variable is measured against its own size."""
        scale: Floats = np.concatenate([np.sqrt(x / (1 + z)), np.ones((len(x), self.rows.shape[0]))], axis=1)
        diagonal = np.concatenate([z / x, np.full((len(x), self.rows.shape[0]), -_DAMPING)], axis=1)
        solve = self._solve_dense if self.is_dense else self._solve_sparse
        return scale * solve(tangent, diagonal, scale, scale * right)

    def _solve_sparse(self, tangent: _Tangent, diagonal: Floats, scale: Floats, right: Floats) -> Floats:
        """For one run."""
        from scipy.sparse.linalg import splu

        root = np.sqrt(tangent.curvature)
        bends = self.event * root[0, :, None] - self.condition * (root * tangent.part)[0, :, None]
        bends = sparse.vstack([bends, self.condition * np.sqrt(tangent.of_barrier[0, :, None])], "csr")
        matrix = sparse.block_array([[bends.T @ bends, self.rows.T], [self.rows, None]])
        matrix = (matrix + sparse.diags_array(diagonal[0])) * scale[0] * scale[0, :, None]
        solution: Floats = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.01).solve(right[0])
        return solution

    def _solve_dense(self, tangent: _Tangent, diagonal: Floats, scale: Floats, right: Floats) -> Floats:
        count, root = self.rows.shape[1], np.sqrt(tangent.curvature)
        bends = root[:, :, None] * (self.event - tangent.part[:, :, None] * self.condition)
        if self.bets.barrier:
            bends = np.concatenate([bends, np.sqrt(tangent.of_barrier)[:, :, None] * self.condition], axis=1)
        matrix = np.zeros((*diagonal.shape, diagonal.shape[1]))
        matrix[:, :count, :count] = bends.swapaxes(1, 2) @ bends
        matrix[:, count:, :count], matrix[:, :count, count:] = self.rows, self.rows.T
        np.einsum("rii->ri", matrix)[...] += diagonal + _DAMPING * np.einsum("rii->ri", matrix)
        matrix *= scale[:, :, None] * scale[:, None]
        solution: Floats = np.linalg.solve(matrix, right[:, :, None])
        return solution[:, :, 0]


def _interior_point(bets: Bets) -> Settled:
    """Runs leave the batch as they finish. Each keeps the point with the smallest proved gap."""
    batch, (runs, count) = _Batch(bets), (len(bets.stated), bets.event.shape[1])
    found, best = Settled.nothing(bets), np.full(runs, np.inf)
    x, z, prices = np.full((runs, count), 1 / count), np.ones((runs, count)), np.zeros(bets.right.shape)
    going, centring, stake = np.arange(runs), np.full((runs, 1), 0.3), np.maximum(bets.stake.sum(axis=1), 1)
    exact = min(_EXACT, bets.barrier * _OF_BARRIER or _EXACT)
    for _ in range(_STEPS):
        tangent, miss = batch.tangent(x, going), bets.right[going] - x @ batch.rows.T
        reduced = tangent.gradient - prices @ batch.rows
        gap = np.abs((x * reduced - np.minimum(reduced, 0)).sum(axis=1) - (prices * miss).sum(axis=1))
        gap = gap if bets.barrier else np.minimum(gap, np.abs(tangent.value))
        gap = np.where(np.abs(miss).max(axis=1) <= _FEASIBLE, gap / stake[going], np.inf)
        better = gap < best[going]
        # Where the rows cannot be met, the last prices show what is lacking.
        kept = better | np.isinf(best[going])
        for field, now in ((found.x, x), (found.value, tangent.value), (found.prices, prices), (best, gap)):
            field[going[kept]] = now[kept]
        # Rounding errors set a floor, which shows as steps that gain nothing once the answer is proved.
        is_proved = best[going] <= min(PROVED, bets.barrier or 1) / 100
        at_floor = is_proved & ~better
        has_slack = (x * z).sum(axis=1) > _EXACT**2
        left = (gap > exact) & ~at_floor & has_slack
        if not left.any():
            break
        going, x, z, prices, centring, reduced, miss = (e[left] for e in (going, x, z, prices, centring, reduced, miss))
        # A small mass's gradient is far from linear, so the aim waits until z has caught up with it.
        aim = np.maximum(
            centring * (x * z).mean(axis=1, keepdims=True), _LAG * (x * np.abs(reduced - z)).mean(axis=1, keepdims=True)
        )
        right = np.concatenate([aim / x - reduced, miss], axis=1)
        step, price_step = np.split(batch.newton_step(_Tangent(*(e[left] for e in tangent)), x, z, right), [count], 1)
        z_step = (aim - z * step) / x - z
        length = np.minimum(_longest(x, step, 1 - _LEAST_MASS_KEPT), _longest(z, z_step, _TO_BOUNDARY))
        x, z, prices = x + length * step, z + length * z_step, prices - length * price_step
        centring = np.clip((1 - length) ** 2, 0.05, 0.8)
    return found._replace(value=np.maximum(found.value, 0), solved=best <= PROVED)


def _longest(point: Floats, step: Floats, part: float) -> Floats:
    """The length of step, at most 1, that takes no more than this part off any entry."""
    return np.asarray(1 / np.maximum((-step / point).max(axis=1, keepdims=True) / part, 1))
