"""Guesses the figures of a pivot table, whose columns are subgroups or outcomes with a total beside them."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.headers import Parts
from ppa_lang.files.layouts.roles import Figure
from ppa_lang.files.layouts.vocabulary import TOTALS, UNNAMED
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold

_ALIKE = 20


def pivot_figures(sheet: Sheet, numbers: dict[str, Floats]) -> dict[str, Figure]:
    """Empty, unless a column is a total."""
    parts = _up_to_their_totals({name: sheet.parts.get(name) or (name,) for name in numbers})
    totals = [name for name, own in parts.items() if _is_total(own[-1])]
    if not totals or len(parts) < len(totals) + 2:
        return {}
    whole, others = (np.array([numbers[n] for n in parts if (n in totals) == flag]) for flag in (True, False))
    whole = whole[~np.isnan(whole)]
    if any(np.allclose(whole, unit, rtol=0.02) for unit in (1, 100)):
        return {n: Figure(".".join(own[:-1]) or UNNAMED, own[-1]) for n, own in parts.items() if n not in totals}
    if (np.nan_to_num(others) % 1 == 0).all() and np.nanmax(others) < whole.max():
        return {name: Figure("count", given=_conditions(own)) for name, own in parts.items()}
    # Subgroups' figures are not far above their total's.
    size = {name: float(np.nanmean(np.abs(numbers[name]))) for name in parts}
    if any(size[name] > _ALIKE * size[_total_of(name, parts)] for name in parts):
        return {}
    # A top row of labels that has no total names targets.
    if any(_is_total(own[0]) for own in parts.values()):
        return {name: Figure(UNNAMED, given=_conditions(own)) for name, own in parts.items()}
    return {name: Figure(own[0], given=_conditions(own[1:])) for name, own in parts.items()}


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
