"""A spec's questions with their prompts, for each run, and the dump that their answers fill."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import polars as pl

from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.study.asking.prompts import Prompter
from ppa_lang.study.asking.questionnaire import Question, given_text, option_order, reordered

Run = Mapping[str, str]
"""A value for each run column."""

_COLUMNS = pl.Schema({"target": pl.String(), "given": pl.String(), "outcomes": pl.List(pl.String)})


@dataclass(frozen=True)
class Prompt:
    """A question as it is put in one run, with its options in the order shown."""

    id: str
    run: Run
    question: Question
    text: str
    by_letter: bool
    """Whether the reply is an option's letter, whose probabilities are the answer."""

    @property
    def line(self) -> dict[str, Any]:
        """Of a plan. It has all that it takes to read a reply."""
        question = self.question
        about = {"target": question.name, "given": given_text(question.given), "outcomes": list(question.outcomes)}
        bounds = [float(end) if math.isfinite(end) else None for end in question.form.bounds]
        form = {"kind": question.kind, "keys": list(question.keys), "bounds": bounds}
        return {"id": self.id, **({"run": dict(self.run)} if self.run else {}), **about, **form, "prompt": self.text}


class Planned:
    """Every question, in every run."""

    def __init__(
        self, questions: list[Question], runs: Sequence[Run], prompter: Prompter, by_letter: bool, shuffles: bool
    ) -> None:
        self.questions, self.runs, self.prompter = questions, runs, prompter
        self.by_letter, self.shuffles = by_letter, shuffles
        self._prompt = cache(self._in_order)

    def __len__(self) -> int:
        return len(self.runs) * len(self.questions)

    def prompt(self, index: int, sample: int = 1) -> Prompt:
        """The questions of the first run come first."""
        question = self.questions[index % len(self.questions)]
        options = question.options(self.by_letter and question.has_letters) if self.shuffles else 0
        return self._prompt(index, option_order(options, sample))

    @cached_property
    def prompts(self) -> pl.DataFrame:
        """A row for each question: `id`, `run`, `target`, `given`, `outcomes`, `kind`, `keys`, `bounds`, `prompt`."""
        lines = [self.prompt(index).line for index in range(len(self))]
        return pl.DataFrame(lines, schema_overrides={"bounds": pl.List(pl.Float64)}, infer_schema_length=1)

    @cached_property
    def blank(self) -> pl.DataFrame:
        """A dump with empty values, for a person to fill in."""
        words = [
            self.prompter.prompt(each, run, for_model=False) if not entry else ""
            for run in self.runs
            for each in self.questions
            for entry in range(len(each.keys))
        ]
        return self.dump([None] * len(words)).with_columns(question=pl.Series(words))

    def dump(self, values: Sequence[float | None]) -> pl.DataFrame:
        """`values` has each question's figures in turn."""
        listed = [(each.name, given_text(each.given), list(each.outcomes)) for each in self.questions]
        rows = pl.DataFrame(listed, _COLUMNS, orient="row").explode("outcomes", empty_as_null=False)
        if self.runs[0]:
            rows = pl.DataFrame([*map(dict, self.runs)]).join(rows, how="cross", maintain_order="left_right")
        return rows.rename({"outcomes": "outcome"}).with_columns(value=pl.Series(values, dtype=pl.Float64))

    def check_template(self) -> None:
        """One that leaves out what an option varies would get replies to another question than the one meant."""
        first, render = self.runs[0], self.prompter.prompt
        lettered = next((each for each in self.questions if each.has_letters), None) if self.by_letter else None
        listed = next((each for each in self.questions if each.options(False) > 1), None) if self.shuffles else None
        if self.questions and len({render(self.questions[0], run) for run in self.runs}) < len(self.runs):
            raise OptionError("the template gives two runs the same prompt. It must state `run`.")
        if lettered and render(lettered, first, by_letter=True) == render(lettered, first):
            raise OptionError(
                f"under {option('method', 'logprobs')}, the template must list the `options` by their `letters`"
            )
        if listed and render(reordered(listed, option_order(listed.options(False), 2)), first) == render(listed, first):
            raise OptionError(
                f"under {option('shuffle_options', True)}, the template must list the `options` or their `keys`"
            )

    def _in_order(self, index: int, order: tuple[int, ...]) -> Prompt:
        run, question = self.runs[index // len(self.questions)], self.questions[index % len(self.questions)]
        place = [sorted(run.items()), question.name, given_text(question.given), question.outcomes]
        by_letter, shown = self.by_letter and question.has_letters, reordered(question, order)
        text = self.prompter.prompt(shown, run, by_letter=by_letter)
        return Prompt(hashlib.sha256(json.dumps(place).encode()).hexdigest()[:16], run, shown, text, by_letter)
