"""Text to syntax tree."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, v_args
from lark.lark import PostLex
from lark.parsers.lalr_analysis import Shift

from ppa_lang.language import syntax
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.mistakes import report_misread_numbers, report_unexpected
from ppa_lang.language.names import unquote
from ppa_lang.language.tokens import STATEMENTS, by_their_place, is_name, is_word, span_of, statements, with_signs_apart
from ppa_lang.language.value_sets import HIGHEST, LOWEST


class _KeepStrays(PostLex):
    """No rule takes a stray character. It must still be a token, so that its statement alone is at fault."""

    always_accept = ("STRAY",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


def build_parser(strict: bool = False) -> Lark:
    """The parse table is kept beside the package's bytecode, which is trusted as much and written as freely."""
    folder = files("ppa_lang.grammars")
    table = os.path.join(str(folder), "__pycache__", f"ppa.{sys.implementation.cache_tag}.lalr")
    with suppress(OSError):
        os.makedirs(os.path.dirname(table), exist_ok=True)
    return Lark(
        (folder / "ppa.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        postlex=_KeepStrays(),
        transformer=_Builder(),
        strict=strict,
        cache=not strict and table,
    )


_parser = cache(build_parser)


def lex(text: str) -> Iterator[Token]:
    return _parser().lex(text)


def lex_comments(text: str) -> Iterator[Token]:
    return (token for token in _parser().lex(text, dont_ignore=True) if token.type == "COMMENT")


def keywords() -> list[str]:
    return sorted(each.pattern.value for each in _parser().terminals if each.pattern.value.isalpha())


def parse(findings: Findings) -> list[syntax.Statement]:
    """The statements of the source. Those that do not parse are reported, and stand in the list as `Broken`."""
    parsed = []
    for typed in statements(lex(findings.source.text)):
        tokens = by_their_place(with_signs_apart(typed))
        statement = None if report_misread_numbers(tokens, findings) else _parse_statement(tokens, findings)
        parsed.append(statement or _broken(tokens))
    return parsed


def _parse_statement(tokens: list[Token], findings: Findings) -> syntax.Statement | None:
    parser: Any = _parser().parse_interactive()
    statement: syntax.Statement | None = None
    for index, token in enumerate([*tokens, Token("$END", "$")]):
        if token.type not in parser.choices() and is_word(token) and token.type != "STRAY":
            token = token.update(type="WORD")
        if not _accepts(parser.parser_state, token.type):
            expected = {kind for kind in parser.choices() if _accepts(parser.parser_state, kind)}
            patterns = {terminal.name: terminal.pattern for terminal in _parser().terminals}
            literals = {patterns[kind].value for kind in expected & patterns.keys() if patterns[kind].type == "str"}
            report_unexpected(tokens, index, literals, expected, findings)
            return None
        statement = parser.feed_token(token)
    return statement


def _accepts(state: Any, kind: str) -> bool:
    """Whether the parser would take this kind of token next.

    An LALR state may reduce on a token that then proves wrong, so the reductions are played out on a copy of the
    stack. That keeps the state in which the mistake was made, which knows best what could have come instead.
    """
    table, stack = state.parse_conf.states, state.state_stack[:]
    while kind in table[stack[-1]]:
        action, rule = table[stack[-1]][kind]
        if action is Shift:
            return True
        del stack[len(stack) - len(rule.expansion) :]
        stack.append(table[stack[-1]][rule.origin.name][1])
        if kind == "$END" and stack[-1] == state.parse_conf.end_state:
            return True
    return False


def _broken(tokens: list[Token]) -> syntax.Broken:
    name = _name(tokens[1]).text if len(tokens) > 1 and is_name(tokens[1]) and tokens[1].type != "NUMBER" else ""
    return syntax.Broken(str(tokens[0]) if tokens[0] in STATEMENTS else "", name)


def _name(token: Token) -> syntax.Name:
    text = unquote(token) if token.type == "STRING" else str(token)
    return syntax.Name(text, span_of(token), Decimal(token) if token.type == "NUMBER" else None)


def _number(token: Token | None) -> syntax.Number | None:
    return None if token is None else syntax.Number(Decimal(token), span_of(token))


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def population(self, text: Token) -> syntax.Population:
        return syntax.Population(unquote(text), span_of(text))

    def tolerance(self, value: syntax.Number) -> syntax.Tolerance:
        return syntax.Tolerance(value, value.span)

    def runs(self, columns: tuple[syntax.Name, ...]) -> syntax.Runs:
        return syntax.Runs(columns, columns[0].span.through(columns[-1].span))

    def weight(self, column: syntax.Name) -> syntax.Weight:
        return syntax.Weight(column, column.span)

    def column(self, name: syntax.Name, meaning: Any, percent: Token | None) -> syntax.Column:
        meaning = meaning if isinstance(meaning, syntax.Call | syntax.Name) else list(meaning)
        return syntax.Column(name, meaning, span_of(percent) if percent else None)

    def everyone(self, words: tuple[syntax.Name, ...]) -> syntax.Everyone:
        return syntax.Everyone(words)

    def attribute(self, name: syntax.Name, domain: Any, or_missing: Any, column: Any, default: Any) -> syntax.Attribute:
        kind, values, names = domain
        return syntax.Attribute(name, kind, values, names, bool(or_missing), column, default)

    def number_domain(self, kind: Token, values: syntax.Values | None) -> Any:
        return str(kind), values, ()

    def listed_domain(self, *names: syntax.Name) -> Any:
        return "listed", None, names

    def or_missing(self) -> bool:
        return True

    def split(self, name: syntax.Name, attribute: Any, within: Any, entries: Any) -> syntax.Split:
        return syntax.Split(name, attribute, within or (), entries)

    def condition(self, split: syntax.Name, branch: syntax.Name) -> syntax.Condition:
        return syntax.Condition(split, branch)

    def entry(self, name: syntax.Name, values: Any, wording: str | None) -> syntax.Entry:
        return syntax.Entry(name, values, wording)

    def otherwise(self, word: Token) -> syntax.Else:
        return syntax.Else(span_of(word))

    def wording(self, text: Token) -> str:
        return unquote(text)

    def target(self, name: syntax.Name, kind: syntax.Kind, within: Any, wording: Any, tolerance: Any) -> syntax.Target:
        return syntax.Target(name, kind, within or (), wording, tolerance)

    def probability(self, event: syntax.Event | None, given: syntax.Event | None) -> syntax.Kind:
        return syntax.Kind("probability", event=event, given=given)

    def atom(self, name: syntax.Name, values: syntax.Values | None) -> syntax.Test:
        return syntax.Test(name, values, name.span.through((values or name).span))

    def compound(self, *parts: Any) -> syntax.Compound:
        word = "and" if parts[1] == "&" else str(parts[1])
        return syntax.Compound(word, parts[::2], parts[0].span.through(parts[-1].span))

    def denial(self, word: Token, event: syntax.Event) -> syntax.Compound:
        return syntax.Compound("not", (event,), span_of(word).through(event.span))

    def one_of(self, *parts: Any) -> syntax.Compound:
        *words, closing = (each for each in parts if isinstance(each, Token))
        return syntax.Compound(str(words[-1]), parts[len(words) : -1], span_of(words[0]).through(span_of(closing)))

    def law(self, event: syntax.Event) -> syntax.Law:
        return syntax.Law(event)

    def each(self, outcomes: Any) -> syntax.Kind:
        return syntax.Kind("probability", entries=outcomes)

    def distribution(self, word: Token, attribute: syntax.Name | None, outcomes: Any, excluded: Any) -> syntax.Kind:
        if isinstance(outcomes, syntax.Range):
            return syntax.Kind(str(word), attribute, range=outcomes, excluded=excluded)
        return syntax.Kind(str(word), attribute, entries=outcomes, excluded=excluded)

    def outcomes(self, name: syntax.Name, entries: tuple[syntax.Entry, ...]) -> syntax.Outcomes:
        return syntax.Outcomes(name, entries)

    def numeric(self, bounds: syntax.Range | None, attribute: syntax.Name | None, scale: Token | None) -> syntax.Kind:
        return syntax.Kind("numeric", attribute, range=bounds, scale=_number(scale))

    def tree(self, name: syntax.Name, *levels: Any) -> syntax.Structure:
        return syntax.Structure(name, "tree", levels[::2], None)

    def lattice(self, name: syntax.Name, splits: tuple[syntax.Name, ...], depth: Token | None) -> syntax.Structure:
        return syntax.Structure(name, "lattice", splits, _number(depth))

    def require(self, *parts: Any) -> syntax.Require:
        return syntax.Require(parts[::2], tuple(map(str, parts[1::2])), parts[0].span.through(parts[-1].span))

    def operation(self, left: Any, sign: Token, right: Any) -> syntax.Operation:
        return syntax.Operation(left, str(sign), right, left.span.through(right.span))

    def negation(self, sign: Token, operand: Any) -> syntax.Operation:
        return self.operation(syntax.Number(Decimal(0), span_of(sign)), sign, operand)

    def brackets(self, opening: Token, inner: Any, closing: Token) -> Any:
        return inner._replace(span=span_of(opening).through(span_of(closing)))

    def call(self, function: Token, _: Token, event: Any, given: Any, closing: Token) -> syntax.Call:
        return syntax.Call(_name(function), event, given, span_of(function).through(span_of(closing)))

    def values(self, *items: syntax.Name | syntax.Range | syntax.Missing) -> syntax.Values:
        return syntax.Values(items, items[0].span.through(items[-1].span))

    def missing(self, word: Token) -> syntax.Missing:
        return syntax.Missing(span_of(word))

    def dotted(self, low: Token, dots: Token, high: Token | None) -> syntax.Range:
        upper = HIGHEST if high is None else (Decimal(high), 1)
        return syntax.Range((Decimal(low), 0), upper, span_of(low).through(span_of(high or dots)))

    def up_to(self, dots: Token, high: Token) -> syntax.Range:
        return syntax.Range(LOWEST, (Decimal(high), 1), span_of(dots).through(span_of(high)))

    def bracketed(self, opening: Token, low: Token, high: Token, closing: Token) -> syntax.Range:
        span = span_of(opening).through(span_of(closing))
        return syntax.Range((Decimal(low), int(opening == "(")), (Decimal(high), int(closing == "]")), span)

    def comparison(self, sign: Token, number: Token) -> syntax.Range:
        cut, span = (Decimal(number), int(sign in ("<=", ">"))), span_of(sign).through(span_of(number))
        return syntax.Range(LOWEST, cut, span) if sign[0] == "<" else syntax.Range(cut, HIGHEST, span)

    def fraction(self, number: Token, percent: Token | None) -> syntax.Number:
        span = span_of(number).through(span_of(percent or number))
        return syntax.Number(Decimal(number) / (100 if percent else 1), span)

    def name(self, token: Token) -> syntax.Name:
        return _name(token)

    def names(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    within = entries = names
