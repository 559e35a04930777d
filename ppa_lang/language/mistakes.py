"""Turns a syntax error into a message that says what to type instead."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings, Span
from ppa_lang.language.names import nearest, quote
from ppa_lang.language.tokens import STATEMENTS, is_name, is_word, span_of, touch
from ppa_lang.text import listed, shown

FORMS = {
    "population": 'population "adults in Canada"',
    "tolerance": "tolerance 0.02",
    "runs": "runs model, country",
    "weight": "weight from COLUMN",
    "attribute": "attribute age: integer 0..99 or missing from COLUMN default 0",
    "split": "split age_group on age { young: 0..30, old: else }",
    "target": 'target wins: probability within split=branch as "text" with tolerance 0.05',
    "outcomes": "outcomes agreement { disagree, neutral, agree }",
    "require": "require P(target | split=branch) >= 2 * P(target)",
    "tree": "tree main: a > b > c",
    "lattice": "lattice all: a, b, c depth 2",
    "column": 'column "A header": P(target | split=branch) percent',
    "everyone": 'everyone "Both sexes", "All ages"',
}
_KINDS = {
    "probability": "probability prob bool boolean binary percent percentage proportion",
    "ordinal": "ordered likert",
    "nominal": "categorical category distribution enum",
    "numeric": "number mean average real integer float continuous",
    "integer": "int whole number",
    "real": "float double decimal numeric continuous",
}
_LONGEST_NUMBER = 24


class _Advice(NamedTuple):
    code: Code
    span: Span
    message: str
    help: str


@dataclass(frozen=True)
class _Stuck:
    """Where the parser stopped: at `tokens[index]`, or at the statement's end."""

    tokens: Sequence[Token]
    index: int
    literals: set[str]
    kinds: set[str]
    text: str

    @property
    def token(self) -> Token:
        return self.tokens[min(self.index, len(self.tokens) - 1)]

    @property
    def before(self) -> Token:
        return self.tokens[max(self.index - 1, 0)]

    @property
    def at_end(self) -> bool:
        return self.index == len(self.tokens)

    @property
    def in_braces(self) -> bool:
        passed = list(map(str, self.tokens[: self.index]))
        return passed.count("{") > passed.count("}")

    def phrase(self, stops: set[str]) -> tuple[Span, str]:
        """The run of tokens on this line around the unexpected one, up to any of `stops`."""
        first = last = self.index
        while first > 1 and self.tokens[first - 1] not in stops and self.tokens[first - 1].line == self.token.line:
            first -= 1
        while last + 1 < len(self.tokens) and self.tokens[last + 1] not in stops | {"as"}:
            last += 1
        span = span_of(self.tokens[first]).through(span_of(self.tokens[last]))
        return span, self.text[span.start : span.end]

    def replace(self, wanted: str, message: str = "") -> _Advice:
        message = message or f"expected `{wanted}`, not {shown(self.token)}"
        return _Advice(Code.SYNTAX, span_of(self.token), message, f"Write `{wanted}` in place of {shown(self.token)}.")


def report_unexpected(
    tokens: Sequence[Token], index: int, literals: set[str], kinds: set[str], findings: Findings
) -> None:
    stuck = _Stuck(tokens, index, literals, kinds, findings.source.text)
    guesses = _AT_END if stuck.at_end else _AT_TOKEN
    findings.add(*next(filter(None, (guess(stuck) for guess in guesses)), None) or _expected(stuck))


def report_misread_numbers(tokens: Sequence[Token], findings: Findings) -> bool:
    """Numbers that might parse, but not as their author meant. True if there is one."""
    errors = findings.errors
    spaced = any(token == "," and not touch(token, after) for token, after in pairwise(tokens))
    for index, token in enumerate(tokens):
        if token.type != "NUMBER":
            continue
        if len(token) > _LONGEST_NUMBER or re.search(r"[eE][+-]?\d{3}", token):
            findings.add(Code.BAD_NUMBER, span_of(token), "this number is too long", "Round it, or change its unit.")
        elif token[0] == "." and tokens[index - 1] == ".." and touch(tokens[index - 1], token):
            advice = f"Write `..{token[1:]}`, or for the fraction, `..0{token}`."
            findings.add(
                Code.SYNTAX, span_of(tokens[index - 1]).through(span_of(token)), "a range has two dots", advice
            )
        elif findings.errors == errors and (span := _thousands(tokens, index, spaced)):
            typed = findings.source.text[span.start : span.end]
            message = f"the comma in {shown(typed)} would separate two entries"
            advice = f"Write `{typed.replace(',', '_')}` for one number, or put a space after the comma for two."
            findings.add(Code.THOUSANDS_COMMA, span, message, advice)
    return findings.errors > errors


def _thousands(tokens: Sequence[Token], index: int, spaced: bool) -> Span | None:
    """The span of a number like 25,000 that starts here."""
    last = index
    while last + 2 < len(tokens) and tokens[last + 1] == "," and re.fullmatch(r"\d{3}(\.\d+)?", tokens[last + 2]):
        if not (touch(tokens[last], tokens[last + 1]) and touch(tokens[last + 1], tokens[last + 2])):
            break
        last += 2
    if last == index or index == 0 or not re.fullmatch(r"[+-]?[1-9]\d{0,2}", tokens[index]):
        return None
    before, after = str(tokens[index - 1]), str(tokens[last + 1]) if last + 1 < len(tokens) else ""
    if before == "," and touch(tokens[index - 1], tokens[index]) and tokens[index - 2].type == "NUMBER":
        return None
    if not any(group.startswith("0") for group in tokens[index + 2 : last + 1 : 2]):
        interval = before in ("[", "(") and after in ("]", ")") and last == index + 2
        tight_list = not spaced and (before in ("{", ",", "\n") or after == ":")
        if interval or tight_list:
            return None
    return span_of(tokens[index]).through(span_of(tokens[last]))


def _unclosed_brace(stuck: _Stuck) -> _Advice | None:
    if not stuck.in_braces:
        return None
    brace = next(token for token in reversed(stuck.tokens) if token == "{")
    return _Advice(Code.UNCLOSED, span_of(brace), "this `{` is never closed", "Put `}` after the last entry.")


def _quotes(stuck: _Stuck) -> _Advice | None:
    if stuck.token == '"':
        message = "this text has no closing quote"
        return _Advice(Code.UNCLOSED, span_of(stuck.token), message, 'End it with `"` on the same line.')
    if stuck.token in ("“", "”", "„", "«", "»"):
        return stuck.replace('"', "text needs straight quotes, and this one is curly")
    if stuck.token in ("'", "‘", "’", "`") and not (is_word(stuck.before) and touch(stuck.before, stuck.token)):
        return stuck.replace('"', "text needs double quotes")
    return None


def _statement(stuck: _Stuck) -> _Advice | None:
    if stuck.index:
        return None
    if stuck.token in ("/", ";", "%", "-"):
        return _Advice(Code.SYNTAX, span_of(stuck.token), "this is not a statement", "Start a comment with `#`.")
    close = nearest(stuck.token, STATEMENTS)
    starts = f"A statement starts with {listed([f'`{word}`' for word in STATEMENTS], 'or', 20)}."
    advice = f"Did you mean `{close}`?" if close else starts
    return _Advice(Code.SYNTAX, span_of(stuck.token), f"{shown(stuck.token)} does not start a statement", advice)


def _dashed_range(stuck: _Stuck) -> _Advice | None:
    if stuck.before.type != "NUMBER" or ".." not in stuck.literals:
        return None
    start = span_of(stuck.before).start
    match = re.compile(r"([\d._]+) *(?:(?:-|–|to) *([\d._]+)|\+)").match(stuck.text, start)
    if not match:
        return None
    advice = f"Write `{match[1]}..{match[2] or ''}`."
    return _Advice(Code.SYNTAX, Span(*match.span()), f"{shown(match[0])} is not a range", advice)


_SWAPS = {
    "=": (":",),
    ":": ("=",),
    "and": ("&", ","),
    "or": ("|",),
    ",": (">", "&"),
    ">": (",",),
    ";": (",",),
    "(": ("{",),
    "[": ("{",),
    ")": ("}",),
    "]": ("}",),
    "≤": ("<=",),
    "≥": (">=",),
    "*": (",",),
    "where": ("within",),
    "given": ("within", "|"),
    "if": ("within",),
    "by": ("on",),
    "of": ("on",),
    "on": ("of",),
}


_IN_EVENTS = (
    (r"xor\b", "Write `exactly one of { A, B }`."),
    (r"iff\b|<-+>|<=>", "Write `(A implies B) and (B implies A)`."),
    (r"-+>|=>|→", "Write `implies`."),
    (r"&&|∧", "Write `and`."),
    (r"\|\||∨", "Write `or`."),
    (r"[!~¬](?!=)", "Write `not`."),
    (r"if\b", "Write `given` for a conditional probability, or `implies` for a rule."),
)
_ALONE_IN_EVENTS = (
    (r"\|", "Write `given` for a conditional probability, or `or` for either event."),
    (r",", "Write `and` for both events."),
)


def _other_logic(stuck: _Stuck) -> _Advice | None:
    """How other notations write events. The parser may have taken the first of two signs."""
    is_doubled = stuck.before in ("&", "|", "=", "<", "<=") and touch(stuck.before, stuck.token)
    if not stuck.literals & {"implies", "exactly"} and not (is_doubled and stuck.tokens[0] in ("target", "require")):
        return None
    start = span_of(stuck.before if is_doubled else stuck.token).start
    for pattern, advice in _IN_EVENTS if is_doubled else (*_IN_EVENTS, *_ALONE_IN_EVENTS):
        if (match := re.compile(pattern).match(stuck.text, start)) and not stuck.in_braces:
            return _Advice(Code.SYNTAX, Span(*match.span()), f"{shown(match[0])} has no meaning in an event", advice)
    return None


def _swapped(stuck: _Stuck) -> _Advice | None:
    if stuck.token == "=" and stuck.before == "=":
        return _Advice(Code.SYNTAX, span_of(stuck.token), "expected one `=`", "Write `=` in place of `==`.")
    wanted = [word for word in _SWAPS.get(stuck.token, ()) if word in stuck.literals]
    in_a_name = stuck.in_braces and ":" in stuck.literals and stuck.token in ("and", "(", ">", "*")
    return stuck.replace(wanted[0]) if wanted and not in_a_name else None


def _habit(stuck: _Stuck) -> _Advice | None:
    """What other notations lead people to type."""
    token, rest = stuck.token, stuck.text[span_of(stuck.token).start :][:40]
    passed = list(map(str, stuck.tokens[: stuck.index]))
    in_values = (
        stuck.in_braces and next((each for each in reversed(passed) if each in (":", "{", "\n", ",")), "") == ":"
    )
    if rest.startswith("->") and ">" in stuck.literals:
        advice = "Write `>` in place of `->`."
    elif rest.startswith("!="):
        advice = "There is no `!=`. Name the branch or the values that you mean."
    elif stuck.before.type == "NUMBER" and "%" in stuck.literals and (decimals := re.match(r",(\d+)", rest)):
        advice = f"Write a decimal point: `{stuck.before}.{decimals[1]}`."
    elif passed[0] == "target" and token in ("within", "as") and "$END" in stuck.kinds:
        advice = "Put the clauses in this order: `within`, `as`, `with tolerance`."
    elif passed[0] == "split" and token == ":" and "{" in stuck.literals:
        advice = "List the branches in braces, with no colon before them: `{ yes, no }`."
    elif in_values and token in ("<", "<=", ">", ">=") and is_word(stuck.before):
        advice = f"Leave out {shown(stuck.before)}: the values are always the attribute's."
    elif in_values and token in ("&", "and") and stuck.before.type == "NUMBER":
        advice = "Write both ends as one range: `18..29`, or `[18, 30)`."
    elif in_values and token in ("k", "K") and stuck.before.isdecimal():
        advice = f"Write `{stuck.before}_000`."
    else:
        return None
    return _Advice(Code.SYNTAX, span_of(token), f"{shown(token)} cannot stand here", advice)


def _bare_text(stuck: _Stuck) -> _Advice | None:
    if "STRING" not in stuck.kinds or "WORD" in stuck.kinds or not is_name(stuck.token):
        return None
    span, words = stuck.phrase({"as", "population", "\n", ",", "}", "with"})
    return _Advice(Code.UNQUOTED_NAME, span, "this text needs quotes", f"Write {shown(quote(words))}.")


def _unquoted_name(stuck: _Stuck) -> _Advice | None:
    in_a_name = ":" in stuck.literals or "\n" in stuck.literals or "WORD" in stuck.kinds
    if stuck.in_braces and in_a_name and stuck.token not in (",", "}", "{", ":", "|", "\n"):
        span, words = stuck.phrase({"{", "}", ",", ":", "|", "\n"})
        if stuck.token.type == "STRING":
            message = "expected `as` or a comma before this text"
            return _Advice(
                Code.SYNTAX, span_of(stuck.token), message, "Put `as` before a wording, a comma before a name."
            )
        if "\n" in stuck.literals and stuck.tokens[stuck.index + 1 : stuck.index + 2] == [":"] and is_name(stuck.token):
            advice = (
                f"Put a comma before {shown(stuck.token)}, or quote a name of several words: {shown(quote(words))}."
            )
        else:
            advice = f"Quote it if it is one name, {shown(quote(words))}; put a comma between two."
        return _Advice(Code.UNQUOTED_NAME, span, f"{shown(words)} is not one word", advice)
    if stuck.index == 2 and (touch(stuck.before, stuck.token) or is_word(stuck.token)):
        if stuck.token in _KINDS or stuck.tokens[0] in ("tolerance", "runs", "weight", "population"):
            return None
        span, words = stuck.phrase({":", "{", "on", "within"})
        if stuck.tokens[0] == "split" or ":" in stuck.tokens:
            advice = f"Quote it, {shown(quote(words))}, or join the words with `_`."
            return _Advice(Code.UNQUOTED_NAME, span, f"{shown(words)} is not one word", advice)
    return None


def _misspelt_keyword(stuck: _Stuck) -> _Advice | None:
    keywords = sorted(word for word in stuck.literals if word.isalpha())
    meant = [word for word in keywords if stuck.token.lower() in _KINDS.get(word, "").split()]
    close = meant[0] if meant else nearest(stuck.token, keywords, 0.7) if is_word(stuck.token) else None
    return stuck.replace(close) if close else None


def _expected(stuck: _Stuck) -> _Advice:
    wanted = [f"`{word}`" for word in sorted(stuck.literals - {"\n"})]
    if "WORD" in stuck.kinds:
        wanted.insert(0, "a value" if ".." in stuck.literals else "a name")
    elif "NUMBER" in stuck.kinds:
        wanted.insert(0, "a number")
    elif "STRING" in stuck.kinds:
        wanted.insert(0, "text in quotes")
    if "$END" in stuck.kinds:
        wanted.append("the end of the line")
    found = (
        f"after {shown(stuck.before)}" if stuck.at_end or stuck.token == "\n" else f"in place of {shown(stuck.token)}"
    )
    end = span_of(stuck.before).end
    span = Span(end, end) if stuck.at_end or stuck.token == "\n" else span_of(stuck.token)
    advice = f"The statement has this form: `{FORMS[stuck.tokens[0]]}`."
    return _Advice(Code.SYNTAX, span, f"expected {listed(wanted, 'or', 12)} {found}", advice)


_AT_END: list[Callable[[_Stuck], _Advice | None]] = [_unclosed_brace]
_AT_TOKEN = [
    _statement,
    _quotes,
    _dashed_range,
    _other_logic,
    _habit,
    _swapped,
    _bare_text,
    _misspelt_keyword,
    _unquoted_name,
]
