"""Guesses the figures of a pivot table, whose columns are subgroups or outcomes with a total beside them."""

from itertools import groupby

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.files.drafts.sheet_columns import SheetColumns
from ppa_lang.files.formats.headers import Parts, name_of
from ppa_lang.files.layouts.roles import Figure
from ppa_lang.files.layouts.vocabulary import TOTALS, UNNAMED
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold

_ALIKE = 20
"""A subgroup's figures are less than so many times its total's."""
_ROUNDED = 0.02


def pivot_figures(columns: SheetColumns, parts: dict[str, Parts]) -> dict[str, Figure]:
    """Empty, unless a column is a total."""
    parts = _up_to_their_totals(parts)
    totals = [name for name, own in parts.items() if _is_total(own[-1])]
    if not totals or len(parts) < len(totals) + 2:
        return {}
    whole, others = (np.array([columns.numbers(n) for n in parts if (n in totals) == flag]) for flag in (True, False))
    if is_a_whole(whole[~np.isnan(whole)]):
        return {n: Figure(name_of(own[:-1]) or UNNAMED, own[-1]) for n, own in parts.items() if n not in totals}
    if outcome_column(columns, list(parts)):
        return {name: Figure(UNNAMED, given=_conditions(own)) for name, own in parts.items()}
    is_sum = len(totals) == 1 and np.mean(np.isclose(np.nansum(others, axis=0), whole[0], _ROUNDED)) > 0.5
    if is_sum and is_a_whole(columns.of_everyone(totals[0])) and np.nanmax(whole) < 2:
        # The other columns are shares of everyone too, which no statement can say.
        return {totals[0]: Figure("share")}
    is_counted = (np.nan_to_num(others) % 1 == 0).all() and np.nanmax(others) < np.nanmax(whole)
    if is_counted or (is_sum and np.nanmax(whole) > 1):
        return {name: Figure("count", given=_conditions(own)) for name, own in parts.items()}
    size = {name: float(np.nanmean(np.abs(columns.numbers(name)))) for name in parts}
    if any(size[name] > _ALIKE * size[_total_of(name, parts)] for name in parts):
        return {}
    # A top row of labels that has no total names targets.
    if any(_is_total(own[0]) for own in parts.values()):
        return {name: Figure(UNNAMED, given=_conditions(own)) for name, own in parts.items()}
    return {name: Figure(own[0], given=_conditions(own[1:])) for name, own in parts.items()}


def outcome_column(columns: SheetColumns, names: list[str]) -> str | None:
    """The column that tells the rows apart, if each of these columns sums to a whole over them, or says so."""
    if len(columns.keys) != 1 or len(names) < 2:
        return None
    rows = ~columns.is_open(columns.keys[0])
    sums = (np.array([np.nansum(columns.numbers(name)[each]) for name in names]) for each in (rows, ~rows))
    return columns.keys[0] if any(map(is_a_whole, sums)) else None


def is_a_whole(totals: Floats) -> bool:
    return len(totals) > 0 and any(np.allclose(totals, unit, _ROUNDED, 0) for unit in (1, 100))


def _up_to_their_totals(parts: dict[str, Parts]) -> dict[str, Parts]:
    """What follows a group's closing total is no part of it, and neither is a column under no label."""
    kept, depth = dict[str, Parts](), max(map(len, parts.values()), default=0)
    for _, names in groupby(parts, lambda name: parts[name][:-1]):
        own = list(names)
        closing = next((n for n, name in enumerate(own) if n and _is_total(parts[name][-1])), len(own))
        kept |= {e: parts[e] for e in own[: closing + 1] if len(parts[e]) > 1 or depth == 1 or _is_total(parts[e][-1])}
    return kept


def _total_of(name: str, parts: dict[str, Parts]) -> str:
    """The one under the same labels, else the last."""
    totals = [other for other, own in parts.items() if _is_total(own[-1])]
    return next((other for other in totals if parts[other][:-1] == parts[name][:-1]), totals[-1])


def _is_total(label: str) -> bool:
    return fold(label) in TOTALS


def _conditions(parts: Parts) -> str:
    named = ((f"group{level + 1}" if level else "group", label) for level, label in enumerate(parts))
    return " & ".join(condition_text(split, label) for split, label in named if not _is_total(label))
