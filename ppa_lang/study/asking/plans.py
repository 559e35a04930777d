"""A spec's questions with their prompts, and the dump that their answers fill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ppa_lang.study.asking.prompts import Prompter
from ppa_lang.study.asking.questionnaire import Question, given_text

_COLUMNS = pl.Schema({"target": pl.String(), "given": pl.String(), "outcomes": pl.List(pl.String)})


@dataclass(frozen=True)
class Plan:
    questions: list[Question]
    prompter: Prompter

    @cached_property
    def prompts(self) -> pl.DataFrame:
        """A row for each question: `target`, `given`, `outcomes` and `prompt`."""
        return self._listed.with_columns(prompt=pl.Series([self.prompter.prompt(each) for each in self.questions]))

    @cached_property
    def blank(self) -> pl.DataFrame:
        """A dump with empty values, for a person to fill in."""
        asked = [self.prompter.prompt(each, for_model=False) for each in self.questions]
        words = [
            text if not entry else "" for each, text in zip(self.questions, asked) for entry in range(len(each.keys))
        ]
        return self.dump([None] * len(words)).with_columns(question=pl.Series(words))

    def dump(self, values: Sequence[float | None]) -> pl.DataFrame:
        rows = self._listed.explode("outcomes", empty_as_null=False).rename({"outcomes": "outcome"})
        run = [pl.lit(value).alias(column) for column, value in self.prompter.run.items()]
        return rows.select(*run, pl.all(), value=pl.Series(values, dtype=pl.Float64))

    @cached_property
    def _listed(self) -> pl.DataFrame:
        rows = [(each.name, given_text(each.given), list(each.outcomes)) for each in self.questions]
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    def __repr__(self) -> str:
        return f"<Plan: {len(self.questions):,} questions>"
