"""What a spec compiled to: its sizes, trees and identities."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import sympy

from ppa_lang.errors import LimitError
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.language.spec import Target
from ppa_lang.output.text.layout import and_more, subgroup, table
from ppa_lang.study.asking.questionnaire import list_questions
from ppa_lang.text import printable

_SHOWN = 40
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"} | {
    char: f"\\{char}" for char in "&%$#_{}"
}
_TEX |= {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}


def explanation_text(graph: ConstraintGraph, everything: bool) -> str:
    most, spec = None if everything else _SHOWN, graph.spec
    lines = [printable(spec.source.name), *table([[name, count] for name, count in sizes(graph).items()], [1]), ""]
    for structure in spec.structures:
        splits = (" > " if structure.kind == "tree" else ", ").join(structure.splits)
        depth = f" depth {structure.depth}" * (structure.depth < len(structure.splits))
        lines.append(printable(f"{structure.kind} {structure.name}: {splits}{depth}"))
        if structure.kind == "tree":
            drawn = list(islice(_drawn(graph, structure.name), most and most + 1))
            lines += [
                *map(printable, drawn[:most]),
                *["  ... (--all shows the rest)"] * (len(drawn) > len(drawn[:most])),
            ]
        lines.append("")
    equations = _Equations(graph)
    shown = [
        f"  {printable(sympy.sstr(a, order='none'))} = {printable(sympy.sstr(b, order='none'))}"
        for a, b in islice(equations, most)
    ]
    lines += [
        "Identities",
        *(shown or ["  none, as there is no split"]),
        *and_more(len(equations), len(shown), " (--all shows them)"),
    ]
    definitions = [printable(f"  P({each.name}) = P({each.text})") for each in spec.targets.values() if each.definition]
    texts = [*(law.text for law in spec.laws), *(rule.text for rule in spec.requirements)]
    for title, own in (("Events", definitions), ("Rules", [f"  {printable(text)}" for text in dict.fromkeys(texts)])):
        lines += ["", title, *own] if own else []
    return "\n".join([*lines, ""])


def explanation_latex(graph: ConstraintGraph) -> str:
    equations = _Equations(graph)
    sides = [[sympy.latex(side, order="none", symbol_names=equations.tex) for side in each] for each in equations]
    defined = (each for each in graph.spec.targets.values() if each.definition)
    sides += [[rf"\operatorname{{P}}({_as_tex(text)})" for text in (each.name, each.text)] for each in defined]
    return "\\begin{align*}\n" + " \\\\\n".join(map(" &= ".join, sides)) + "\n\\end{align*}\n"


def sizes(graph: ConstraintGraph) -> dict[str, str]:
    """For one run of a complete dump. Each option of a `probability each` has its own checks."""
    targets = [
        (each, graph.views[each.within], len(each.entries) if each.kind == "probability" else 1)
        for each in graph.spec.targets.values()
    ]
    found = {"subgroups": f"{len(np.unique(np.concatenate([view.subgroups for view in graph.views.values()]))):,}"}
    found["split checks"] = (
        f"{sum(len(view.identities) * count for each, view, count in targets if not each.condition):,}"
    )
    if numeric := sum(len(view.identities) for target, view, _ in targets if target.kind == "numeric"):
        found["variance checks"] = found["contraction checks"] = f"{numeric:,}"
    for shares_by in ("level", "split"):
        try:
            questions = list_questions(graph, shares_by)
        except LimitError:
            continue
        asked = sum(len(each.keys) if each.kind == "each" else 1 for each in questions if each.target)
        orders = asked - sum(len(view.subgroups) * count for _, view, count in targets)
        return found | {"order checks": f"{orders:,}", f"questions (shares by {shares_by})": f"{len(questions):,}"}
    return found | {"questions": "too many to ask"}


def _drawn(graph: ConstraintGraph, tree: str) -> Iterator[str]:
    levels = [level for level in graph.views[()].levels if level.tree == tree]
    waiting = [(0, 0, 0)]
    while waiting:
        depth, index, indent = waiting.pop()
        level = levels[depth]
        if not depth or levels[depth - 1].subgroups[level.above[index]] != level.subgroups[index]:
            indent += 1
            yield "  " * indent + subgroup(
                wording_texts(graph.space, level.wordings[[index], indent - 2 : indent - 1])[0] if depth else ""
            )
        if depth + 1 < len(levels):
            waiting += [
                (depth + 1, child, indent) for child in np.flatnonzero(levels[depth + 1].above == index)[::-1].tolist()
            ]


class _Equations:
    def __init__(self, graph: ConstraintGraph) -> None:
        self.graph = graph
        self.tex: dict[sympy.Symbol, str] = {}

    def __len__(self) -> int:
        graph = self.graph
        return len(graph.views[()].identities) + sum(
            len(graph.views[each.within].identities) * (1 + (each.kind == "numeric"))
            for each in graph.spec.targets.values()
            if not each.condition
        )

    def __iter__(self) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
        """Total probability and total variance for each target but the conditionals, then the sums of shares."""
        for target in (each for each in self.graph.spec.targets.values() if not each.condition):
            for parent, children, shares in self._splits(self.graph.views[target.within]):
                whole, *parts = (self._figure(target, given) for given in (parent, *children))
                yield whole, _mixture(shares, parts)
                if target.kind == "numeric":
                    spreads = [self._symbol("var", target.name, given) for given in (parent, *children)]
                    about = [
                        sympy.Add(own, sympy.Add(part, -whole, evaluate=False) ** 2, evaluate=False)
                        for own, part in zip(spreads[1:], parts)
                    ]
                    yield spreads[0], _mixture(shares, about)
        for _, _, shares in self._splits(self.graph.views[()]):
            yield sympy.Integer(1), sympy.Add(*shares, evaluate=False)

    def _splits(self, view: View) -> Iterator[tuple[str, list[str], list[sympy.Symbol]]]:
        graph, identities = self.graph, self.graph.identities
        words, added = (
            wording_texts(graph.space, view.canonical[-1]),
            wording_texts(graph.space, graph.condition[:, None]),
        )
        for index in view.identities.tolist():
            edges = range(identities.start[index], identities.start[index + 1])
            parent, *children = words.gather(view.place(np.append(identities.parent[index], identities.child[edges])))
            yield parent, children, [self._symbol("share", added[edge], parent) for edge in edges]

    def _figure(self, target: Target, given: str) -> sympy.Symbol:
        return self._symbol("mean" if target.kind == "numeric" else "P", target.name, given)

    def _symbol(self, function: str, of: str, given: str) -> sympy.Symbol:
        symbol = sympy.Symbol(f"{function}({of}{f' | {given}' if given else ''})")
        texts = [_as_tex(each) for each in (of, given) if each]
        self.tex[symbol] = rf"\operatorname{{{function}}}(" + r" \mid ".join(texts) + ")"
        return symbol


def _as_tex(text: str) -> str:
    return rf"\text{{{re.sub('.', lambda char: _TEX.get(char[0], char[0]), printable(text))}}}"


def _mixture(shares: list[sympy.Symbol], parts: list[sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(sympy.Mul(share, part, evaluate=False) for share, part in zip(shares, parts)), evaluate=False)
