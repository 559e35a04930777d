"""Checks of one kind, as arrays over [check, column], and the figures behind any of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.lookup import Lookup

KINDS = (
    "split",
    "order",
    "variance",
    "contraction",
    "hull",
    "bridge",
    "range",
    "link",
    "require",
    "joint",
    "share",
    "sum",
)

NOT_MADE, PASSED, VIOLATED, SKIPPED = range(4)
"""A check's status. From `SKIPPED` on, it also gives the reason."""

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
    "the joint table is too large to judge the set as a whole",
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
    TOO_LARGE,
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


def looked_up(role: str, lookup: Lookup, check: Ints, table_rows: Ints, columns: Ints) -> Terms:
    value = lookup.table[table_rows, :, columns]
    return Terms(role, check, lookup.wording(table_rows), value, lookup.rows(table_rows, columns))


class Evidence(NamedTuple):
    """For some checks: the subgroup, the value that was stated for it, the value that the others imply, and why."""

    given: Ints
    stated: Floats
    implied: Floats
    terms: Callable[[], list[Terms]]


class Columns(NamedTuple):
    """What each column of a block is."""

    run: Ints
    target: Ints
    option: Ints
    tolerance: Floats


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
    could_fail: bool = True
    rule: str | None = None


def judge(distance: Floats, columns: Columns, *exceptions: tuple[Mask, int]) -> Ints:
    """Each check's status. The first exception that applies gives it instead.

    Answers come in round numbers, so distances tie with the tolerance; rounding keeps float noise from deciding.
    """
    status = (np.round(distance, 12) >= columns.tolerance).view(np.int8) + np.int8(PASSED)
    status[np.isnan(distance)] = NOT_MADE
    for applies, instead in reversed(exceptions):
        if applies.any():
            status[np.broadcast_to(applies, status.shape)] = instead
    return status


def first_present(arrays: Sequence[Floats]) -> Floats:
    result = arrays[0]
    for other in arrays[1:]:
        result = np.where(np.isnan(result), other, result)
    return result


def was_made(block: Block) -> Mask:
    """Over [check, column], whether it passed or was violated."""
    return np.asarray((block.status == PASSED) | (block.status == VIOLATED))
