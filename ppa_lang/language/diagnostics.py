"""What is wrong with a spec, and where."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import NamedTuple

from ppa_lang.errors import PpaError
from ppa_lang.language.codes import Code
from ppa_lang.text import listed, printable, shown, width_of, wrapped

_EXCERPT = 88
"""The most characters of a line that are shown, so that it fits beside its number."""


class Span(NamedTuple):
    """Offsets into a source's text."""

    start: int
    end: int

    def through(self, other: Span) -> Span:
        return Span(self.start, other.end)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    text: str = field(repr=False)

    @staticmethod
    def of(name: str, typed: str) -> Source:
        """Without a byte-order mark, and with one kind of line end."""
        return Source(name, typed.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def words(self, span: Span) -> str:
        """The text there, on one line."""
        return " ".join(self.text[span.start : span.end].split())

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect.bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def excerpt(self, span: Span) -> tuple[str, str, str]:
        """The span's first line, in three parts: before it, in it and after it. A very long line is cut."""
        line, _ = self.position(span.start)
        first = self.line_starts[line - 1]
        last = self.line_starts[line] - 1 if line < len(self.line_starts) else len(self.text)
        start, end = first, min(span.end, last)
        if last - first > _EXCERPT:
            start = max(first, span.start - _EXCERPT // 2)
            end, last = min(end, start + _EXCERPT), min(last, start + _EXCERPT)
        cuts = start, span.start, end, last
        before, inside, after = (printable(self.text[a:b].replace("\t", "  ")) for a, b in pairwise(cuts))
        return before, inside, after


@dataclass(frozen=True)
class Diagnostic:
    """One problem of a spec: its `message`, and `help` on mending it. `print` shows it with its line.

    >>> found = ppa.parse("attribute age: integer 0..99\\ntarget rain: probability").warnings[0]
    >>> found.severity, found.line
    ('warning', 1)
    """

    problem: Code
    message: str
    help: str
    source: Source
    span: Span

    @property
    def code(self) -> str:
        """Such as `E201`. `ppa rule E201` explains it."""
        return self.problem.value

    @property
    def severity(self) -> str:
        """`error` or `warning`."""
        return self.problem.severity

    @property
    def line(self) -> int:
        """From 1."""
        return self.source.position(self.span.start)[0]

    @property
    def column(self) -> int:
        """From 1, in characters."""
        return self.source.position(self.span.start)[1]

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"

    def __repr__(self) -> str:
        return f"<Diagnostic: line {self.line}: {self.severity} {self.code}: {self.message}>"

    def __str__(self) -> str:
        before, inside, after = self.source.excerpt(self.span)
        margin = " " * len(str(self.line))
        head = f"{printable(self.source.name)}:{self.line}:{self.column}: {self.severity} {self.code}: {self.message}"
        excerpt = f"  {self.line} | {before}{inside}{after}"
        caret = f"  {margin} | {' ' * width_of(before)}{'^' * max(1, width_of(inside))}"
        advice = wrapped(f"  {margin} = help: {self.help}", hanging=len("= help: "))
        return "\n".join([*wrapped(head, hanging=4), excerpt, caret, *advice])


class Findings:
    """Collects the diagnostics of one source."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.errors = 0
        self._found: list[Diagnostic] = []

    def add(self, code: Code, span: Span, message: str, help: str) -> None:
        self._found.append(Diagnostic(code, message, help, self.source, span))
        self.errors += code.severity == "error"

    def sorted(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(dict.fromkeys(self._found), key=lambda found: (found.span, found.code)))


def clash_of_rules(rules: list[tuple[str, Span]], source: Source) -> tuple[Code, Span, str, str]:
    """What to report of rules, each with its text, that cannot hold together."""
    *earlier, (_, last) = rules
    places = [f"{shown('require ' + text, 200)} (line {source.position(span.start)[0]})" for text, span in earlier]
    others = listed(list(dict.fromkeys(places)), at_most=20)
    message = "no population meets this `require`"
    if not others:
        return Code.CLASHING_RULES, last, message, "Loosen or remove it."
    return Code.CLASHING_RULES, last, f"{message} together with {others}", "Loosen or remove one of them."


class SpecError(PpaError):
    """A spec has errors. `diagnostics` holds them all."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(found for found in diagnostics if found.severity == "error")
        super().__init__("\n\n".join(map(str, self.diagnostics)))
