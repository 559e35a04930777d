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


class _Size(NamedTuple):
    line: int
    branch: str
    text: str | None


def margins_table(sheet: Sheet, columns: MarginColumns, words: Vocabulary) -> Table:
    rows: list[Row] = []
    for name, sizes in _by_split(sheet, columns).items():
        split = words.split(name) or _split_with([each.branch for each in sizes], words) or name
        unlisted = _unlisted(split, sizes, words)
        sizes = [each for each in sizes if each not in unlisted]
        # The share of the rest needs no row: it is what the others leave.
        if unlisted and columns.target == "count":
            sizes.append(_Size(unlisted[0].line, UNLISTED, _total(unlisted, sheet)))
        for line, branch, size in sizes:
            condition = words.condition(split, branch)
            given, outcome = ("", condition) if columns.target == "share" else (condition, "")
            rows.append((line, columns.target, given, outcome, size))
    return table_of(sheet.name, rows, sheet.separator)


def _by_split(sheet: Sheet, columns: MarginColumns) -> dict[str, list[_Size]]:
    splits, branches = (as_labels(sheet.frame[name]).to_list() for name in (columns.split, columns.branch))
    sizes, found = as_values(sheet.frame[columns.size]).cast(pl.String), dict[str, list[_Size]]()
    for line, split, branch, size in zip(sheet.lines.tolist(), splits, branches, sizes):
        if split or branch:
            found.setdefault(split or "", []).append(_Size(line, branch or "", size))
    return found


def _unlisted(split: str, sizes: list[_Size], words: Vocabulary) -> list[_Size]:
    """The values that the spec lacks, if all its own branches are there. Otherwise one may be a branch, misspelt."""
    if words.branch(words.split(split), UNLISTED) is None:
        return []
    found = {words.branch(split, each.branch) for each in sizes} - {None, UNLISTED}
    if len(found) < len(words.splits[split].branches) - 1:
        return []
    return [each for each in sizes if not words.branch(split, each.branch)]


def _total(counts: list[_Size], sheet: Sheet) -> str:
    read = parse_numbers(pl.Series([each.text for each in counts], dtype=pl.String), sheet.separator, None)
    if len(read.unreadable) or len(read.ambiguous):
        place = f"{printable(sheet.name)}:{counts[0].line}"
        raise DumpError(f"{place}: write the counts of values that the spec lacks as plain digits")
    return f"{read.value.sum():.15g}"


def _split_with(branches: list[str], words: Vocabulary) -> str | None:
    """The one split all of whose listed branches are among these."""
    found = [
        name
        for name, split in words.splits.items()
        if {words.branch(name, text) for text in branches} >= {branch.name for branch in split.branches} - {UNLISTED}
    ]
    return found[0] if len(found) == 1 else None
