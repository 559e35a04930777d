"""One layout for a spec. Only spaces, line ends and the separators of entries change."""

import bisect
from dataclasses import dataclass, field
from itertools import pairwise

from lark import Token

from ppa_lang.language.diagnostics import Findings, SpecError
from ppa_lang.language.parser import lex, lex_comments, parse
from ppa_lang.language.tokens import HAVE_FIGURES, is_function, span_of, speaks_of_figures, statements, with_signs_apart

WIDTH = 100
_NO_SPACE_BEFORE = {",", ":", ")", "]", "%"}
_SIGNS = {"(", "+", "-", "*", "/", "<", "<=", ">", ">=", "="}


@dataclass
class _Line:
    tokens: list[Token]
    text: str
    inside: bool = False
    """Whether it is an entry or a closing brace."""
    comments: list[Token] = field(default_factory=list)
    trailing: Token | None = None


def formatted(findings: Findings) -> str:
    """Raises `SpecError` if the source does not parse."""
    parse(findings)
    if findings.errors:
        raise SpecError(findings.sorted())
    text = findings.source.text
    comments = list(lex_comments(text))
    places = [span_of(each).start for each in comments]
    lines = [line for tokens in statements(lex(text)) for line in _statement(with_signs_apart(tokens), places)]
    lines.append(_Line([], ""))  # It takes the comments after the last statement.
    _attach(comments, lines, text)
    return "".join(f"{each}\n" for each in _written(lines))


def _attach(comments: list[Token], lines: list[_Line], text: str) -> None:
    """A comment goes with the line that it stands in or beside, else with the next. Only the last can trail it."""
    firsts = [span_of(line.tokens[0]).start for line in lines[:-1]]
    for comment in comments:
        place = span_of(comment).start
        before = bisect.bisect_right(firsts, place) - 1
        trails = bool(text[text.rfind("\n", 0, place) + 1 : place].strip())
        within = before >= 0 and span_of(lines[before].tokens[-1]).start > place
        line = lines[before if trails or within else before + 1]
        if line.trailing:
            line.comments.append(line.trailing)
        if not trails:
            line.comments.append(comment)
        line.trailing = comment if trails else None


def _written(lines: list[_Line]) -> list[str]:
    written: list[str] = []
    last = 0
    for line in lines:
        indent = "  " if line.inside else ""
        pieces = [([comment], indent + comment.rstrip()) for comment in line.comments]
        if line.tokens:
            ending = f"  {line.trailing.rstrip()}" if line.trailing else ""
            pieces.append((line.tokens, ("" if line.tokens[0] == "}" else indent) + line.text + ending))
        for tokens, words in pieces:
            # An author's blank line between statements is kept.
            first = min(token.line or 0 for token in (tokens[0], *line.tokens[:1]))
            if written and not line.inside and first > last + 1:
                written.append("")
            written.append(words)
            last = max(last, tokens[-1].line or 0)
    return written


def _statement(tokens: list[Token], comments: list[int]) -> list[_Line]:
    """Entries get a line each if one has a wording or a comment, or if they do not fit on one."""
    groups: list[list[Token]] = [[]]
    braces = brackets = 0
    expand = False
    for token in tokens:
        brackets += (token in ("(", "[")) - (token in (")", "]"))
        if token == "}":
            opening = next(each[-1] for each in reversed(groups) if each and each[-1] == "{")
            expand |= bisect.bisect(comments, span_of(opening).start) < bisect.bisect(comments, span_of(token).start)
            groups, braces = [*groups, [token]], 0
        elif braces and not brackets and token in (",", "\n"):
            groups.append([])
        else:
            expand |= bool(braces and groups[-1] and groups[-1][-1] == "as" and token.type == "STRING")
            groups[-1].append(token)
            if token == "{":
                groups, braces = [*groups, []], 1
    groups = [group for group in groups if group]
    is_rule = tokens[0] in HAVE_FIGURES
    has_events = not speaks_of_figures(tokens) if is_rule else "probability" in tokens
    texts = [_joined(group, is_rule, has_events) for group in groups]
    whole = texts[0] + "".join(
        (" " if before[-1] == "{" or group[0] == "}" else ", ") + words
        for (before, group), words in zip(pairwise(groups), texts[1:])
    )
    if not expand and len(whole) <= WIDTH:
        return [_Line([token for group in groups for token in group], whole)]
    return [_Line(group, words, index > 0) for index, (group, words) in enumerate(zip(groups, texts))]


def _joined(tokens: list[Token], is_rule: bool, has_events: bool) -> str:
    words, depth, in_conditions = [str(tokens[0])], 0, False
    for index, (before, token) in enumerate(pairwise(tokens)):
        depth += (before == "(") - (before == ")")
        in_conditions = depth > 0 if is_rule else in_conditions or before == "within"
        at_punctuation = token in _NO_SPACE_BEFORE or before in ("(", "[")
        in_condition = (in_conditions or has_events) and "=" in (before, token)
        opens_call = is_rule and token == "(" and index > 0 and is_function(before)
        after_minus = is_rule and before == "-" and token.type != "NUMBER"
        is_negated = after_minus and (index == 1 or tokens[index - 1] in _SIGNS)
        tight = at_punctuation or in_condition or _in_range(before, token) or opens_call or is_negated
        words.append(token if tight else f" {token}")
    return "".join(words)


def _in_range(before: Token, token: Token) -> bool:
    """`.. .5` keeps its space, or it would have three dots."""
    if before == "..":
        return token.type == "NUMBER" and token[0] != "."
    return token == ".." and before.type == "NUMBER"
