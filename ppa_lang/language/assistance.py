"""What an editor asks about a place in a spec."""

import re
from functools import cached_property

from ppa_lang.language import syntax
from ppa_lang.language.diagnostics import Findings, Source, Span
from ppa_lang.language.mistakes import FORMS
from ppa_lang.language.names import spelled, unquote
from ppa_lang.language.parser import keywords, lex, parse
from ppa_lang.language.symbols import Reference, Symbol, references
from ppa_lang.language.tokens import HAVE_FIGURES, STATEMENTS, span_of, statements

_BEFORE_AN_EVENT = ("require", "of", "not", "and", "or", "implies", "given", "(", "{", ",", "&", "|")


class Assistant:
    def __init__(self, source: Source) -> None:
        self.source, self._statements = source, parse(Findings(source))
        self._references = list(references(self._statements))

    @cached_property
    def _declared(self) -> dict[Symbol, Span]:
        declared = {each.symbol: each.span for each in reversed(self._references) if each.declares}
        values = {each.name.text: each.names for each in self._statements if isinstance(each, syntax.Attribute)}
        for each in self._statements:
            if isinstance(each, syntax.Split) and each.attribute and not each.entries:
                declared |= {
                    ("branch", each.name.text, name.text): name.span for name in values.get(each.attribute.text, ())
                }
        return declared

    def definition(self, offset: int) -> Span | None:
        found: Reference | None = next(
            (each for each in self._references if each.span.start <= offset <= each.span.end), None
        )
        return self._declared.get(found.symbol) if found else None

    def hover(self, offset: int) -> str | None:
        """The statement that declares the name there, or the form of the statement that a keyword starts."""
        declared = self.definition(offset)
        for tokens in statements(lex(self.source.text)):
            first, whole = span_of(tokens[0]), span_of(tokens[0]).through(span_of(tokens[-1]))
            if declared and whole.start <= declared.start < whole.end:
                return self.source.text[whole.start : whole.end]
            if not declared and first.start <= offset <= first.end:
                return FORMS.get(tokens[0])
        return None

    def completions(self, offset: int) -> list[tuple[str, str]]:
        """What could stand there, each with its kind."""
        typed = self.source.text[self.source.text.rfind("\n", 0, offset) + 1 : offset]
        tokens = list(lex(typed))
        if typed[span_of(tokens[-1]).end if tokens else 0 :].strip():
            return []
        words = [str(each) for each in (tokens[:-1] if re.fullmatch(r"\w", typed[-1:]) else tokens)]
        if not words:
            return [(word, "keyword") for word in STATEMENTS]
        kinds = _expected(words)
        names = [(spelled(each[-1]), each[0]) for each in self._declared if each[:-1] in (kinds or [("outcomes",)])]
        return sorted(names) + ([] if kinds else [(word, "keyword") for word in keywords() if word not in STATEMENTS])


def _expected(words: list[str]) -> list[Symbol]:
    """The kinds of name that can follow these words of a line."""
    last = words[-1]
    if last == "=" and len(words) > 1:
        return [("branch", unquote(words[-2]) if words[-2].startswith('"') else words[-2])]
    if words[0] == "column" and words[3:4] == ["split"]:
        return [("split",)]
    in_subgroup = bool({"within", "share", "count"} & set(words)) or words[0] in ("tree", "lattice")
    if in_subgroup and last in ("within", "&", "(", "|", ":", ",", ">"):
        return [("split",)]
    has_events = words[0] in HAVE_FIGURES or ("probability" in words and "of" in words)
    if has_events and last in _BEFORE_AN_EVENT:
        return [("target",), ("split",), ("attribute",)]
    return [("attribute",)] if last in ("on", "of") else []
