"""Counts a tree's or lattice's subgroups without building any."""

import math
from collections.abc import Iterable

from ppa_lang import limits
from ppa_lang.language.spec import Condition, Spec, Structure


def fewest_subgroups(spec: Spec, structure: Structure) -> int:
    """Splits that lie within the same subgroup and cut different attributes combine freely."""
    place = {name: index for index, name in enumerate(structure.splits)}
    families: dict[tuple[Condition, ...], dict[tuple[bool, str], int]] = {}
    for split in map(spec.splits.__getitem__, structure.splits):
        before = place[split.name] if structure.kind == "tree" else len(place)
        if all(place.get(condition.split, before) < before for condition in split.within):
            family, key = families.setdefault(split.within, {}), split.axis
            family[key] = max(family.get(key, 0), len(split.branches))
    counts = (
        count_subgroups(structure.kind, f.values(), structure.depth - len(within)) for within, f in families.items()
    )
    return max(counts, default=0)


def count_subgroups(kind: str, arities: Iterable[int], depth: int) -> int:
    """The subgroups of independent splits. Counting stops once it is past the limit."""
    by_depth = [1]
    for arity in arities:
        if kind == "tree":
            by_depth.append(by_depth[-1] * arity)
        else:
            by_depth = [same + arity * fewer for same, fewer in zip([*by_depth, 0], [0, *by_depth])][
                : max(depth, 0) + 1
            ]
        if math.fsum(by_depth) > limits.SUBGROUPS:
            break
    return sum(by_depth)
