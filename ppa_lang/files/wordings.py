"""The text of a `given`, to conditions and back."""

import re
from functools import cache

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, spans
from ppa_lang import limits
from ppa_lang.files.columns import coded, texts
from ppa_lang.graph.space import NO_CONDITION, Space
from ppa_lang.language.names import Names, quote, unquote
from ppa_lang.text import shown

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# A quote protects an `&` only where it opens a name.
_CONDITION = re.compile(rf"(?:\s*{_QUOTED})?[^&=]*(?:=\s*{_QUOTED})?[^&]*", re.DOTALL)
_SIDES = re.compile(rf"\s*({_QUOTED}\s*|[^=]*)=(.*)", re.DOTALL)


def parse_wordings(space: Space, given: pl.Series) -> tuple[Ints, dict[int, str]]:
    """Each text's conditions, and the cause for each text that names no subgroup."""
    given = given.str.strip_chars()
    pieces = given.str.split("&")
    quoted = np.flatnonzero(given.str.contains('"', literal=True).to_numpy())
    if len(quoted):
        order = np.arange(len(given))
        order[quoted] = len(given) + np.arange(len(quoted))
        pieces = pl.concat([pieces, pl.Series([_split_quoted(text) for text in given.gather(quoted)])]).gather(order)
    counts = pieces.list.len().to_numpy().astype(np.int64)
    owner, position = spans(np.zeros(len(counts), np.int64), counts)
    piece = coded(pieces.explode(empty_as_null=False))

    reader = _ConditionReader(space)
    read = [reader.read(text) for text in piece.labels]
    conditions = np.array([each if isinstance(each, int) else NO_CONDITION for each in read], np.int32)[piece.codes]
    everyone = np.zeros(len(given), np.bool_)
    everyone[owner] = np.array([*map(_is_everyone, piece.labels)], np.bool_)[piece.codes] & (counts[owner] == 1)

    bad = np.flatnonzero((conditions < 0) & ~everyone[owner])[::-1]
    causes = {text: str(read[code]) for text, code in zip(owner[bad].tolist(), piece.codes[bad].tolist())}
    causes |= dict.fromkeys(np.flatnonzero(counts > limits.NESTING).tolist(), f"more than {limits.NESTING} conditions")
    usable = ~everyone
    usable[list(causes)] = False
    wordings = np.full((len(given), int(counts[usable].max(initial=0))), NO_CONDITION, np.int32)
    kept = usable[owner]
    wordings[owner[kept], position[kept]] = conditions[kept]
    return wordings, causes


def wording_texts(space: Space, wordings: Ints) -> pl.Series:
    if not wordings.size:
        return pl.repeat("", len(wordings), eager=True)
    labels = pl.Series([condition_text(*condition) for condition in space.conditions])
    columns = [texts(labels, conditions) for conditions in wordings.T]
    return pl.select(pl.concat_str(columns, separator=" & ", ignore_nulls=True)).to_series()


def condition_text(split: str, branch: str) -> str:
    return f"{_spelled(split, '&=')}={_spelled(branch, '&')}"


def conditions_in(given: str) -> list[tuple[str, str]] | None:
    """The names in a `given`, with no spec to go by. None if it is not conditions."""
    if _is_everyone(given.strip()):
        return []
    sides = [_SIDES.fullmatch(piece) for piece in (_split_quoted(given) if '"' in given else given.split("&"))]
    found = [(_name(each[1]), _name(each[2])) for each in sides if each]
    return found if len(found) == len(sides) and all(split and branch for split, branch in found) else None


def _is_everyone(given: str) -> bool:
    return given.lower() in ("", "all")


def _spelled(name: str, special: str) -> str:
    plain = name == name.strip() and not name.startswith('"') and not any(char in name for char in special)
    return name if plain else quote(name)


def _split_quoted(text: str) -> list[str]:
    pieces, start = [], 0
    while start <= len(text) and (match := _CONDITION.match(text, start)):
        pieces.append(match.group())
        start = match.end() + 1
    return pieces


class _ConditionReader:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.splits = Names(split.name for split in space.splits)
        self.branches = cache(lambda split: Names(branch.name for branch in space.splits[split].branches))

    def read(self, text: str) -> int | str:
        """The condition's number, or what is wrong with it."""
        sides = _SIDES.fullmatch(text)
        if not sides:
            return self._not_a_condition(text.strip())
        split_name, branch_name = (_name(side) for side in sides.groups())
        split = self.splits.find(split_name)
        if split is None:
            return self.splits.complaint(split_name, "a split of the spec")
        branch = self.branches(split).find(branch_name)
        if branch is None and branch_name.endswith(".0"):
            branch = self.branches(split).find(branch_name.removesuffix(".0"))
        if branch is not None:
            return int(self.space.first_condition[split]) + branch
        complaint = self.branches(split).complaint(branch_name, f"a branch of {shown(self.splits.known[split])}")
        if any(name.startswith(branch_name) and "&" in name for name in self.branches(split).known):
            return complaint + " Put a name that holds `&` in quotes."
        return f"{complaint} Join conditions with `&`." if "=" in branch_name.lstrip("<>=") else complaint

    def _not_a_condition(self, text: str) -> str:
        if not text:
            return "an `&` has no condition beside it"
        owner = next(
            (index for index in range(len(self.splits.known)) if self.branches(index).find(text) is not None), None
        )
        example = "`split=branch`" if owner is None else shown(f"{self.splits.known[owner]}={text}")
        return f"{shown(text)} is not a condition. Write {example}."


def _name(side: str) -> str:
    side = side.strip()
    return unquote(side) if re.fullmatch(_QUOTED, side) else side
