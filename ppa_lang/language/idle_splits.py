"""Warnings about splits that repeat another, divide nothing, or name subgroups that cannot exist."""

from collections.abc import Sequence
from functools import cache

from ppa_lang import limits
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.spec import Condition, Spec, Split, Structure
from ppa_lang.language.value_sets import ValueSet, as_bits
from ppa_lang.text import shown

_PAIRS = 2_000
"""Of pieces and branches, for each split. Past this, and past `NESTING` splits of an attribute, nothing is said."""


def check_splits(statements: Sequence[syntax.Statement], spec: Spec, findings: Findings) -> None:
    declared = {each.name.text: each.name for each in statements if isinstance(each, syntax.Split)}
    first: dict[object, str] = {}
    repeats = set()
    for split in (each for each in spec.splits.values() if each.attribute):
        partition = split.attribute, frozenset(split.within), frozenset(each.values for each in split.branches)
        if first.setdefault(partition, split.name) != split.name:
            repeats.add(split.name)
            message = f"{shown(split.name)} is the same partition as {shown(first[partition])}"
            findings.add(Code.SAME_PARTITION, declared[split.name].span, message, "Remove one, or change its values.")
    typed = {each.name.text: each.splits for each in statements if isinstance(each, syntax.Structure)}
    roots = {spec.splits[each.split].axis for target in spec.targets.values() for each in target.within}
    # Splits that share a column are meant to cut one attribute in several ways.
    bands = {name for column in spec.columns if len(column.splits) > 1 for name in column.splits}
    for structure in spec.structures:
        names = {name.text: name for name in typed[structure.name]} if typed else declared
        for name, code, message, advice in _walk(spec, structure, roots):
            if name not in repeats and not (code is Code.PRUNED and name in bands):
                findings.add(code, names[name].span, message, advice)


def _walk(spec: Spec, structure: Structure, roots: set[tuple[bool, str]]) -> list[tuple[str, Code, str, str]]:
    splits, found = [spec.splits[name] for name in structure.splits], []
    is_tree, place = structure.kind == "tree", f"the {structure.kind} {shown(structure.name)}"
    cut: dict[tuple[bool, str], list[Split]] = {}
    present = set() if is_tree else {each.axis for each in splits}

    @cache
    def is_given(condition: Condition) -> bool:
        return spec.splits[condition.split].axis in roots

    for split in splits:
        unmet = [each for each in split.within if not is_given(each)]
        absent = next((each for each in unmet if spec.splits[each.split].axis not in present), None)
        earlier = cut.setdefault(split.axis, [])
        rivals = (
            [each for each in earlier if set(each.within) <= set(split.within) and each.name not in dict(split.within)]
            if len(earlier) < limits.NESTING
            else []
        )
        idle, clash = _against(split, rivals) if rivals and structure.depth > 1 else (False, None)
        never = f"{shown(split.name)} never divides anything in {place}"
        if absent:
            where = "before it" if is_tree else "in too"
            advice = f"It lies within a branch of {shown(absent.split)}. Put that split {where}."
            found.append((split.name, Code.IDLE_SPLIT, never, advice))
        elif len({spec.splits[each.split].axis for each in unmet}) >= structure.depth:
            advice = "The subgroup that it lies within needs a greater `depth`."
            found.append((split.name, Code.IDLE_SPLIT, never, advice))
        elif idle and is_tree:
            advice = "The levels above already settle it. Move it up, or remove it."
            found.append((split.name, Code.IDLE_SPLIT, never, advice))
        elif clash:
            message = f"nobody is in {shown(clash)}, so it is left out of {place}"
            advice = f"If that is meant, as with states in regions, write `# ppa: ignore {Code.PRUNED.value}`."
            found.append((split.name, Code.PRUNED, message, advice))
        earlier.append(split)
        present.add(split.axis)
    return found


def _against(split: Split, earlier: list[Split]) -> tuple[bool, str | None]:
    """Whether the earlier splits of its attribute settle it, and two branches that exclude each other."""
    if len(split.branches) * sum(len(each.branches) for each in earlier) > _PAIRS:
        return False, None
    bits = iter(as_bits([branch.values or ValueSet() for each in (split, *earlier) for branch in each.branches]))
    own = [(branch.name, next(bits)) for branch in split.branches]
    pieces, clash = [sum(values for _, values in own)], None
    for other in earlier:
        theirs = [(branch.name, next(bits)) for branch in other.branches]
        apart = (f"{other.name}={one} & {split.name}={two}" for one, a in theirs for two, b in own if not a & b)
        clash = clash or next(apart, None)
        pieces = [met for piece in pieces for _, values in theirs if (met := piece & values)]
    return all(sum(bool(piece & values) for _, values in own) == 1 for piece in pieces), clash
