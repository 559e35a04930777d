"""The wide layout: a row for each subgroup, a column for each split and for each figure."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, number
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import LABEL, coded, distinct_rows, texts
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table, WideCells
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import is_number, is_unanswered
from ppa_lang.language.names import fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import Spec
from ppa_lang.text import listed, printable, shown


class Roles(NamedTuple):
    splits: list[str]
    """Columns, in the order in which their conditions are worded."""
    figures: dict[str, tuple[str, str]]
    """Each column's target and outcome."""


def roles_in(spec: Spec, sheet: Sheet, words: Vocabulary) -> Roles:
    """A wide row does not say in which order its conditions were put, so they take the spec's."""
    order = list(dict.fromkeys([*(name for structure in spec.structures for name in structure.splits), *spec.splits]))
    splits = {column: split for column in sheet.frame.columns if (split := words.split(column))}
    figures = {
        column: found for column in sheet.frame.columns if column not in splits and (found := figure_of(column, words))
    }
    if not figures:
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: no column is a target of the spec, `share` or `count`, "
            f"and there is no "
            f"long layout of `target`, `given`, `outcome` and `value`. The columns are "
            f"{listed([*map(shown, sheet.frame.columns)])}."
        )
    return Roles(sorted(splits, key=lambda column: order.index(splits[column])), figures)


def figure_of(column: str, words: Vocabulary) -> tuple[str, str] | None:
    if fold(column) in ("share", "count"):
        return fold(column), ""
    if target := words.target(column):
        return target.name, "mean" * (target.kind == "numeric")
    cuts = [index for index, character in enumerate(column) if character == "."]
    found = ((target, column[cut + 1 :]) for cut in reversed(cuts) if (target := words.target(column[:cut])))
    return next(((target.name, words.outcome(target, outcome)) for target, outcome in found), None)


def wide_table(sheet: Sheet, roles: Roles, words: Vocabulary) -> Table:
    frame, columns = sheet.frame, list(roles.figures)
    others = {column.name: as_labels(column) for column in frame if column.name not in roles.figures}
    conditions = [_conditions(others.pop(name), words) for name in roles.splits]
    given = (
        pl.select(pl.concat_str(conditions, separator=" & ", ignore_nulls=True)).to_series()
        if conditions
        else pl.repeat("", frame.height, eager=True)
    )
    cells = [as_values(frame[name]) for name in columns]
    cells = cells if all(each.dtype == cells[0].dtype for each in cells) else [each.cast(pl.String) for each in cells]

    blank = np.column_stack([is_unanswered(each).to_numpy() for each in cells]).reshape(frame.height, len(cells))
    targets, outcomes = (list(each) for each in zip(*roles.figures.values()))
    # A blank cell keeps its place, to be filled in; but a target is not asked outside the subgroup that it is within.
    everywhere = np.array([not (name in words.targets and words.targets[name].within) for name in targets])
    row, column = np.nonzero((~blank | everywhere) & ~blank.all(axis=1, keepdims=True))
    _refuse_twins(sheet, pl.DataFrame([given.rename(""), *others.values()]), np.unique(row))
    share = pl.Series(np.array([name == "share" for name in targets])[column])
    subgroup, nothing = given.replace("", None).cast(LABEL).gather(row), pl.Series([None], dtype=LABEL)
    long = {
        "target": pl.Series(targets, dtype=LABEL).gather(column),
        "given": nothing.zip_with(share, subgroup),
        "outcome": subgroup.zip_with(share, pl.Series([each or None for each in outcomes], dtype=LABEL).gather(column)),
        "value": pl.concat([each.rename("") for each in cells]).gather(column * frame.height + row),
    }
    kept = {
        "sample" if fold(name) == "sample" else name: labels.gather(row)
        for name, labels in others.items()
        if fold(name) == "sample" or fold(name) not in DUMP_COLUMNS
    }
    unused = tuple(
        name
        for name, labels in others.items()
        if labels.count()
        and is_number(labels.unique().drop_nulls().cast(pl.String)).mean() > 0.5
        and fold(name) not in ("sample", *ABOUT_FIGURES)
    )
    return Table(
        sheet.name,
        pl.DataFrame(kept | long),
        sheet.lines[row],
        sheet.separator,
        WideCells(frame, columns, row, column),
        unused=unused,
    )


def _refuse_twins(sheet: Sheet, keys: pl.DataFrame, rows: Ints) -> None:
    """A blank means everyone, so it cannot also stand for a missing value or for the cell above."""
    subgroup, first = number(distinct_rows(keys[rows], len(rows))[0])
    if len(first) < len(rows):
        again = int(np.argmax(first[subgroup] != np.arange(len(rows))))
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.lines[rows[again]]}: this row names the same subgroup as line "
            f"{sheet.lines[rows[first[subgroup[again]]]]}. A blank cell means everyone: fill in merged cells, and give "
            "missing values a name. If the rows are repeats, number them in a column `sample`."
        )


def holds_fractions(labels: pl.Series) -> bool:
    """Whether a column looks like estimates, and not like names or codes."""
    distinct = labels.unique().cast(pl.String)
    distinct = distinct.filter(~is_unanswered(distinct))
    return bool(distinct.str.contains(r"[.,%$€£]\d|\d%|e-\d").any() and is_number(distinct).all())


def _conditions(column: pl.Series, words: Vocabulary) -> pl.Series:
    (codes, labels), split = coded(column), words.split(column.name)
    total = np.array([words.is_total(split, label) for label in labels], np.bool_)
    return texts([words.condition(column.name, label) for label in labels], np.where(total[codes], -1, codes))
