"""Finds the spec's names for the words of a file: by name, else by the wording after `as`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import Names, fold
from ppa_lang.language.spec import Part, Spec, Target

TOTALS = ("", "all", "total", "grand total", "overall", "(all)", "null")
"""What a cell holds where a row or column is not conditioned on a split."""


class _Index:
    def __init__(self, things: Iterable[Part | Target]) -> None:
        things = list(things)
        self._names, self._wordings = Names(each.name for each in things), Names(each.wording or "" for each in things)

    def find(self, text: str) -> str | None:
        index = self._names.find(text)
        index = self._wordings.find(text) if index is None and text.strip() else index
        return None if index is None else self._names.known[index]


class Vocabulary:
    """A word that the spec does not have, or any word if there is no spec yet, comes back as it is."""

    def __init__(self, spec: Spec | None) -> None:
        self.splits, self.targets = (spec.splits, spec.targets) if spec else ({}, {})
        self._splits, self._targets = Names(self.splits), _Index(self.targets.values())
        self._branches = cache(lambda split: _Index(self.splits[split].branches))
        self._outcomes = cache(lambda target: _Index(self.targets[target].outcomes))
        self.condition = cache(self._condition)

    def target(self, text: str) -> Target | None:
        return self.targets.get(self._targets.find(text) or "")

    def outcome(self, target: Target | None, text: str) -> str:
        return (target and self._outcomes(target.name).find(text)) or text

    def split(self, text: str) -> str | None:
        index = self._splits.find(text)
        return None if index is None else self._splits.known[index]

    def branch(self, split: str | None, text: str) -> str | None:
        return self._branches(split).find(text) if split else None

    def is_total(self, split: str | None, text: str) -> bool:
        return fold(text) in TOTALS and self.branch(split, text) is None

    def _condition(self, split_text: str, branch_text: str) -> str:
        """A split that the spec calls otherwise is known by its branch, if only one has it."""
        split = self.split(split_text)
        owners = [split] if split else [name for name in self.splits if self.branch(name, branch_text)]
        if len(owners) != 1:
            return condition_text(split_text.strip(), branch_text.strip())
        return condition_text(owners[0], self.branch(owners[0], branch_text) or branch_text.strip())
