"""Drafts splits, trees and lattices from the wordings in a dump."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from ppa_lang.files.drafts.spelling import braces, comment
from ppa_lang.files.layouts.vocabulary import UNLISTED
from ppa_lang.language.names import fold, spelled

Wording = list[tuple[str, str]]


class Splits:
    """Names that differ only in letter case or spacing are one, under the first spelling."""

    def __init__(self, wordings: Iterable[Wording]) -> None:
        self._names: dict[str, str] = {}
        self.branches: dict[str, dict[str, str]] = {}
        self._always_with: dict[str, set[tuple[str, str]]] = {}
        for wording in wordings:
            conditions = [self._learn(*condition) for condition in wording]
            for index, (split, _) in enumerate(conditions):
                self._always_with.setdefault(split, set(conditions[:index])).intersection_update(conditions[:index])

    def _learn(self, split: str, branch: str) -> tuple[str, str]:
        split = self._names.setdefault(fold(split), split)
        return split, self.branches.setdefault(split, {}).setdefault(fold(branch), branch)

    def conditions(self, wording: Wording) -> Wording:
        """As they were first spelled."""
        known = [(self._names[fold(split)], fold(branch)) for split, branch in wording if fold(split) in self._names]
        return [(split, self.branches[split].get(branch, branch)) for split, branch in known]

    def order(self, wording: Wording) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._names[fold(split)] for split, _ in wording))

    def within(self, split: str) -> list[tuple[str, str]]:
        """The conditions that every mention of the split comes after, if their splits have other branches."""
        return sorted(each for each in self._always_with[split] if len(self.branches[each[0]]) > 1)

    def lines(self, may_leave_out: set[str], overlapping: set[str]) -> Iterator[str]:
        if may_leave_out:
            yield from comment(
                f"A table need not list everyone, so `{UNLISTED}` stands for whoever it leaves out. It takes the share "
                "that the others leave, and needs no estimates. Remove it where the other branches do cover everyone."
            )
        for split, branches in self.branches.items():
            names = list(branches.values())
            if split in overlapping or have_overlapping_bands(names):
                yield from comment(
                    "These branches seem to overlap, which those of one split cannot. Make a split of each set that "
                    "does not. For bands, put them `on` one attribute. If one column holds them all, add a line "
                    f"like `column {spelled(split)}: split a, b`."
                )
            if len(names) == 1 and split not in may_leave_out:
                yield from comment(f"The dump names only one branch; `{UNLISTED}` stands for the rest.")
            if (len(names) == 1 or split in may_leave_out) and (UNLISTED not in branches or len(names) == 1):
                names.append(UNLISTED if UNLISTED not in branches else "other")
            within = " & ".join(f"{spelled(other)}={spelled(branch)}" for other, branch in self.within(split))
            if within:
                yield from comment(
                    "The dump uses this split only inside one subgroup. Remove `within` if it exists elsewhere."
                )
            yield braces(f"split {spelled(split)}{f' within {within}' if within else ''}", names)


def have_overlapping_bands(labels: Iterable[str]) -> bool:
    """Whether two start at one number, as `16 to 24` and `16 to 19` do."""
    starts = [
        band[1] for label in labels if (band := re.fullmatch(r"(\d+) ?(?:(?:to|-|–) ?\d+\D*|\+|\D*and \D+)", label))
    ]
    return len(set(starts)) < len(starts)


def structure_lines(orders: Sequence[tuple[str, ...]]) -> list[str]:
    """The fewest trees and lattices found that reach every one of these orders of splits."""
    scopes: dict[frozenset[str], tuple[str, ...]] = {}
    for order in filter(None, orders):
        scopes.setdefault(frozenset(order), order)
    if not scopes:
        return []
    longest = sorted(scopes.values(), key=len, reverse=True)
    splits, depth = tuple(dict.fromkeys(name for order in longest for name in order)), len(longest[0])
    if len(splits) > 1 and len(scopes) == sum(math.comb(len(splits), size + 1) for size in range(depth)):
        return [_lattice("main", splits, depth)]

    lines: list[str] = []
    open_ = set(scopes)
    for order in longest:
        subsets = _subsets(order) if 2 ** len(order) <= len(scopes) + 1 else set()
        name = f"main{len(lines) + 1}" if lines else "main"
        if len(order) > 1 and subsets & open_ and subsets <= scopes.keys():
            lines.append(_lattice(name, order, len(order)))
            open_ -= subsets
        elif frozenset(order) in open_ and (len(order) > 1 or len(open_) == 1):
            lines.append(f"tree {name}: {' > '.join(map(spelled, order))}")
            open_ -= {frozenset(order[: size + 1]) for size in range(len(order))}
    if margins := [order[0] for order in longest if frozenset(order) in open_]:
        lines.append(_lattice("margins", margins, 1))
    return lines


def _subsets(order: tuple[str, ...]) -> set[frozenset[str]]:
    return {frozenset(each) for size in range(len(order)) for each in combinations(order, size + 1)}


def _lattice(name: str, splits: Sequence[str], depth: int) -> str:
    return f"lattice {name}: {', '.join(map(spelled, splits))}{f' depth {depth}' if depth < len(splits) else ''}"
