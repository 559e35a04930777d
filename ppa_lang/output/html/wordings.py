"""Targets and subgroups in the spec's own words."""

import polars as pl

from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.wordings import condition_text, conditions_in
from ppa_lang.language.spec import SIZES, Spec

SHARES = "share"


def as_listed(target: str, given: str, outcome: str) -> tuple[str, str, str]:
    """Shares and counts are figures of one target, and are listed under the subgroup that they are the size of."""
    if target == SHARES:
        return SHARES, " & ".join(filter(None, [given, outcome])), f"share of {given}" if given else "share"
    return (SHARES, given, "count") if target in SIZES else (target, given, outcome)


def target_words(spec: Spec, name: str) -> str:
    """Empty if it has only its name."""
    if (target := spec.targets.get(name)) is None:
        return "the sizes of the subgroups"
    among = " & ".join(condition_text(*each) for each in target.within)
    return ", ".join(filter(None, [target.wording or target.text, among and f"among {among}"]))


class Subgroups:
    """Numbers the wordings that the page names. Those with the same conditions, in any order, share a group."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._words = spec, Vocabulary(spec)
        self._order = {name: place for place, name in enumerate(spec.split_order)}
        self._conditions: dict[tuple[str, str], int] = {}
        self._wordings: dict[tuple[int, ...], int] = {(): 0}
        self._groups: dict[frozenset[int], int] = {frozenset(): 0}
        self._numbers: dict[str, int] = {}

    def numbered(self, given: pl.Series) -> pl.Series:
        given = given.cast(pl.String).fill_null("")
        numbers = {text: self.number(text) for text in given.unique(maintain_order=True)}
        return given.replace_strict(numbers, return_dtype=pl.Int32).cast(pl.Int32).rename("subgroup")

    def groups(self) -> pl.Series:
        """Of each wording."""
        return pl.Series("group", [self._groups[frozenset(each)] for each in self._wordings], pl.Int32)

    def in_words(self, given: str) -> str:
        return "; ".join(self._wording(*each) for each in self._parsed(given))

    def frames(self) -> dict[str, pl.DataFrame]:
        conditions = [(each[0], condition_text(*each), self._wording(*each)) for each in self._conditions]
        wordings = pl.Series("conditions", [*map(list, self._wordings)], pl.List(pl.Int32))
        return {
            "conditions": pl.DataFrame(conditions, dict.fromkeys(["split", "name", "words"], pl.String), orient="row"),
            "subgroups": pl.DataFrame([wordings, self.groups()]),
        }

    def number(self, text: str) -> int:
        if text not in self._numbers:
            conditions = self._parsed(text)
            own = tuple(self._conditions.setdefault(each, len(self._conditions)) for each in conditions)
            if frozenset(own) not in self._groups:
                # The wording that stands for a group has the spec's order.
                places = {n: self._order.get(split, 0) for n, (split, _) in zip(own, conditions)}
                ordered = tuple(sorted(own, key=places.__getitem__))
                self._groups[frozenset(own)] = self._wordings.setdefault(ordered, len(self._wordings))
            self._numbers[text] = self._wordings.setdefault(own, len(self._wordings))
        return self._numbers[text]

    def _parsed(self, text: str) -> list[tuple[str, str]]:
        """As the spec spells them."""
        named = ((self._words.split(split) or split, branch) for split, branch in conditions_in(text) or ())
        return [(split, self._words.branch(self._words.split(split), branch) or branch) for split, branch in named]

    def _wording(self, split: str, branch: str) -> str:
        branches = self._spec.splits[split].branches if split in self._spec.splits else ()
        return next((each.wording for each in branches if each.name == branch), None) or f"{split}: {branch}"
