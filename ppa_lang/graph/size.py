"""Refuses a spec with too many subgroups."""

from ppa_lang import limits
from ppa_lang.language.codes import Code
from ppa_lang.language.counting import count_subgroups, fewest_subgroups
from ppa_lang.language.diagnostics import Diagnostic, SpecError
from ppa_lang.language.spec import Spec, Structure
from ppa_lang.text import shown


def check_size(spec: Spec) -> None:
    """Raises `SpecError` if the spec's subgroups are past a limit."""
    for structure in spec.structures:
        if fewest_subgroups(spec, structure) > limits.SUBGROUPS:
            raise too_large(spec, structure, f"more than {limits.SUBGROUPS:,} subgroups")
    at_most = sum(
        count_subgroups(structure.kind, (len(spec.splits[name].branches) for name in structure.splits), structure.depth)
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
    return SpecError([Diagnostic(Code.TOO_LARGE, message, advice, spec.source, structure.span)])
