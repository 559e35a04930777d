"""Clears the violations that rounding or margins explain in ways that no single check can see.

A share that is worked out as a remainder, or that comes out as 0, can be off by far more than its own error, and so can
whatever is worked out from it. If a population has every figure of a case within its rounding and its margin, nothing
is left over.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find
from ppa_lang.checks.block import KINDS, PASSED, VIOLATED, Block
from ppa_lang.checks.verdicts import Marks
from ppa_lang.model.families import NO_TARGET
from ppa_lang.model.groups import Group, judged_groups
from ppa_lang.model.search import search
from ppa_lang.model.shares.masses import Basis
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway

_NEXT_TO_NOTHING = 1e-6
_SEEN_BY_THE_MODEL = set(KINDS) - {"sum"}
"""A sum is of the figures as typed."""
_BLIND_TO_MARGINS = ("link", "require", "share", "range")
"""These do not take all margins off, so any population within the allowances clears them."""


def excused(statements: Statements, blocks: list[Block], tolerance: float | None, leeway: Leeway) -> list[Block]:
    shares = statements.shares
    if not leeway.step and shares.margins is None:
        return blocks
    is_derived = ((statements.masses.basis == Basis.REMAINDER) | statements.empty).any(axis=0)
    fragile = (is_derived & (leeway.step > 0)) | shares.reach.any(axis=0)
    blocks = _excused(
        statements, blocks, _SEEN_BY_THE_MODEL, lambda group: fragile[group.run], _NEXT_TO_NOTHING, leeway
    )
    return _excused(statements, blocks, _BLIND_TO_MARGINS, lambda group: group.has_margins(shares), tolerance, leeway)


def _excused(
    statements: Statements,
    blocks: list[Block],
    kinds: Collection[str],
    may_be: Callable[[Group], Mask],
    tolerance: float | None,
    leeway: Leeway,
) -> list[Block]:
    """Clears these kinds of check in the cases that `may_be` excused, and that have a witness at the tolerance."""
    estimates = statements.estimates
    violated = Marks(estimates, blocks, lambda block: np.asarray((block.status == VIOLATED) & (block.kind in kinds)))
    groups = [Group(NO_TARGET, [], np.flatnonzero(violated.of_shares))]
    groups += [each.take(violated.of_targets(each)) for each in judged_groups(estimates)]
    groups = [each.take(may_be(each)) for each in groups]
    if not (explained := [_explained(statements, group, tolerance, leeway) for group in groups if len(group.run)]):
        return blocks
    return [_cleared(block, np.vstack(explained)) if block.kind in kinds else block for block in blocks]


def _explained(statements: Statements, group: Group, tolerance: float | None, leeway: Leeway) -> Ints:
    """A row of run, target and option for each target that has a witness."""
    fits = search(statements, group, group.tolerances(statements.graph.spec, tolerance), leeway).witnessed
    case, target, option = group.targets
    return np.column_stack([group.run[case], target, option])[fits[case]]


def _cleared(block: Block, explained: Ints) -> Block:
    cleared = (block.status == VIOLATED) & (find(explained, np.column_stack(block.columns[:3])) >= 0)
    if not cleared.any():
        return block
    return replace(block, distance=np.where(cleared, 0, block.distance), status=np.where(cleared, PASSED, block.status))
