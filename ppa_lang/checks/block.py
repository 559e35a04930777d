"""Checks of one kind, as arrays over [check, column], and the figures behind any of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.lookup import Lookup
from ppa_lang.estimates.questions import FIRST_TARGET

KINDS = tuple("split order variance contraction hull bridge range link require joint share sum".split())

NOISE = 1e-12
"""What float arithmetic may leave of a difference that is 0, relative to its terms."""

NOT_MADE, PASSED, VIOLATED, SKIPPED = range(4)
"""A check's status. One that could not fail is not made. From `SKIPPED` on, the status also gives the reason."""

REASONS = (
    "the subgroup has share 0",
    "the subgroup has no estimate",
    "a child has no estimate",
    "the children's shares are not known",
    "the canonical wording has no estimate",
    "the subgroup has no sd",
    "a child has no sd",
    "a child has no mean",
    "a figure of the rule has no estimate",
    "neither a population nor a proof against one was found within the limits",
    "the children's shares are not stated, and the joint table is too large to solve for them",
)
(
    IS_EMPTY,
    NO_PARENT,
    NO_CHILD,
    NO_WEIGHTS,
    NO_CANONICAL,
    NO_PARENT_SD,
    NO_CHILD_SD,
    NO_CHILD_MEAN,
    NO_FIGURE,
    UNSETTLED,
    UNSOLVED_WEIGHTS,
) = range(SKIPPED, SKIPPED + len(REASONS))


class Terms(NamedTuple):
    """Figures that enter some checks in one role."""

    role: str
    check: Ints
    wording: Ints
    value: Floats
    """[term, entry]"""
    rows: tuple[Ints, Ints]
    """The input rows behind them: whose each is, and the row."""
    weight: Floats | None = None


def looked_up(role: str, lookup: Lookup, table_rows: Ints, columns: Ints, check: Ints | None = None) -> Terms:
    """One term for each check, unless `check` says whose each is."""
    check, value = np.arange(len(columns)) if check is None else check, lookup.table[table_rows, :, columns]
    return Terms(role, check, lookup.wording(table_rows), value, lookup.rows(table_rows, columns))


class Evidence(NamedTuple):
    """For some checks: the subgroup, the value that was stated for it, the value that the others imply, and why."""

    given: Ints
    stated: Floats
    implied: Floats
    terms: list[Terms]


class Columns(NamedTuple):
    """What each column of a block is."""

    run: Ints
    target: Ints
    option: Ints
    tolerance: Floats

    @staticmethod
    def of_runs(runs: int, target: int, tolerance: float) -> Columns:
        return Columns(np.arange(runs), np.full(runs, target), np.full(runs, -1), np.full(runs, tolerance))

    def take(self, at: Ints) -> Columns:
        return Columns(self.run[at], self.target[at], self.option[at], self.tolerance[at])


@dataclass(frozen=True)
class Block:
    kind: str
    columns: Columns
    split: Ints
    """Each check's split, or -1."""
    distance: Floats
    status: Ints
    evidence: Callable[[Ints, Ints], Evidence]
    """Takes the checks and their columns."""
    rule: str | None = None


def _statuses(distance: Floats, columns: Columns, *exceptions: tuple[Mask, int]) -> Ints:
    """Each check's status. The first exception that applies gives it instead.

    Answers come in round numbers, so distances tie with the tolerance; rounding keeps float noise from deciding.
    """
    status = (np.round(distance, 12) >= columns.tolerance).view(np.int8) + np.int8(PASSED)
    status[np.isnan(distance)] = NOT_MADE
    for applies, instead in reversed(exceptions):
        if applies.any():
            status[np.broadcast_to(applies, status.shape)] = instead
    return status


def judged(
    kind: str,
    columns: Columns,
    distance: Floats,
    evidence: Callable[[Ints, Ints], Evidence],
    *exceptions: tuple[Mask, int],
    split: Ints | None = None,
    rule: str | None = None,
) -> Block:
    split = np.full(len(distance), -1) if split is None else split
    return Block(kind, columns, split, distance, _statuses(distance, columns, *exceptions), evidence, rule)


def first_present(arrays: Sequence[Floats]) -> Floats:
    result = arrays[0]
    for other in arrays[1:]:
        result = np.where(np.isnan(result), other, result)
    return result


def was_made(block: Block) -> Mask:
    """Over [check, column], whether it passed or was violated."""
    return np.asarray((block.status == PASSED) | (block.status == VIOLATED))


def in_listed_order(target: Ints) -> Ints:
    """A key to sort by, which puts the spec's targets first and shares last."""
    return np.where(target < FIRST_TARGET, np.iinfo(np.int32).max, target)
