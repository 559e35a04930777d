"""What a spec's laws leave possible: whether any world obeys them, which events they settle, and who cannot exist."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.circuit import Circuit, branch_atom
from ppa_lang.graph.logic import Logic, can_hold, events_of, logics
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings, Span, clash_of_rules
from ppa_lang.language.events import YES, Atom, Event, Variable, all_of, negated
from ppa_lang.language.spec import Condition, Law, Quantity, Requirement, Spec, Split
from ppa_lang.text import shown


def check_logic(statements: Sequence[syntax.Statement], spec: Spec, findings: Findings) -> Spec:
    """Returns the spec with a rule about shares wherever its laws leave a subgroup no members."""
    spans = {each.name.text: each.name.span for each in statements if isinstance(each, syntax.Target)}
    for each in (each for each in statements if isinstance(each, syntax.Column)):
        if isinstance(each.meaning, syntax.Call):
            spans.setdefault(findings.source.words(each.meaning.span), each.meaning.span)
    for rule in spec.requirements:
        spans |= {quantity.target: rule.span for quantity, _ in rule.terms if quantity.target in spec.unasked}
    rules: list[Requirement] = []
    for logic in logics(spec):
        # The logic may be another spec's that means the same, and has its own places in its own text.
        own = replace(logic, laws=tuple(law for law in spec.laws if law in logic.laws))
        try:
            if _check_events(own, spans, findings):
                rules += _empty_subgroups(own)
        except LimitError as error:
            span = own.laws[-1].span if own.laws else spans[own.defined[-1].name]
            findings.add(Code.TOO_LARGE, span, str(error).partition(" Raise")[0], "Relate fewer events to each other.")
    return replace(spec, requirements=(*spec.requirements, *rules))


def _check_events(logic: Logic, spans: dict[str, Span], findings: Findings) -> bool:
    """Returns whether any world obeys the laws."""
    plain = [each for each in logic.variables.pieces if each.kind == "target"]
    plain = [each for each in plain if logic.spec.targets[each.name].kind == "probability"]
    names = [*(each.name for each in logic.defined), *(each.name for each in plain)]
    ways = [*(_both_ways(events_of(each)) for each in logic.defined), *(_both_ways([Atom(e, YES)]) for e in plain)]
    if (found := can_hold(logic.circuit([event for pair in ways for event in pair]))) is None:
        clash = _clashing(logic)
        findings.add(*clash_of_rules([(law.text, law.span) for law in clash], findings.source))
        return False
    for name, (can_be_true, can_be_false) in zip(names, found[0].reshape(-1, 2)):
        if not can_be_true and not can_be_false and name in spans:
            message = f"the condition of {shown(name)} is never true"
            findings.add(Code.IMPOSSIBLE_SUBGROUP, spans[name], message, "Change it, or the rules.")
        elif can_be_true != can_be_false and name in spans:
            message = f"the event of {shown(name)} is {'always' if can_be_true else 'never'} true"
            findings.add(Code.CONSTANT_EVENT, spans[name], message, "Look at its definition, and at the rules.")
    return True


def _both_ways(events: list[Event]) -> tuple[Event, Event]:
    """That a target's event holds, and that it does not, each together with its condition."""
    return events[0], all_of([negated(events[0]), *events[1:]])


def _clashing(logic: Logic) -> list[Law]:
    needed = list(logic.laws)
    for law in logic.laws:
        fewer = [other for other in needed if other is not law]
        if fewer and can_hold(Circuit(logic.spec, [], [each.event for each in fewer])) is None:
            needed = fewer
    return needed


def _empty_subgroups(logic: Logic) -> Iterator[Requirement]:
    """A law about splits binds the shares too, and so every target, whether or not the law names it."""
    spec, variables = logic.spec, Circuit(logic.spec, [], [law.event for law in logic.laws]).pieces
    splits = [each for each in spec.splits.values() if _variable_of(each) in variables]
    if math.prod(len(each.branches) + 1 for each in splits) > limits.LISTED_WORLDS * 16:
        raise LimitError(f"the rules about events tie {len(splits)} splits together, which is too many")
    options = [[(), *((Condition(each.name, branch.name),) for branch in each.branches)] for each in splits]
    subgroups = sorted(filter(None, (sum(each, ()) for each in itertools.product(*options))), key=len)
    if not subgroups:
        return
    events = [all_of(branch_atom(spec, condition) for condition in each) for each in subgroups]
    lawful, lawless = can_hold(logic.circuit(events)), can_hold(Circuit(spec, events, []))
    assert lawful
    assert lawless
    empty: list[tuple[Condition, ...]] = []
    for conditions in itertools.compress(subgroups, lawless[0] & ~lawful[0]):
        if not any(set(wider) <= set(conditions) for wider in empty):
            empty.append(conditions)
    for conditions in empty:
        text = f"share({' & '.join(f'{split}={branch}' for split, branch in conditions)}) = 0"
        yield Requirement(((Quantity("share", "", (), conditions), 1.0),), 0, True, text, logic.laws[-1].span)


def _variable_of(split: Split) -> Variable:
    return Variable("attribute", split.attribute) if split.attribute else Variable("split", split.name)
