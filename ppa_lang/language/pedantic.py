"""Warnings about what is legal but probably wrong, in a spec that has no errors."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.counting import fewest_subgroups
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.names import fold
from ppa_lang.language.spec import Spec, Target
from ppa_lang.language.symbols import references
from ppa_lang.text import shown

MANY_QUESTIONS = 10_000


def check_pedantic(statements: Sequence[syntax.Statement], spec: Spec, findings: Findings) -> None:
    _unused(statements, spec, findings)
    for kind in (syntax.Attribute, syntax.Split, syntax.Target):
        _case((each.name for each in statements if isinstance(each, kind)), findings)
    for each in statements:
        if isinstance(each, syntax.Attribute):
            _case(each.names, findings)
        entries = each.kind.entries if isinstance(each, syntax.Target) else getattr(each, "entries", None)
        if entries and not isinstance(entries, syntax.Name):
            _case((entry.name for entry in entries), findings)
            _wordings(entries, findings)
            _commas(entries, findings)
        if isinstance(each, syntax.Target) and not _in_order(spec.targets[each.name.text], spec):
            message = f"the outcomes of {shown(each.name.text)} are not in the order of their values"
            advice = "Distances depend on the order. List them from low to high, or use `nominal`."
            findings.add(Code.BINS_OUT_OF_ORDER, each.name.span, message, advice)
    targets = max(sum(not each.within for each in spec.targets.values()), 1)
    for structure in spec.structures:
        if (questions := fewest_subgroups(spec, structure) * targets) > MANY_QUESTIONS:
            message = f"the {structure.kind} {shown(structure.name)} needs at least {questions:,} questions"
            advice = "Use fewer splits, or a lattice with a `depth`: `lattice NAME: SPLITS depth 2`."
            findings.add(Code.MANY_QUESTIONS, structure.span, message, advice)


def _unused(statements: Sequence[syntax.Statement], spec: Spec, findings: Findings) -> None:
    found = list(references(statements))
    used = {each.symbol for each in found if not each.declares}
    used |= {("split", name) for structure in spec.structures for name in structure.splits}
    uses = {
        "attribute": "Cut it with a split, tie a target to it",
        "split": "Add it to a tree or a lattice",
        "outcomes": "Name it in a target",
    }
    for symbol, span, declares in found:
        if declares and symbol[0] in uses and symbol not in used:
            findings.add(
                Code.UNUSED,
                span,
                f"nothing uses the {symbol[0]} {shown(symbol[1])}",
                f"{uses[symbol[0]]}, or remove it.",
            )


def _case(names: Iterable[syntax.Name], findings: Findings) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(fold(name.text), name.text)) != name.text:
            message = (
                f"{shown(name.text)} and {shown(first)} differ only in letter case, spaces or how accents are stored"
            )
            findings.add(Code.CASE_TWINS, name.span, message, "Rename one, so that a dump cannot confuse them.")


def _wordings(entries: Sequence[syntax.Entry], findings: Findings) -> None:
    seen: dict[str, syntax.Name] = {}
    for name, _, wording in entries:
        if wording and (first := seen.setdefault(fold(wording), name)) is not name:
            message = f"{shown(name.text)} has the same wording as {shown(first.text)}"
            findings.add(Code.SAME_WORDING, name.span, message, "Reword one: a respondent sees only the wording.")


def _commas(entries: Sequence[syntax.Entry], findings: Findings) -> None:
    for before, entry in pairwise(entries):
        listed = isinstance(before.values, syntax.Values) and isinstance(before.values.items[-1], syntax.Name)
        if listed and entry.values is None and not before.wording:
            message = f"{shown(entry.name.text)} is an entry of its own, not a value of {shown(before.name.text)}"
            advice = "Write `|` in place of the comma, or if it is meant, give it a name and a colon."
            findings.add(Code.COMMA_BETWEEN_VALUES, entry.name.span, message, advice)


def _in_order(target: Target, spec: Spec) -> bool:
    """Either direction gives the same distances."""
    on_scale = [each for each in target.outcomes if each.name not in target.off_scale]
    if target.kind != "ordinal":
        return True
    if target.attribute and spec.attributes[target.attribute].domain.kind != "listed":
        starts = [
            (low, index) for index, each in enumerate(on_scale) if each.values for low, _ in each.values.intervals()
        ]
        places = [index for _, index in sorted(starts)]
    else:
        places = [int(each.name) for each in on_scale if each.name.isdecimal() and len(each.name) < 20]
    return sorted(places) in (places, places[::-1])
