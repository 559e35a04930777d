"""Turns `require` statements into linear constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings, Span
from ppa_lang.language.names import suggestion
from ppa_lang.language.scope import Scope
from ppa_lang.language.spec import Quantity, Requirement, Target
from ppa_lang.language.splits import SplitResolver
from ppa_lang.text import shown

_FUNCTIONS = ("P", "mean", "share")
_LONGEST = 2_000


class _Invalid(Exception):
    """The rule has a fault, which has been reported."""


class RequirementResolver:
    def __init__(
        self, targets: Mapping[str, Target], scope: Scope[syntax.Target], splits: SplitResolver, findings: Findings
    ) -> None:
        self.targets, self.scope, self.splits, self.findings = targets, scope, splits, findings
        self._symbols: dict[Quantity, Any] = {}

    def resolve(self, typed: syntax.Require) -> Iterator[Requirement]:
        try:
            if typed.span.end - typed.span.start > _LONGEST:
                raise self._fault(
                    Code.TOO_LARGE, typed.span, f"a rule may have at most {_LONGEST:,} characters", "Shorten it."
                )
            sides = [self._expression(side, 0) for side in typed.sides]
            yield from [self._linear(*pair, sign, typed.span) for pair, sign in zip(pairwise(sides), typed.signs)]
        except _Invalid:
            return

    def _linear(self, left: Any, right: Any, sign: str, span: Span) -> Requirement:
        parts = (right - left if sign[0] == "<" else left - right).expand().as_coefficients_dict()
        terms = tuple(
            (quantity, float(parts[symbol])) for quantity, symbol in self._symbols.items() if parts.get(symbol)
        )
        if not terms:
            raise self._fault(
                Code.NOT_LINEAR,
                span,
                "this rule says nothing about any figure",
                "Compare a P(...), mean(...) or share(...).",
            )
        if (
            all(quantity.target == "share" for quantity, _ in terms)
            and len({frozenset(quantity.given) for quantity, _ in terms}) > 1
        ):
            message = "shares of different subgroups are ratios with different divisors, so this rule is not linear"
            raise self._fault(Code.NOT_LINEAR, span, message, "Compare shares of one subgroup, or of everyone.")
        text = " ".join(self.findings.source.text[span.start : span.end].split())
        return Requirement(terms, float(parts.get(1, 0)), sign == "=", text, span)

    def _expression(self, typed: syntax.Expression, depth: int) -> Any:
        import sympy

        if isinstance(typed, syntax.Number):
            return sympy.Rational(Fraction(typed.value))
        if isinstance(typed, syntax.Call):
            quantity = self._quantity(typed)
            return self._symbols.setdefault(quantity, sympy.Symbol(f"q{len(self._symbols)}"))
        if depth > 200:
            raise self._fault(Code.TOO_LARGE, typed.span, "this rule is nested too deeply", "Multiply it out.")
        left, right = self._expression(typed.left, depth + 1), self._expression(typed.right, depth + 1)
        if right.free_symbols and (typed.sign == "/" or (typed.sign == "*" and left.free_symbols)):
            advice = (
                "Multiply both sides by the divisor." if typed.sign == "/" else "Multiply a figure only by a number."
            )
            raise self._fault(Code.NOT_LINEAR, typed.span, "this rule is not linear", advice)
        if typed.sign == "/" and right == 0:
            raise self._fault(Code.BAD_NUMBER, typed.span, "this divides by 0", "Change the divisor.")
        return (
            left + right
            if typed.sign == "+"
            else left - right
            if typed.sign == "-"
            else left * right
            if typed.sign == "*"
            else left / right
        )

    def _quantity(self, call: syntax.Call) -> Quantity:
        function, (name, value), *more = call.function.text, *call.arguments
        if function not in _FUNCTIONS:
            raise self._fault(
                Code.UNKNOWN_NAME,
                call.function.span,
                f"there is no function {shown(function)}",
                suggestion(function, _FUNCTIONS),
            )
        if function == "share":
            if any(branch is None for _, branch in call.arguments):
                raise self._fault(
                    Code.WRONG_KIND, call.span, "a share is of a subgroup", "Write `share(split=branch)`."
                )
            conditions = [syntax.Condition(split, branch) for split, branch in call.arguments if branch]
            given, part = self.splits.within(call.given), self.splits.within([*call.given, *conditions])
            if given is None or part is None:
                raise _Invalid
            return Quantity("share", "", given, part)
        target = self.targets.get(name.text) if self.scope.find(name) else None
        if target is None:
            raise _Invalid
        outcome = value.text if value else ""
        wanted = "mean" if target.kind == "numeric" else "P"
        if more or function != wanted or bool(outcome) != bool(target.outcomes):
            form = f"{wanted}({name.text}{'=OUTCOME' * bool(target.outcomes)} | split=branch)"
            raise self._fault(
                Code.WRONG_KIND, call.span, f"this is not a figure of {shown(name.text)}", f"Write {shown(form)}."
            )
        if value and outcome not in target.entries:
            message = f"{shown(outcome)} is not an outcome of {shown(name.text)}"
            raise self._fault(Code.UNKNOWN_NAME, value.span, message, suggestion(outcome, target.entries))
        implied = [
            syntax.Condition(*(syntax.Name(text, call.span) for text in condition)) for condition in target.within
        ]
        given = self.splits.within([*implied, *call.given])
        if given is None:
            raise _Invalid
        return Quantity(target.name, "mean" if target.kind == "numeric" else outcome, given, given)

    def _fault(self, code: Code, span: Span, message: str, advice: str) -> _Invalid:
        self.findings.add(code, span, message, advice)
        return _Invalid()
