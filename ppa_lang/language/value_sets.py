"""Exact sets of an attribute's values."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Literal

Cut = tuple[Decimal, int]
"""A place on the number line: just before a number (0), or just after it (1)."""

INFINITY = Decimal("Infinity")
LOWEST: Cut = (-INFINITY, 1)
HIGHEST: Cut = (INFINITY, 0)


@dataclass(frozen=True)
class ValueSet:
    """The numbers between the first cut and the second, the third and the fourth, and so on; perhaps `missing` too.

    Whole numbers and listed values (by position) each stand for [n, n + 1), so that neighbours join up.
    """

    cuts: tuple[Cut, ...] = ()
    missing: bool = False

    @staticmethod
    def union(sets: Iterable[ValueSet]) -> ValueSet:
        sets = list(sets)
        cuts: list[Cut] = []
        for low, high in sorted(interval for each in sets for interval in each.intervals()):
            if cuts and low <= cuts[-1]:
                cuts[-1] = max(cuts[-1], high)
            else:
                cuts += low, high
        return ValueSet(tuple(cuts), any(each.missing for each in sets))

    def intervals(self) -> Iterator[tuple[Cut, Cut]]:
        return zip(self.cuts[::2], self.cuts[1::2])

    def __bool__(self) -> bool:
        return bool(self.cuts) or self.missing

    def __invert__(self) -> ValueSet:
        return ValueSet(tuple(sorted({LOWEST, HIGHEST}.symmetric_difference(self.cuts))), not self.missing)

    def __and__(self, other: ValueSet) -> ValueSet:
        return ~ValueSet.union([~self, ~other])

    def __sub__(self, other: ValueSet) -> ValueSet:
        return ~ValueSet.union([~self, other])


MISSING = ValueSet(missing=True)


@dataclass(frozen=True)
class Domain:
    """The values that an attribute can take."""

    kind: Literal["integer", "real", "listed"]
    values: ValueSet
    names: tuple[str, ...] = ()

    def bounds(self) -> tuple[float, float]:
        """The infimum and supremum of a numeric domain."""
        return float(self.values.cuts[0][0]), float(self.values.cuts[-1][0]) - (self.kind == "integer")

    def example(self, values: ValueSet) -> str:
        """One member of a non-empty set, as a spec would write it."""
        if not values.cuts:
            return "missing"
        (low, after_low), (high, after_high) = values.cuts[:2]
        if self.kind == "listed":
            return self.names[int(low)]
        if not after_low:
            return number_text(low)
        if after_high:
            return number_text(high)
        if low.is_finite() and high.is_finite():
            return number_text((low + high) / 2)
        return number_text(low + 1 if low.is_finite() else high - 1 if high.is_finite() else Decimal(0))


def between(low: Cut, high: Cut, whole: bool) -> ValueSet:
    """The numbers between two cuts, or only the whole ones."""
    if whole:
        low, high = _before_next_whole(low), _before_next_whole(high)
    return ValueSet((low, high) if low < high else ())


def position(index: int) -> ValueSet:
    """The listed value at this index."""
    return ValueSet(((Decimal(index), 0), (Decimal(index + 1), 0)))


def _before_next_whole(cut: Cut) -> Cut:
    number, after = cut
    return (Decimal(math.floor(number) + 1 if after else math.ceil(number)), 0) if number.is_finite() else cut


def first_overlap(sets: Sequence[ValueSet]) -> tuple[int, int, ValueSet] | None:
    """Two of the sets that meet, the earlier one first, and values that both hold."""
    pieces = sorted((low, high, index) for index, each in enumerate(sets) for low, high in each.intervals())
    for (_, high, one), (low, other_high, other) in pairwise(pieces):
        if low < high:
            return min(one, other), max(one, other), ValueSet((low, min(high, other_high)))
    holders = [index for index, each in enumerate(sets) if each.missing]
    return (holders[0], holders[1], MISSING) if len(holders) > 1 else None


def all_cuts(sets: Iterable[ValueSet]) -> list[Cut]:
    return sorted({cut for each in sets for cut in each.cuts})


def as_bits(sets: Sequence[ValueSet]) -> list[int]:
    """Each set with a bit for `missing`, then one for each stretch that none of them cuts further."""
    bit = {cut: 2 << index for index, cut in enumerate(all_cuts(sets))}
    return [each.missing + sum(bit[high] - bit[low] for low, high in each.intervals()) for each in sets]


def number_text(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
