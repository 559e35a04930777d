"""The two header rows of a crosstab: splits over their branches."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.headers import names_only_the_stub
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import looks_like_a_number
from ppa_lang.language.names import fold, quote
from ppa_lang.text import printable, shown

Rows = Sequence[Sequence[str]]
CAPTIONS = ("question", "questions", "answer", "answers", "response", "option")
_FRACTION = re.compile(r"[\d.,]+\s*%|\d*[.,]\d+")


class Banner(NamedTuple):
    """The row of splits (that of branches follows), and the first column of figures."""

    row: int
    column: int

    def asks_any(self, top: Rows, words: Vocabulary) -> bool:
        """Whether a target of the spec stands down the side."""
        return any(words.target(" ".join(row[0].split())) for row in top[self.row + 2 :])

    def is_of_a_pivot(self, top: Rows) -> bool:
        """A pivot table names its columns on the left, and has no questions in them."""
        captions, rows = top[self.row + 1][: self.column], [row for row in top[self.row + 2 :] if any(row)]
        stubs = [n for n, row in enumerate(rows[:-1]) if names_only_the_stub(row) and any(rows[n + 1][self.column :])]
        if stubs in ([0], [1]) and all(re.fullmatch(r"\w+", each) for each in rows[stubs[0]][: self.column]):
            return True
        if self.column == 1:
            return not any(not any(row[1:]) and any(after[1:]) for row, after in pairwise(rows))
        return all(captions) and not any(fold(each) in CAPTIONS for each in captions)

    def subgroups(self, top: Rows, words: Vocabulary, place: str) -> dict[int, tuple[str, str] | None]:
        """The split and the branch over each column, as they were typed. None over everyone's."""
        splits, branches = ([" ".join(cell.split()) for cell in top[self.row + below]] for below in (0, 1))
        found, split, totals = dict[int, tuple[str, str] | None](), "", set[str]()
        for column in range(self.column, len(splits)):
            split, branch = splits[column] or split, branches[column]
            if not (splits[column] or branch):
                continue
            is_merged = branch == splits[column] and not words.split(split) and not _goes_on(splits, branches, column)
            if split and not words.is_total(words.split(split), branch) and not is_merged:
                found[column] = split, branch
                continue
            found[column] = None
            totals |= {label for label in [branch or split] if not words.is_total(None, label)}
        if len(totals) > 1:
            one, other, *_ = sorted(totals)
            raise DumpError(
                f"{printable(place)}: both {shown(one)} and {shown(other)} look like everyone's column. Put a split's "
                f"name over a subgroup's, or if both are, add {shown(f'everyone {quote(one)}')} to the spec."
            )
        return found


def find_banner(top: Rows) -> Banner | None:
    for index, (splits, branches) in enumerate(pairwise(top)):
        columns = [
            column
            for column in range(1, len(splits))
            if (splits[column] or branches[column])
            and fold(splits[column] or branches[column]) not in CAPTIONS
            and any(looks_like_a_number(row[column]) for row in top[index + 2 :])
        ]
        if not columns or columns[0] > 2 or not any(splits[columns[0] :]):
            continue
        across, under = splits[columns[0] :], branches[columns[0] :]
        spans = any(under[n] and any(across[: n + 1]) and _goes_on(across, under, n) for n in range(len(under)))
        names_only = not any(_FRACTION.fullmatch(cell) for cell in (*across, *under))
        return Banner(index, columns[0]) if spans and names_only else None
    return None


def _goes_on(splits: Sequence[str], branches: Sequence[str], column: int) -> bool:
    """A split's name stands over its first branch only, or is repeated over each."""
    return column + 1 < len(splits) and bool(branches[column + 1]) and splits[column + 1] in ("", splits[column])
