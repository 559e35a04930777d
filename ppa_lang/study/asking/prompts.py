"""Questions in words, through Jinja2 templates."""

import math
from collections.abc import Mapping
from functools import cache
from string import ascii_uppercase
from typing import Any

from jinja2 import PackageLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from ppa_lang.audience import option
from ppa_lang.errors import FileError, OptionError
from ppa_lang.language.events import Atom, Event, positions
from ppa_lang.language.names import suggestion
from ppa_lang.language.spec import Condition, Part, Spec
from ppa_lang.language.value_sets import Cut, ValueSet, number_text
from ppa_lang.study.asking.questionnaire import Question
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown

_DEEPEST_DEFINITION = 12
"""Past this a defined event goes by its name, or a prompt could double in length with each definition."""
STYLES = ("third-person", "persona", "micro-to-macro")


class Prompter:
    def __init__(self, spec: Spec, style: str, template: StrPath | None) -> None:
        if style not in STYLES:
            raise OptionError(f"{option('style')}: {shown(style)} is not a style. {suggestion(style, STYLES)}")
        self.spec, self.name = spec, style if template is None else file_label(template)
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

    def prompt(
        self, question: Question, run: Mapping[str, str], for_model: bool = True, by_letter: bool = False
    ) -> str:
        target = question.target
        context: dict[str, Any] = {
            "population": self.spec.population or "the whole population",
            "run": run,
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
            tied = self._event(target.definition) if target.definition else tied
            context["target"] = target.wording or tied or _plain(target.name)
            context["conditions"] += [self._event(target.condition)] if target.condition else []
            ends = zip(("at least", "at most"), target.bounds)
            context["bounds"] = " and ".join(f"{word} {end:.15g}" for word, end in ends if math.isfinite(end))
            context["options"] = [self._part(each, target.attribute) or _plain(each.name) for each in target.outcomes]
        if by_letter and question.kind == "probability":
            context["options"] = ["no", "yes"] if question.no_first else ["yes", "no"]
        context["letters"] = ascii_uppercase[: len(context["options"])] if by_letter else ""
        try:
            return self._template.render(context).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise self._fault(error) from None

    def _event(self, event: Event, depth: int = 0) -> str:
        if isinstance(event, Atom):
            return self._atom(event, depth)
        parts, count = [f"({self._event(part, depth + 1)})" for part in event.parts], len(event.parts)
        if event.most == 0:
            return f"it is not so that {parts[0]}"
        if event.least == count:
            return " and ".join(parts)
        if event.most == count == 2:
            return f"{' or '.join(parts)}, or both"
        how_many = "at least" if event.most == count else "exactly" if event.least else "at most"
        return f"{how_many} one of these holds: {', '.join(parts)}"

    def _atom(self, atom: Atom, depth: int) -> str:
        kind, name, option = atom.variable
        if kind == "attribute":
            return self._in_words(name, atom.values) or _plain(name)
        if kind == "split":
            branches = [self.spec.splits[name].branches[index].name for index in positions(atom.values)]
            return ", or ".join(self._condition(Condition(name, branch)) for branch in branches)
        target = self.spec.targets[name]
        if target.definition and not target.wording and depth < _DEEPEST_DEFINITION:
            return self._event(target.definition, depth + 1)
        subject = target.wording or self._in_words(target.attribute, target.event) or _plain(name)
        chosen = [target.entries.index(option)] if option else positions(atom.values) if target.outcomes else []
        parts = [self._part(target.outcomes[n], target.attribute) or _plain(target.entries[n]) for n in chosen]
        return f"{subject}: {', or '.join(parts)}" if parts else subject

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
        if values.missing:
            words.append("not applicable")
        return f"{_plain(attribute)} is {', or '.join(words)}"


def _interval(low: Cut, high: Cut, whole: bool) -> str:
    (start, open_start), (end, closed_end) = low, (high[0] - 1, 1) if whole else high
    if start == end:
        return number_text(start)
    ends = ("above" if open_start else "at least", start), ("at most" if closed_end else "below", end)
    return " and ".join(f"{word} {number_text(at)}" for word, at in ends if at.is_finite()) or "any number"


def _plain(name: str) -> str:
    return name.replace("_", " ")
