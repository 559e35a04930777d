"""Syntax tree to `Spec`."""

from collections.abc import Sequence

from ppa_lang import limits
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.columns import resolve_columns
from ppa_lang.language.diagnostics import Findings, Span
from ppa_lang.language.domains import check_names, resolve_attribute
from ppa_lang.language.linear_rules import RequirementResolver
from ppa_lang.language.logic import LogicResolver
from ppa_lang.language.names import fold
from ppa_lang.language.scope import Scope
from ppa_lang.language.spec import DEFAULT_TOLERANCE, Spec, Structure
from ppa_lang.language.splits import SplitResolver
from ppa_lang.language.targets import resolve_tolerance

DUMP_COLUMNS = ("target", "given", "outcome", "value", "sample", "elicited", "change")
"""Columns with a meaning of their own, which cannot tell runs apart."""


def resolve(statements: Sequence[syntax.Statement], findings: Findings) -> Spec:
    """What the statements mean. If `findings` gains errors, the spec lacks the parts that have them."""
    attribute_scope = Scope(syntax.Attribute, "attribute", statements, findings)
    split_scope = Scope(syntax.Split, "split", statements, findings)
    lists = Scope(syntax.Outcomes, "outcomes", statements, findings)
    target_scope = Scope(syntax.Target, "target", statements, findings)
    structure_scope = Scope(syntax.Structure, "tree or lattice", statements, findings)
    if len(split_scope.declared) > limits.SPLITS:
        span = list(split_scope.declared.values())[limits.SPLITS].name.span
        findings.add(Code.TOO_LARGE, span, f"a spec may hold at most {limits.SPLITS:,} splits", "Make several specs.")

    resolved = (resolve_attribute(typed, findings) for typed in attribute_scope.declared.values())
    attributes = {attribute.name: attribute for attribute in resolved if attribute}
    resolver = SplitResolver(split_scope, attribute_scope, attributes, findings)
    splits = resolver.all()
    logic = LogicResolver(target_scope, resolver, lists, findings)
    targets = logic.targets()
    structures = tuple(_structure(typed, split_scope, findings) for typed in structure_scope.declared.values())
    if splits and not structures and not any(_is_broken_structure(statement) for statement in statements):
        last = split_scope.declared[list(splits)[-1]].name.span
        structures = (Structure("all", "lattice", tuple(splits), len(splits), last),)

    of_columns = RequirementResolver(logic, targets)
    columns = resolve_columns(statements, of_columns)
    # An event that a column has figures of is asked about.
    targets = targets | of_columns.unasked
    rules = RequirementResolver(logic, targets)
    requirements = tuple(
        rule for each in statements if isinstance(each, syntax.Require) for rule in rules.resolve(each)
    )
    population = _setting(syntax.Population, statements, findings)
    tolerance = _setting(syntax.Tolerance, statements, findings)
    runs = _setting(syntax.Runs, statements, findings)
    weight = _setting(syntax.Weight, statements, findings)
    _check_not_empty(statements, findings)
    return Spec(
        attributes=attributes,
        splits=splits,
        targets=targets,
        structures=structures,
        requirements=requirements,
        population=population.text if population else None,
        tolerance=resolve_tolerance(tolerance.value, findings) if tolerance else DEFAULT_TOLERANCE,
        runs=_run_columns(runs, findings) if runs else None,
        weight=weight.column.text if weight else None,
        source=findings.source,
        laws=tuple(logic.laws(statements)),
        unasked=rules.unasked,
        columns=columns,
        everyone=tuple(word.text for each in statements if isinstance(each, syntax.Everyone) for word in each.words),
    )


def _is_broken_structure(statement: syntax.Statement) -> bool:
    return isinstance(statement, syntax.Broken) and statement.keyword in ("tree", "lattice", "")


def _setting[Once: (syntax.Population, syntax.Tolerance, syntax.Runs, syntax.Weight)](
    kind: type[Once], statements: Sequence[syntax.Statement], findings: Findings
) -> Once | None:
    found: list[Once] = [statement for statement in statements if isinstance(statement, kind)]
    for again in found[1:]:
        line, _ = findings.source.position(found[0].span.start)
        findings.add(
            Code.DUPLICATE, again.span, f"`{kind.__name__.lower()}` is already set on line {line}", "Keep one."
        )
    return found[0] if found else None


def _run_columns(runs: syntax.Runs, findings: Findings) -> tuple[str, ...]:
    check_names(runs.columns, "column", findings)
    for column in runs.columns:
        if fold(column.text) in DUMP_COLUMNS:
            message = f"the column `{fold(column.text)}` has a meaning of its own in a dump"
            findings.add(Code.RESERVED_NAME, column.span, message, "Tell the runs apart by another column.")
    return tuple(column.text for column in runs.columns)


def _structure(typed: syntax.Structure, splits: Scope[syntax.Split], findings: Findings) -> Structure:
    check_names(typed.splits, "split", findings)
    names = tuple(dict.fromkeys(name.text for name in typed.splits if splits.find(name)))
    depth = len(names)
    if typed.depth and (typed.depth.value < 1 or typed.depth.value != int(typed.depth.value)):
        advice = "`depth 1` is a crosstab, and `depth 2` allows two conditions."
        findings.add(Code.BAD_NUMBER, typed.depth.span, "a depth must be a whole number, at least 1", advice)
    elif typed.depth:
        depth = min(depth, int(typed.depth.value))
    return Structure(typed.name.text, "tree" if typed.kind == "tree" else "lattice", names, depth, typed.name.span)


def _check_not_empty(statements: Sequence[syntax.Statement], findings: Findings) -> None:
    kinds = {type(statement) for statement in statements}
    split, target = "`split surface { clay, other }`", "`target wins: probability`"
    if syntax.Broken in kinds:
        return
    if not kinds & {syntax.Split, syntax.Target}:
        findings.add(
            Code.EMPTY_SPEC, Span(0, 0), "the spec has no split and no target", f"Start with {split} and {target}."
        )
    elif not kinds & {syntax.Target, syntax.Column}:
        findings.add(
            Code.NOTHING_TO_CHECK, Span(0, 0), "with no target, only shares can be checked", f"Add one: {target}."
        )
    elif not kinds & {syntax.Split, syntax.Law, syntax.Require, syntax.Column} and not any(map(_relates, statements)):
        findings.add(Code.NOTHING_TO_CHECK, Span(0, 0), "with no split, there are no subgroups", f"Add one: {split}.")


def _relates(statement: syntax.Statement) -> bool:
    """Whether it defines a target by others."""
    if not isinstance(statement, syntax.Target) or (event := statement.kind.event) is None:
        return False
    return isinstance(event, syntax.Compound) or event.values is None or statement.kind.given is not None
