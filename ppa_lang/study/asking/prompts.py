"""Questions in words, through Jinja2 templates."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import PackageLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from ppa_lang.errors import FileError, OptionError
from ppa_lang.language.names import suggestion
from ppa_lang.language.spec import Condition, Part, Spec
from ppa_lang.language.value_sets import Cut, ValueSet, number_text
from ppa_lang.study.asking.questionnaire import Question
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown

STYLES = ("third-person", "persona", "micro-to-macro")


class Prompter:
    def __init__(self, spec: Spec, style: str, template: StrPath | None, run: Mapping[str, str]) -> None:
        if style not in STYLES:
            raise OptionError(f"--style: {shown(style)} is not a style. {suggestion(style, STYLES)}")
        self.spec, self.run, self.name = spec, dict(run), style if template is None else file_label(template)
        self.reasons = style == "micro-to-macro"
        """Whether a structured reply needs room to think before its figures."""
        jinja = SandboxedEnvironment(
            loader=PackageLoader("ppa_lang.study.asking"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        text = f'{{% extends "{style}.j2" %}}' if template is None else decode(read_bytes(template), self.name)
        try:
            self._template = jinja.from_string(text)
        except TemplateError as error:
            raise self._fault(error) from None
        self._condition = cache(self._condition_in_words)

    def prompt(self, question: Question, for_model: bool = True) -> str:
        target = question.target
        context: dict[str, Any] = {
            "population": self.spec.population or "the whole population",
            "run": self.run,
            "conditions": [self._condition(each) for each in (*(target.within if target else ()), *question.given)],
            "kind": question.kind,
            "keys": question.keys,
            "for_model": for_model,
            "target": "",
            "bounds": "",
            "options": ["; ".join(map(self._condition, part)) for part in question.parts],
        }
        if target:
            tied = self._in_words(target.attribute, target.event) or target.attribute
            context["target"] = target.wording or tied or _plain(target.name)
            ends = zip(("at least", "at most"), target.bounds)
            context["bounds"] = " and ".join(f"{word} {end:.15g}" for word, end in ends if math.isfinite(end))
            context["options"] = [self._part(each, target.attribute) or _plain(each.name) for each in target.outcomes]
        try:
            return self._template.render(context).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise self._fault(error) from None

    def _fault(self, error: Exception) -> FileError:
        line = f":{error.lineno}" if hasattr(error, "lineno") else ""
        return FileError(printable(f"{self.name}{line}: the template is faulty: {error}"))

    def _condition_in_words(self, condition: Condition) -> str:
        split = self.spec.splits[condition.split]
        branch = next(each for each in split.branches if each.name == condition.branch)
        return self._part(branch, split.attribute) or f"{_plain(split.name)}: {_plain(branch.name)}"

    def _part(self, part: Part, attribute: str | None) -> str | None:
        return part.wording or self._in_words(attribute, part.values)

    def _in_words(self, attribute: str | None, values: ValueSet | None) -> str | None:
        if attribute is None or values is None:
            return None
        domain = self.spec.attributes[attribute].domain
        if domain.kind == "listed":
            words = [
                _plain(name) for low, high in values.intervals() for name in domain.names[int(low[0]) : int(high[0])]
            ]
        else:
            words = [_interval(low, high, domain.kind == "integer") for low, high in values.intervals()]
        return f"{_plain(attribute)} is {', or '.join(words + ['not applicable'] * values.missing)}"


def _interval(low: Cut, high: Cut, whole: bool) -> str:
    (start, open_start), (end, closed_end) = low, (high[0] - 1, 1) if whole else high
    if start == end:
        return number_text(start)
    ends = ("above" if open_start else "at least", start), ("at most" if closed_end else "below", end)
    return " and ".join(f"{word} {number_text(at)}" for word, at in ends if at.is_finite()) or "any number"


def _plain(name: str) -> str:
    return name.replace("_", " ")
