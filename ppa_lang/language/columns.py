"""Resolves the statements that say what a file's columns hold."""

from collections.abc import Sequence
from dataclasses import replace

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.domains import check_names
from ppa_lang.language.linear_rules import RequirementResolver
from ppa_lang.language.logic import Invalid
from ppa_lang.language.names import fold, suggestion
from ppa_lang.language.spec import MOMENTS, SIZES, Column, Quantity
from ppa_lang.text import shown

_ROLES = ("value", "target", "given", "outcome", "sample", "weight", "moe", "se", "ignore")
_FUNCTIONS = ("P", *MOMENTS, *SIZES)


def resolve_columns(statements: Sequence[syntax.Statement], figures: RequirementResolver) -> tuple[Column, ...]:
    typed = [each for each in statements if isinstance(each, syntax.Column)]
    has_outcomes = any(isinstance(each.meaning, syntax.Name) and each.meaning.text == "outcome" for each in typed)
    resolver, columns = _ColumnResolver(figures, has_outcomes), []
    for each in typed:
        try:
            columns.append(resolver.resolve(each))
        except Invalid:
            continue
    return tuple(columns)


class _ColumnResolver:
    def __init__(self, figures: RequirementResolver, has_outcomes: bool) -> None:
        """`has_outcomes` says that a column names each row's outcome."""
        self._figures, self._logic, self._has_outcomes = figures, figures.logic, has_outcomes
        self._names: set[str] = set()
        self._holders: dict[Quantity | str, str] = {}

    def resolve(self, typed: syntax.Column) -> Column:
        name, column = typed.name, self._meaning(typed)
        if fold(name.text) in self._names:
            message = f"the column {shown(name.text)} is already described"
            raise self._logic.fault(Code.DUPLICATE, name.span, message, "Keep one.")
        self._names.add(fold(name.text))
        holder = self._holders.setdefault(column.figure or column.role, name.text)
        if holder != name.text and column.role not in ("split", "ignore"):
            message = f"the column {shown(holder)} already holds this"
            raise self._logic.fault(Code.DUPLICATE, name.span, message, "Say how the two differ, or remove one.")
        if typed.percent and not self._holds_fractions(column):
            message = "only probabilities and shares can be in percent"
            raise self._logic.fault(Code.WRONG_KIND, typed.percent, message, "Remove `percent`.")
        return replace(column, percent=bool(typed.percent))

    def _holds_fractions(self, column: Column) -> bool:
        if column.figure is None:
            return column.role == "value"
        target = self._figures.targets.get(column.figure.target)
        return target.kind != "numeric" if target else column.figure.target != "count"

    def _meaning(self, typed: syntax.Column) -> Column:
        name, meaning = typed.name.text, typed.meaning
        if isinstance(meaning, list):
            check_names(meaning, "split", self._logic.findings)
            if None in [self._logic.splits.find(each) for each in meaning]:
                raise Invalid
            return Column(name, "split", splits=tuple(each.text for each in meaning))
        if isinstance(meaning, syntax.Call):
            return Column(name, "figure", self._figure(meaning))
        if meaning.text in SIZES:
            return Column(name, "figure", Quantity(meaning.text, "", (), ()))
        if meaning.text not in _ROLES:
            words = ", ".join(map(shown, (*SIZES, *_ROLES)))
            advice = f"Write a figure such as `P(target)`, or `split NAME`, or one of {words}."
            message = f"{shown(meaning.text)} does not say what a column holds"
            raise self._logic.fault(Code.UNKNOWN_NAME, meaning.span, message, advice)
        return Column(name, meaning.text)

    def _figure(self, call: syntax.Call) -> Quantity:
        def as_function(name: str) -> Quantity:
            return self._figures.quantity(call._replace(function=call.function._replace(text=name)))

        if (function := call.function.text) not in _FUNCTIONS:
            message = f"there is no function {shown(function)}"
            raise self._logic.fault(Code.UNKNOWN_NAME, call.function.span, message, suggestion(function, _FUNCTIONS))
        if function in MOMENTS:
            return as_function("mean")._replace(outcome=function)
        if function == "count":
            part = as_function("share").part
            return Quantity("count", "", part, part)
        target = self._figures.named_target(call)
        if function == "P" and target and target.outcomes and self._has_outcomes:
            of_first = self._figures.of_target(call, target, target.entries[0], *self._logic.given(call.given))
            return of_first._replace(outcome="")
        return as_function("share" if self._is_of_a_subgroup(call) else function)

    def _is_of_a_subgroup(self, call: syntax.Call) -> bool:
        """The probability of a branch is its share."""
        if call.function.text != "P" or self._figures.named_target(call):
            return False
        if isinstance(call.event, syntax.Test) and call.event.name.text in self._figures.targets:
            return False
        return all(self._logic.given(each)[1] is None for each in (call.event, call.given))
