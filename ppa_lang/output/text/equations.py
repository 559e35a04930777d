"""A spec's identities, as equations between figures that any notation can spell."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.language.spec import Target


class Notation(NamedTuple):
    figure: Callable[[str, str, str], str]
    """Takes a function such as `P` or `share`, what it is of, and the subgroup that is given."""
    product: str
    squared: str
    """These two are format strings."""


class Equation(NamedTuple):
    left: str
    terms: list[str]
    """The right side is their sum."""


def count_equations(graph: ConstraintGraph) -> int:
    of_targets = (len(graph.views[each.within].identities) * (1 + (each.kind == "numeric")) for each in _mixing(graph))
    return len(graph.views[()].identities) + sum(of_targets)


def equations(graph: ConstraintGraph, notation: Notation) -> Iterator[Equation]:
    """Total probability and total variance for each target, and then the sums of shares."""
    for target in _mixing(graph):
        for parent, children, shares in _splits(graph, graph.views[target.within], notation):
            function = "mean" if target.kind == "numeric" else "P"
            whole, *parts = (notation.figure(function, target.name, given) for given in (parent, *children))
            yield Equation(whole, [notation.product.format(*each) for each in zip(shares, parts)])
            if target.kind == "numeric":
                variance, *within = (notation.figure("var", target.name, given) for given in (parent, *children))
                between = [notation.squared.format(f"({part} - {whole})") for part in parts]
                spreads = [f"({own} + {apart})" for own, apart in zip(within, between)]
                yield Equation(variance, [notation.product.format(*each) for each in zip(shares, spreads)])
    for _, _, shares in _splits(graph, graph.views[()], notation):
        yield Equation("1", shares)


def _mixing(graph: ConstraintGraph) -> list[Target]:
    """Conditional probabilities do not mix by the subgroups' shares."""
    return [each for each in graph.spec.targets.values() if not each.condition]


def _splits(graph: ConstraintGraph, view: View, notation: Notation) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each parent, its children, and their shares of it."""
    identities, subgroups = graph.identities, wording_texts(graph.space, view.canonical[-1])
    branches = wording_texts(graph.space, graph.condition[:, None])
    for index in view.identities.tolist():
        edges = range(identities.start[index], identities.start[index + 1])
        parent, *children = subgroups.gather(view.place(np.append(identities.parent[index], identities.child[edges])))
        yield parent, children, [notation.figure("share", branches[edge], parent) for edge in edges]
