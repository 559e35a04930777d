"""Counts subgroups before any is built."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ppa_lang import limits
from ppa_lang.language.diagnostics import Diagnostic, SpecError
from ppa_lang.language.rules import Rule
from ppa_lang.language.spec import Condition, Spec, Structure
from ppa_lang.text import shown


def check_size(spec: Spec) -> None:
    """Raises `SpecError` if the spec's subgroups are past a limit."""
    for structure in spec.structures:
        if fewest_subgroups(spec, structure) > limits.SUBGROUPS:
            raise too_large(spec, structure, f"more than {limits.SUBGROUPS:,} subgroups")
    at_most = sum(
        _count(structure.kind, (len(spec.splits[name].branches) for name in structure.splits), structure.depth)
        for structure in spec.structures
    )
    if at_most > min(limits.SUBGROUPS, limits.SUBGROUPS_BY_ATTRIBUTES // max(len(spec.splits), 1)):
        # Splits that share an attribute, or lie within others, make far fewer: build them, counting on the way.
        from ppa_lang.graph.compiler import compile_graph

        compile_graph(spec)


def too_large(spec: Spec, structure: Structure, has: str) -> SpecError:
    if structure.kind == "tree":
        advice = "Use fewer levels, or a lattice with a small `depth`."
    else:
        depth = 2 if structure.depth > 2 else 1
        advice = f"Limit the conditions of a subgroup with `depth`: `lattice NAME: SPLITS depth {depth}`."
    message = f"the {structure.kind} {shown(structure.name)} of {len(structure.splits):,} splits has {has}"
    return SpecError([Diagnostic(Rule.TOO_LARGE, message, advice, spec.source, structure.span)])


def fewest_subgroups(spec: Spec, structure: Structure) -> int:
    """Splits that lie within the same subgroup and cut different attributes combine freely."""
    place = {name: index for index, name in enumerate(structure.splits)}
    families: dict[tuple[Condition, ...], dict[tuple[bool, str], int]] = {}
    for split in map(spec.splits.__getitem__, structure.splits):
        before = place[split.name] if structure.kind == "tree" else len(place)
        if all(place.get(condition.split, before) < before for condition in split.within):
            family, key = families.setdefault(split.within, {}), split.axis
            family[key] = max(family.get(key, 0), len(split.branches))
    counts = (_count(structure.kind, f.values(), structure.depth - len(within)) for within, f in families.items())
    return max(counts, default=0)


def _count(kind: str, arities: Iterable[int], depth: int) -> int:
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
