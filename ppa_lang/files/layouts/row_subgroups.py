"""The subgroup that each row of a sheet names in its columns of splits."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask, offsets, spans
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import Coded, coded, relabelled, texts
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels
from ppa_lang.files.layouts.roles import Roles
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.wordings import condition_text
from ppa_lang.text import printable, shown


class RowSubgroups(NamedTuple):
    """A row comes once for each subgroup that it names: a label may be a branch of two splits."""

    row: Ints
    wording: pl.Series
    """Null for everyone."""
    cause: pl.Series
    """Why the row names none, or null."""


def row_subgroups(sheet: Sheet, roles: Roles, words: Vocabulary, rows: Ints) -> RowSubgroups:
    """Of these rows."""
    branches = {branch.name for split in words.splits.values() for branch in split.branches}
    columns = {
        name: coded(without_subtotals(as_labels(sheet.frame[name]), branches).gather(rows)) for name in roles.splits
    }
    place, conditions, causes = np.arange(len(rows)), list[pl.Series](), list[pl.Series]()
    for name, (codes, labels) in columns.items():
        meanings = [_conditions(label, roles.splits[name], words) for label in labels]
        ways = np.array([len(each) for each in meanings], np.int64)
        earlier, way = spans(offsets(ways)[codes[place]], ways[codes[place]])
        if len(earlier) > len(place):
            place, conditions, causes = place[earlier], *([e[earlier] for e in own] for own in (conditions, causes))
        for found, own in zip((conditions, causes), zip(*(each for meaning in meanings for each in meaning))):
            found.append(pl.Series(own, dtype=pl.String)[way])
    _refuse_blanks_under_a_branch(sheet, roles, words, columns, rows)
    nothing = texts([], np.full(len(place), -1))
    wording = pl.select(pl.concat_str(nothing, *conditions, separator=" & ", ignore_nulls=True)).to_series()
    return RowSubgroups(rows[place], wording.replace("", None), pl.select(pl.coalesce(nothing, *causes)).to_series())


def without_subtotals(labels: pl.Series, branches: Collection[str] = ()) -> pl.Series:
    """Excel calls the subtotal of the rows of `North` so: `North Total`."""

    def shortened(distinct: pl.Series) -> pl.Series:
        short = distinct.str.strip_suffix(" Total")
        return short.zip_with(short.is_in(distinct.implode()) & ~distinct.is_in([*branches]), distinct)

    return relabelled(labels, shortened)


def _conditions(label: str, splits: tuple[str, ...], words: Vocabulary) -> list[tuple[str | None, str | None]]:
    """Each that the label stands for, or why it stands for none."""
    found: dict[object, str] = {}
    for split in (words.splits[name] for name in splits if name in words.splits):
        if name := words.branch(split.name, label):
            # The same values of one attribute are one subgroup, whichever split names them.
            values = next(each.values for each in split.branches if each.name == name) if len(splits) > 1 else None
            found.setdefault((split.axis, values, split.within), condition_text(split.name, name))
    if found:
        return [(each, None) for each in found.values()]
    if words.is_total(None, label):
        return [(None, None)]
    return [(condition_text(splits[0], label), words.no_branch(splits, label) if words.spec else None)]


def _refuse_blanks_under_a_branch(
    sheet: Sheet, roles: Roles, words: Vocabulary, columns: dict[str, Coded], rows: Ints
) -> None:
    """A merged cell that is saved as CSV leaves blanks. They are suspect where a word stands for everyone."""

    def where(name: str, test: list[bool]) -> Mask:
        return np.array(test, np.bool_)[columns[name].codes]

    blank = {name: where(name, [not label for label in each.labels]) for name, each in columns.items()}
    if all(each.any() for each in blank.values()):
        return
    for name in (name for name in columns if blank[name].any()):
        total = where(name, [_conditions(e, roles.splits[name], words) == [(None, None)] for e in columns[name].labels])
        if (total & ~blank[name]).any() and len(under := np.flatnonzero(blank[name][1:] & ~total[:-1])):
            above = columns[name].labels[int(columns[name].codes[under[0]])]
            raise DumpError(
                f"{printable(sheet.name)}:{sheet.lines[rows[under[0] + 1]]}: the blank in {shown(name)} could mean "
                f"everyone, or {shown(above)} as in the row above. Fill it in."
            )
