"""Turns `require` statements into linear constraints."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Span
from ppa_lang.language.events import Atom, Event, positions
from ppa_lang.language.logic import IN_A_FIGURE, Invalid, LogicResolver, typed_condition
from ppa_lang.language.names import suggestion
from ppa_lang.language.spec import Condition, Quantity, Requirement, Target
from ppa_lang.text import shown

_FUNCTIONS = ("P", "mean", "share")
_LONGEST = 2_000
_DEEPEST = 200
_LARGEST = 10**100
"""A number that is further than this factor from 1 would overflow or vanish in the solvers' floats."""


class _Sum(NamedTuple):
    """Σ coefficient × quantity + constant, in exact arithmetic. No coefficient is 0."""

    terms: dict[Quantity, Fraction]
    constant: Fraction

    def times(self, factor: Fraction) -> _Sum:
        terms = {quantity: coefficient * factor for quantity, coefficient in self.terms.items() if factor}
        return _Sum(terms, self.constant * factor)

    def plus(self, other: _Sum) -> _Sum:
        sums = {each: self.terms.get(each, 0) + other.terms.get(each, Fraction(0)) for each in self.terms | other.terms}
        return _Sum({quantity: total for quantity, total in sums.items() if total}, self.constant + other.constant)

    def minus(self, other: _Sum) -> _Sum:
        return self.plus(other.times(Fraction(-1)))


class RequirementResolver:
    def __init__(self, logic: LogicResolver, targets: Mapping[str, Target]) -> None:
        self.logic, self.splits, self.targets, self._fault = logic, logic.splits, targets, logic.fault
        self.unasked: dict[str, Target] = {}
        self._place: dict[Quantity, int] = {}
        """Terms stand in the order in which the spec first names their quantities."""

    def resolve(self, typed: syntax.Require) -> Iterator[Requirement]:
        try:
            if typed.span.end - typed.span.start > _LONGEST:
                raise self._fault(
                    Code.TOO_LARGE, typed.span, f"a rule may have at most {_LONGEST:,} characters", "Shorten it."
                )
            sides = [self._expression(side, 0) for side in typed.sides]
            yield from [self._linear(*pair, sign, typed.span) for pair, sign in zip(pairwise(sides), typed.signs)]
        except Invalid:
            return

    def _linear(self, left: _Sum, right: _Sum, sign: str, span: Span) -> Requirement:
        excess = right.minus(left) if sign[0] == "<" else left.minus(right)
        quantities = sorted(excess.terms, key=self._place.__getitem__)
        if not quantities:
            advice = "Compare a P(...), mean(...) or share(...)."
            raise self._fault(Code.NOT_LINEAR, span, "this rule says nothing about any figure", advice)
        only_shares = all(each.target == "share" for each in quantities)
        if only_shares and len({frozenset(each.given) for each in quantities}) > 1:
            message = "shares of different subgroups are ratios with different divisors, so this rule is not linear"
            raise self._fault(Code.NOT_LINEAR, span, message, "Compare shares of one subgroup, or of everyone.")
        numbers = [abs(each) for each in (*excess.terms.values(), excess.constant) if each]
        if max(numbers) > _LARGEST or min(numbers) * _LARGEST < 1:
            message = "multiplied out, this rule has a number above 1e100 or below 1e-100"
            raise self._fault(
                Code.BAD_NUMBER, span, message, "Scale both sides, so that their numbers are nearer to 1."
            )
        terms = tuple((each, float(excess.terms[each])) for each in quantities)
        return Requirement(terms, float(excess.constant), sign == "=", self.logic.text(span), span)

    def _expression(self, typed: syntax.Expression, depth: int) -> _Sum:
        if isinstance(typed, syntax.Number):
            return _Sum({}, Fraction(typed.value))
        if isinstance(typed, syntax.Call):
            quantity = self.quantity(typed)
            self._place.setdefault(quantity, len(self._place))
            return _Sum({quantity: Fraction(1)}, Fraction(0))
        if depth > _DEEPEST:
            raise self._fault(Code.TOO_LARGE, typed.span, "this rule is nested too deeply", "Multiply it out.")
        left, right = self._expression(typed.left, depth + 1), self._expression(typed.right, depth + 1)
        if typed.sign == "+":
            return left.plus(right)
        if typed.sign == "-":
            return left.minus(right)
        return self._product(left, right, typed.span) if typed.sign == "*" else self._quotient(left, right, typed.span)

    def _product(self, left: _Sum, right: _Sum, span: Span) -> _Sum:
        if left.terms and right.terms:
            raise self._fault(Code.NOT_LINEAR, span, "this rule is not linear", "Multiply a figure only by a number.")
        return left.times(right.constant) if left.terms else right.times(left.constant)

    def _quotient(self, left: _Sum, right: _Sum, span: Span) -> _Sum:
        if right.terms:
            raise self._fault(Code.NOT_LINEAR, span, "this rule is not linear", "Multiply both sides by the divisor.")
        if not right.constant:
            raise self._fault(Code.BAD_NUMBER, span, "this divides by 0", "Change the divisor.")
        return left.times(1 / right.constant)

    def quantity(self, call: syntax.Call) -> Quantity:
        if (function := call.function.text) not in _FUNCTIONS:
            message = f"there is no function {shown(function)}"
            raise self._fault(Code.UNKNOWN_NAME, call.function.span, message, suggestion(function, _FUNCTIONS))
        conditions, condition = self.logic.given(call.given)
        if function == "share":
            return self._share(call, conditions, condition)
        if (target := self.named_target(call)) and not (condition and function == "P"):
            return self.of_target(call, target, "", conditions, condition)
        event = self.logic.event(call.event, IN_A_FIGURE)
        if function == "P" and condition is None and (named := self._single_outcome(event)):
            return self.of_target(call, *named, conditions, None)
        if function != "P":
            raise self._fault(Code.WRONG_KIND, call.span, "only a numeric target has a mean", "Write `P(...)`.")
        return self.of_target(call, self._target_for(call, event, condition), "", conditions, None)

    def _share(self, call: syntax.Call, given: list[syntax.Condition], condition: Event | None) -> Quantity:
        conditions, rest = self.logic.given(call.event)
        if rest or condition:
            advice = "Write `share(split=branch)`, or for any other event, `P(...)`."
            raise self._fault(Code.WRONG_KIND, call.span, "a share is of a subgroup", advice)
        return Quantity("share", "", self._subgroup(given), self._subgroup([*given, *conditions]))

    def named_target(self, call: syntax.Call) -> Target | None:
        """If the brackets hold just its name."""
        if isinstance(call.event, syntax.Test) and call.event.values is None:
            return self.targets.get(call.event.name.text)
        return None

    def _single_outcome(self, event: Event) -> tuple[Target, str] | None:
        if not isinstance(event, Atom) or event.variable.kind != "target" or len(positions(event.values)) > 1:
            return None
        target = self.targets[event.variable.name]
        if target.kind == "probability":
            return target, event.variable.option
        return target, target.entries[positions(event.values)[0]]

    def _target_for(self, call: syntax.Call, event: Event, condition: Event | None) -> Target:
        """The one that is defined as this probability, else a new one that nobody is asked about."""
        for target in (*self.targets.values(), *self.unasked.values()):
            if (target.definition, target.condition, target.within) == (event, condition, ()):
                return target
        name = self.logic.text(call.span)
        while name in self.targets:
            name += " "
        return self.unasked.setdefault(name, Target(name, "probability", definition=event, condition=condition))

    def of_target(
        self, call: syntax.Call, target: Target, outcome: str, given: list[syntax.Condition], condition: Event | None
    ) -> Quantity:
        wanted = "mean" if target.kind == "numeric" else "P"
        if condition or call.function.text != wanted or bool(outcome) != bool(target.outcomes):
            form = f"{wanted}({target.name}{'=OUTCOME' if target.outcomes else ''} | split=branch)"
            message = f"this is not a figure of {shown(target.name)}"
            raise self._fault(Code.WRONG_KIND, call.span, message, f"Write {shown(form)}.")
        subgroup = self._subgroup([*(typed_condition(each, call.span) for each in target.within), *given])
        return Quantity(target.name, "mean" if target.kind == "numeric" else outcome, subgroup, subgroup)

    def _subgroup(self, conditions: list[syntax.Condition]) -> tuple[Condition, ...]:
        if (subgroup := self.splits.within(conditions)) is None:
            raise Invalid
        return subgroup
