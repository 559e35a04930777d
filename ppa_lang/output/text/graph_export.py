"""The constraint graph as JSON, Graphviz or Mermaid: a node for each subgroup, and one for each split of it."""

import json
import re
from itertools import pairwise

import numpy as np

from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.output.text.layout import subgroup
from ppa_lang.text import printable


def export_graph(graph: ConstraintGraph, kind: str) -> str:
    wordings, reached = graph.canonical(np.arange(len(graph.rows)))
    names = {index: text for index, text in enumerate(wording_texts(graph.space, wordings)) if reached[index]}
    whole, children = graph.identities, graph.identities.child.tolist()
    splits = [
        (parent, graph.space.splits[split].name, children[start:end])
        for parent, split, (start, end) in zip(
            whole.parent.tolist(), graph.split.tolist(), pairwise(whole.start.tolist())
        )
        if split >= 0
    ]
    if kind == "json":
        document = {
            "subgroups": [{"id": index, "given": text} for index, text in names.items()],
            "identities": [dict(zip(("parent", "split", "children"), each)) for each in splits],
            "targets": [
                {"name": each.name, "kind": each.kind, "root": graph.views[each.within].root}
                for each in graph.spec.targets.values()
            ],
        }
        return json.dumps(document) + "\n"
    opening, box, oval, arrow, closing, escape = _SYNTAX[kind]
    lines = [box.format(f"g{index}", escape(subgroup(text))) for index, text in names.items()]
    for index, (parent, split, below) in enumerate(splits):
        lines += [
            oval.format(f"s{index}", escape(split)),
            f"g{parent} {arrow} s{index}",
            *(f"s{index} {arrow} g{child}" for child in below),
        ]
    return opening + "".join(f"  {line}\n" for line in lines) + closing


def _for_dot(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _for_mermaid(text: str) -> str:
    return re.sub(r"[^\w =]", lambda char: f"#{ord(char[0])};", printable(text))


_SYNTAX = {
    "dot": ("digraph {\n", '{} [shape=box, label="{}"]', '{} [label="{}"]', "->", "}\n", _for_dot),
    "mermaid": ("flowchart TD\n", '{}["{}"]', '{}(["{}"])', "-->", "", _for_mermaid),
}
