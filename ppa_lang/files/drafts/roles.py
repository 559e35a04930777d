"""Guesses which columns of a wide sheet are splits and which are figures, with no spec to go by."""

from __future__ import annotations

import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels
from ppa_lang.files.layouts.table import ABOUT_FIGURES
from ppa_lang.files.layouts.vocabulary import TOTALS
from ppa_lang.files.layouts.wide import Roles, holds_fractions
from ppa_lang.files.numbers import is_number, is_unanswered
from ppa_lang.language.names import fold
from ppa_lang.text import listed, printable, shown

RUN_NAMES = ("model", "run", "forecaster", "expert", "seed", "repeat", "trial", "prompt", "temperature")
_NOT_FIGURES = (*ABOUT_FIGURES, "sample", "id", "index", "row", "n", "grouping", "grouping_id", "level", "depth")


def guess_roles(sheet: Sheet) -> Roles:
    """A split is a column that the rows need in order to differ, and that some row leaves open."""
    labels = pl.DataFrame([as_labels(column) for column in sheet.frame])
    labels = labels.filter(pl.any_horizontal(pl.all().is_not_null()))
    distinct = {column.name: column.unique().cast(pl.String) for column in labels}
    numeric = [name for name, cells in distinct.items() if _all_numbers(cells)]
    certain = [
        name for name in numeric if fold(name) in ("share", "count") or "." in name or holds_fractions(labels[name])
    ]
    # Where rows repeat without them, columns of a few numbers are codes (1.0 and 2.0, as pandas writes them) or
    # settings.
    keys = [name for name in distinct if name not in certain and distinct[name].drop_nulls().len()]
    for name in certain:
        few = 2 * len(distinct[name]) <= labels.height + 2 and "." not in name and fold(name) not in ("share", "count")
        whole = distinct[name].drop_nulls().str.contains(r"^-?\d+(\.0)?$").all()
        if (
            few
            and (whole or fold(name) in RUN_NAMES or name != certain[-1])
            and _rows(labels, [*keys, name]) > _rows(labels, keys)
        ):
            keys.append(name)
    # A number that differs in every row is a figure or a row's number; such text is a caption, if others can do
    # without it.
    telling = [name for name in keys if len(distinct[name]) < labels.height or _is_open(distinct[name])]
    keys = telling or [name for name in keys if name not in numeric][:1]
    for name in sorted(keys, key=lambda name: name in numeric)[::-1]:
        fewer = [other for other in keys if other != name]
        if fewer and _rows(labels, fewer) == _rows(labels, keys):
            keys = fewer

    candidates = [name for name in keys if fold(name) not in (*RUN_NAMES, "sample")]
    splits = [name for name in candidates if _is_open(distinct[name])] or candidates
    figures = {
        name: _figure(name, numeric)
        for name in numeric
        if name not in keys
        and fold(name) not in (*_NOT_FIGURES, *RUN_NAMES)
        and not name.startswith(("column ", "Unnamed: "))
    }
    if not figures:
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: no column holds estimates. The columns are "
            f"{listed([*map(shown, distinct)])}; the long layout has `target`, `given`, `outcome` and `value`."
        )
    return Roles(splits, figures)


def _rows(labels: pl.DataFrame, columns: list[str]) -> int:
    return labels.select(columns).n_unique() if columns else 1


def _all_numbers(cells: pl.Series) -> bool:
    """A stray note among many numbers is an invalid row to report later, not a reason to lose the column."""
    answered = cells.filter(~is_unanswered(cells) & ~cells.str.contains(r"^\W+$").fill_null(False))
    return len(answered) > 0 and is_number(answered).mean() >= 0.9 and not _is_open(answered)


def _is_open(cells: pl.Series) -> bool:
    return bool(cells.fill_null("").str.to_lowercase().is_in(TOTALS).any())


def _figure(column: str, others: list[str]) -> tuple[str, str]:
    if fold(column) in ("share", "count"):
        return fold(column), ""
    target, _, outcome = column.partition(".")
    return (target, outcome) if target and outcome and target not in others else (column, "")
