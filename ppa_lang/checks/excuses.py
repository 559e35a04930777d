"""Under `--rounded`, clears the violations that rounding explains in ways that no single check can see.

A share that is worked out as a remainder, or that comes out as 0, can be off by far more than half a step, and so can
whatever is worked out from it. If a population has every figure of a case within its rounding, nothing is left over.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find
from ppa_lang.checks.block import PASSED, VIOLATED, Block
from ppa_lang.checks.verdicts import Marks
from ppa_lang.model.families import NO_TARGET
from ppa_lang.model.groups import Group, judged_groups
from ppa_lang.model.search import search
from ppa_lang.model.shares.masses import Basis
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway

_NEXT_TO_NOTHING = 1e-6


def excused(statements: Statements, blocks: list[Block], leeway: Leeway) -> list[Block]:
    fragile: Mask = np.asarray(((statements.masses.basis == Basis.REMAINDER) | statements.empty).any(axis=0))
    if not leeway.step or not fragile.any():
        return blocks
    violated = Marks(statements.estimates, blocks, lambda block: np.asarray(block.status == VIOLATED))
    groups = [Group(NO_TARGET, [], np.flatnonzero(violated.of_shares & fragile))]
    groups += [each.take(violated.of_targets(each) & fragile[each.run]) for each in judged_groups(statements.estimates)]
    explained = [_explained(statements, group, leeway) for group in groups if len(group.run)]
    return [_cleared(block, np.vstack(explained)) for block in blocks] if explained else blocks


def _explained(statements: Statements, group: Group, leeway: Leeway) -> Ints:
    """A row of run, target and option for each target that has a witness within its rounding."""
    fits = search(statements, group, np.full(len(group.run), _NEXT_TO_NOTHING), leeway).witnessed
    case, target, option = group.targets
    return np.column_stack([group.run[case], target, option])[fits[case]]


def _cleared(block: Block, explained: Ints) -> Block:
    """A sum is of the figures as typed, which the model does not see."""
    cleared = (block.status == VIOLATED) & (find(explained, np.column_stack(block.columns[:3])) >= 0)
    if block.kind == "sum" or not cleared.any():
        return block
    return replace(block, distance=np.where(cleared, 0, block.distance), status=np.where(cleared, PASSED, block.status))
