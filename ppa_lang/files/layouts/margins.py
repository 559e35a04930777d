"""A table of margins: a row for each branch of each split, with its share or count."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.table import Row, Table, table_of
from ppa_lang.files.layouts.vocabulary import UNLISTED, Vocabulary
from ppa_lang.files.numbers import parse_numbers
from ppa_lang.language.names import fold
from ppa_lang.text import printable


class MarginColumns(NamedTuple):
    split: str
    branch: str
    size: str
    target: str


def margin_columns(header: Sequence[str]) -> MarginColumns | None:
    """A share comes before a count, which is often of respondents and unweighted."""

    def first(pattern: str) -> str | None:
        return next((name for name in header if re.fullmatch(pattern, fold(name))), None)

    split, branch = first("attribute|split|variable|dimension"), first("value|branch|category|level|group")
    share, count = first("(weighted[ _])?(share|proportion)"), first("weighted[ _](n|count)") or first("n|count")
    size = share or count
    known = [name for name in header if re.search("(^|[ _])(n|count|share|proportion)$", fold(name))]
    if not (split and branch and size) or len(header) > len(known) + 2:
        return None
    return MarginColumns(split, branch, size, "share" if share else "count")


def margins_table(sheet: Sheet, columns: MarginColumns, words: Vocabulary) -> Table:
    labels = [as_labels(sheet.frame[name]).to_list() for name in columns[:2]]
    groups: dict[str, list[tuple[int, str, str | None]]] = {}
    for line, split, branch, size in zip(
        sheet.lines.tolist(), *labels, as_values(sheet.frame[columns.size]).cast(pl.String)
    ):
        if split or branch:
            groups.setdefault(split or "", []).append((line, branch or "", size))
    rows: list[Row] = []
    for text, group in groups.items():
        split = words.split(text) or _split_with([branch for _, branch, _ in group], words) or text
        catches_rest = words.branch(words.split(split), UNLISTED) is not None
        rest = [each for each in group if catches_rest and not words.branch(split, each[1])]
        # Values go to the rest only if every listed branch is there. Otherwise one may be a branch, misspelt.
        if (
            rest
            and len({words.branch(split, branch) for _, branch, _ in group} - {None, UNLISTED})
            < len(words.splits[split].branches) - 1
        ):
            rest = []
        if rest and columns.target == "count":
            sizes = parse_numbers(pl.Series([size for _, _, size in rest], dtype=pl.String), sheet.separator, None)
            if len(sizes.unreadable) or len(sizes.ambiguous):
                raise DumpError(
                    f"{printable(sheet.name)}:{rest[0][0]}: write the counts of values that the spec lacks as "
                    f"plain digits"
                )
            group = [*group, (rest[0][0], UNLISTED, f"{sizes.value.sum():.15g}")]
        # The share of the rest needs no row: it is what the others leave.
        for line, branch, size in (each for each in group if each not in rest):
            condition = words.condition(split, branch)
            rows.append(
                (line, "share", "", condition, size)
                if columns.target == "share"
                else (line, "count", condition, "", size)
            )
    return table_of(sheet.name, rows, sheet.separator)


def _split_with(branches: list[str], words: Vocabulary) -> str | None:
    """The one split all of whose listed branches are among these."""
    found = [
        name
        for name, split in words.splits.items()
        if {words.branch(name, text) for text in branches} >= {branch.name for branch in split.branches} - {UNLISTED}
    ]
    return found[0] if len(found) == 1 else None
