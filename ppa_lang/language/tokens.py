"""Cuts a spec's tokens into statements, so that one mistake does not hide the next."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from lark import Token

from ppa_lang.language.diagnostics import Span

STATEMENTS = (
    "population",
    "tolerance",
    "runs",
    "attribute",
    "weight",
    "split",
    "outcomes",
    "target",
    "tree",
    "lattice",
    "require",
    "column",
    "everyone",
)
HAVE_FIGURES = ("require", "column")

_ASKS_FOR_MORE = {"{", ",", "|", ":", "&", ">", "+", "-", "*", ">=", "<="}
_CONTINUES_ANYWHERE = {"{", "}", ",", "|", "&"}
_CONTINUES_STATEMENT = {">", "as", "with", "within", "on", "of", "or", "from", "default", "scale", "depth", "excluding"}
_JOINS_EVENTS = {"and", "or", "implies", "given"}
_FOLLOWERS = {"exactly": ("one",), "at": ("most", "least")}


def span_of(token: Token) -> Span:
    return Span(token.start_pos or 0, token.end_pos or 0)


def is_word(token: Token) -> bool:
    """Whether it is a name or a keyword."""
    return token[0].isalpha() or token[0] == "_"


def is_name(token: Token) -> bool:
    return is_word(token) or token.type in ("STRING", "NUMBER")


def touch(first: Token, second: Token) -> bool:
    return first.end_pos == second.start_pos


def statements(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """Each statement's tokens. A line end is kept only where it separates two entries in braces."""
    current: list[Token] = []
    braces = 0
    for line_end, line in _lines(tokens):
        if current and line_end is not None:
            continued = current[-1] in _ASKS_FOR_MORE or line[0] in _CONTINUES_ANYWHERE
            goes_on = line[0] in _CONTINUES_STATEMENT or line[0] in _JOINS_EVENTS or current[-1] in _JOINS_EVENTS
            if _opens_statement(line) or not (braces or continued or goes_on):
                yield current
                current, braces = [], 0
            elif braces and not continued and not _is_wording(line):
                current.append(line_end)
        current += line
        braces = max(0, braces + line.count("{") - line.count("}"))  # type: ignore[arg-type]
    if current:
        yield current


def with_signs_apart(tokens: list[Token]) -> list[Token]:
    """In a rule, the `-0.1` of `P(t) -0.1` is an operator and a number."""
    apart: list[Token] = []
    for token in tokens:
        if (
            tokens[0] == "require"
            and token.type == "NUMBER"
            and token[0] in "+-"
            and (apart[-1] in (")", "%") or apart[-1].type == "NUMBER")
        ):
            apart += token.update("PLUS" if token[0] == "+" else "MINUS", token[0]), token.update(value=token[1:])
        else:
            apart.append(token)
    return apart


def by_their_place(tokens: list[Token]) -> list[Token]:
    """Gives each token the type that its neighbours call for, where the grammar cannot tell from the next alone."""
    placed, opened = list(tokens), list[bool]()
    for index, (token, after) in enumerate(zip(tokens, [*tokens[1:], Token("$END", "$")])):
        if token == "(":
            opened.append(tokens[0] in HAVE_FIGURES and index > 1 and is_function(tokens[index - 1]))
        elif token == ")":
            opened = opened[:-1]
        elif token == "|" and opened[-1:] == [True]:
            placed[index] = token.update("GIVEN")
        elif _is_only_a_name(token, after):
            placed[index] = token.update("WORD")
    if tokens[0] == "require" and not speaks_of_figures(tokens):
        placed[0] = tokens[0].update("_LAW")
    return placed


def speaks_of_figures(rule: Sequence[Token]) -> bool:
    """If not, it requires an event. One with nothing but numbers is taken as a sum."""
    has_names = any(is_name(each) and each.type != "NUMBER" for each in rule[1:])
    return not has_names or any(is_function(token) and after == "(" for token, after in pairwise(rule[1:]))


def is_function(token: Token) -> bool:
    """Whether a bracket after it would hold a figure."""
    return is_word(token) and token not in (*_JOINS_EVENTS, "not", "in")


def _is_only_a_name(token: Token, after: Token) -> bool:
    """The words that can start an event are usable as names too."""
    if token == "not":
        return after == "in" or not (after == "(" or is_name(after))
    return token in _FOLLOWERS and after not in _FOLLOWERS[token]


def _lines(tokens: Iterable[Token]) -> Iterator[tuple[Token | None, list[Token]]]:
    """Each line that holds anything, with the end of the last such line before it."""
    line_end: Token | None = None
    line: list[Token] = []
    for token in tokens:
        if token.type != "_NL":
            line.append(token)
        elif line:
            yield line_end, line
            line_end, line = token, []
    if line:
        yield line_end, line


def _is_wording(tokens: Sequence[Token]) -> bool:
    return len(tokens) > 1 and tokens[0] == "as" and tokens[1].type == "STRING"


def _opens_statement(line: Sequence[Token]) -> bool:
    """A keyword and then a name. No entry starts that way, so it ends a statement even if a brace is still open."""
    if len(line) < 2 or line[0] not in STATEMENTS or not is_name(line[1]):
        return False
    return not _is_wording(line[1:]) and not (len(line) == 3 and line[1] == "depth" and line[2].type == "NUMBER")
