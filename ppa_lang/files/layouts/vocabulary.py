"""Finds the spec's names for the words of a file: by name, else by the wording after `as`."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import Names, fold, quote
from ppa_lang.language.spec import Column, Part, Spec, Target
from ppa_lang.text import listed, shown

TOTALS = ("", "all", "total", "grand total", "overall", "(all)", "null")
"""What a cell holds where a row or column is not conditioned on a split."""
UNLISTED = "unlisted"
"""A branch with this name stands for everyone that a split's other branches leave out."""
UNNAMED = "answer"
"""The target of figures that name none, until there is a spec."""


class _Index:
    def __init__(self, things: Iterable[Part | Target]) -> None:
        things = list(things)
        self.names, self._wordings = Names(each.name for each in things), Names(each.wording or "" for each in things)

    def find(self, text: str) -> str | None:
        index = self.names.find(text)
        index = self._wordings.find(text) if index is None and text.strip() else index
        if index is None and text.endswith(".0"):
            # pandas writes the code 3 as 3.0 once any row leaves the column blank.
            index = self.names.find(text.removesuffix(".0"))
        return None if index is None else self.names.known[index]


class Vocabulary:
    """A word that the spec does not have, or any word if there is no spec yet, comes back as it is."""

    def __init__(self, spec: Spec | None, everyone: Sequence[str] = ()) -> None:
        self.spec, self.splits, self.targets = spec, spec.splits if spec else {}, spec.targets if spec else {}
        self.columns = spec.columns if spec else ()
        self._totals = {*TOTALS, *map(fold, spec.everyone if spec else everyone)}
        self._splits, self._targets = Names(self.splits), _Index(self.targets.values())
        self._branches = cache(lambda split: _Index(self.splits[split].branches))
        self._outcomes = cache(lambda target: _Index(self.targets[target].outcomes))
        self._columns = Names(each.name for each in self.columns)
        self._loose_columns = Names(_loosely(each.name) for each in self.columns)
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

    def column(self, text: str, loosely: bool = False) -> Column | None:
        """Its `column` statement. Loosely, it does not matter what stands between the words of a name."""
        index = self._columns.find(text)
        if index is None and loosely and self.columns:
            index = self._loose_columns.find(_loosely(text))
        return None if index is None else self.columns[index]

    def is_total(self, split: str | None, text: str) -> bool:
        return fold(text) in self._totals and self.branch(split, text) is None

    def no_branch(self, splits: Sequence[str], text: str) -> str:
        """The complaint about a label that none of these splits has."""
        owners = listed([*map(shown, splits)], "or")
        names = Names(branch.name for split in splits for branch in self.splits[split].branches)
        complaint = (self._branches(splits[0]).names if len(splits) == 1 else names).complaint
        advice = f"If it stands for everyone, add {shown(f'everyone {quote(text)}')} to the spec."
        return f"{complaint(text, f'a branch of {owners}')} {advice}"

    def no_target(self, text: str) -> str:
        return self._targets.names.complaint(text, "a target of the spec")

    def _condition(self, split_text: str, branch_text: str) -> str:
        """A split that the spec calls otherwise is known by its branch, if only one has it."""
        split = self.split(split_text)
        owners = [split] if split else [name for name in self.splits if self.branch(name, branch_text)]
        if len(owners) != 1:
            return condition_text(split_text.strip(), branch_text.strip())
        return condition_text(owners[0], self.branch(owners[0], branch_text) or branch_text.strip())


def _loosely(name: str) -> str:
    return re.sub(r"[\s._/|:-]+", " ", fold(name))
