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
    firsts = [span_of(line.tokens[0]).start for line in lines]
    lines.append(_Line([], ""))
    for comment, place in zip(comments, places):
        before = bisect.bisect_right(firsts, place) - 1
        trails = bool(text[text.rfind("\n", 0, place) + 1 : place].strip())
        within = before >= 0 and span_of(lines[before].tokens[-1]).start > place
        line = lines[before if trails or within else before + 1]
        line.comments += [line.trailing] if line.trailing else []
        line.comments += [] if trails else [comment]
        line.trailing = comment if trails else None

    written: list[str] = []
    last = 0
    for line in lines:
        for index, (tokens, words) in enumerate(
            [*(([each], each.rstrip()) for each in line.comments), (line.tokens, line.text)]
        ):
            if not tokens:
                continue
            # An author's blank line between statements is kept.
            if (
                written
                and not line.inside
                and (min(tokens[0].line or 0, line.tokens[0].line or 0) if line.tokens else tokens[0].line or 0)
                > last + 1
            ):
                written.append("")
            is_comment = index < len(line.comments)
            ending = f"  {line.trailing.rstrip()}" if line.trailing and not is_comment else ""
            written.append("  " * (line.inside and (is_comment or tokens[0] != "}")) + words + ending)
            last = max(last, tokens[-1].line or 0)
    return "".join(f"{each}\n" for each in written)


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
        tight = (
            token in _NO_SPACE_BEFORE
            or before in ("(", "[")
            or ((in_conditions or has_events) and "=" in (before, token))
            or (
                ".." in (before, token)
                and "NUMBER" in (before.type, token.type)
                and not (before == ".." and token[0] == ".")
            )
            or (is_rule and token == "(" and index > 0 and is_function(before))
            or (is_rule and before == "-" and token.type != "NUMBER" and (index == 1 or tokens[index - 1] in _SIGNS))
        )
        words.append(token if tight else f" {token}")
    return "".join(words)
