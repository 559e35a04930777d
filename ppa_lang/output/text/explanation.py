"""What a spec compiled to: its sizes, trees and identities."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ppa_lang.errors import LimitError
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.spec import Structure
from ppa_lang.output.text.columns import table
from ppa_lang.output.text.equations import Notation, count_equations, equations
from ppa_lang.output.text.layout import and_more, as_page, subgroup
from ppa_lang.study.asking.questionnaire import list_questions
from ppa_lang.text import WIDTH, printable, width_of

_SHOWN = 40
_PLAIN = Notation(
    lambda function, of, given: f"{function}({of} | {given})" if given else f"{function}({of})",
    product="{} × {}",
    squared="{}²",
)


def explanation_text(graph: ConstraintGraph, everything: bool) -> str:
    most, spec = None if everything else _SHOWN, graph.spec
    head = [printable(spec.source.name), *table([[name, count] for name, count in sizes(graph).items()], [1])]
    sections = [head, *(_structure(graph, each, most) for each in spec.structures), _identities(graph, most)]
    events = [f"P({each.name}) = P({each.text})" for each in spec.targets.values() if each.definition]
    rules = dict.fromkeys([*(law.text for law in spec.laws), *(rule.text for rule in spec.requirements)])
    for title, texts in (("Events", events), ("Rules", rules)):
        sections.append([title, *(f"  {printable(text)}" for text in texts)] if texts else [])
    return as_page(sections)


def _structure(graph: ConstraintGraph, structure: Structure, most: int | None) -> list[str]:
    splits = (" > " if structure.kind == "tree" else ", ").join(structure.splits)
    depth = f" depth {structure.depth}" if structure.depth < len(structure.splits) else ""
    lines = [f"{structure.kind} {structure.name}: {splits}{depth}"]
    if structure.kind == "tree":
        drawn = _drawn(graph, structure.name)
        lines += islice(drawn, most)
        lines += ["  ... (--all shows the rest)"] if next(drawn, None) else []
    return [printable(line) for line in lines]


def _identities(graph: ConstraintGraph, most: int | None) -> list[str]:
    shown, lines = list(islice(equations(graph, _PLAIN), most)), list[str]()
    for left, terms in shown:
        line = f"  {left} = {' + '.join(terms)}"
        stacked = [f"  {left}", f"    = {terms[0]}", *(f"    + {term}" for term in terms[1:])]
        lines += map(printable, [line] if width_of(line) <= WIDTH else stacked)
    rest = and_more(count_equations(graph), len(shown), " (--all shows them)")
    return ["Identities", *(lines or ["  none, as there is no split"]), *rest]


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
