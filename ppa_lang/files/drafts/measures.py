"""Guesses which figure each column of numbers holds. One that cannot be told is left out."""

import numpy as np

from ppa_lang.files.drafts.column_names import (
    OF_A_SAMPLE,
    OF_COUNTS,
    OF_MEANS,
    OF_OTHER_STATISTICS,
    OF_SPREADS,
    has_word,
    words_of,
)
from ppa_lang.files.drafts.pivots import is_a_whole, pivot_figures
from ppa_lang.files.drafts.sheet_columns import SheetColumns
from ppa_lang.files.formats.headers import Parts, name_of
from ppa_lang.files.layouts.roles import MOMENT_NAMES, Figure
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold
from ppa_lang.language.spec import SIZES


def guess_figures(columns: SheetColumns, names: list[str]) -> dict[str, Figure]:
    parts = {name: columns.sheet.parts.get(name) or (name,) for name in names}
    of_means = {
        _subject(name): name for name in names if not has_word(name, {*OF_SPREADS, *OF_OTHER_STATISTICS, "count"})
    }
    beside = {name: of_means[_subject(name)] for name in names if of_means.get(_subject(name), name) != name}
    beside = {name: mean for name, mean in beside.items() if _statistic(name) and fold(name) != "count"}
    plain = {name: _without_mean(own) for name, own in parts.items() if name not in beside}
    figures = pivot_figures(columns, plain) or _by_their_names(columns, plain)
    for name, mean in beside.items():
        if mean in figures and (own := _beside(figures[mean], _statistic(name))) not in figures.values():
            figures[name] = own
    return {name: figures[name] for name in names if name in figures}


def _subject(name: str) -> str:
    """What a statistic is of: `pay` in `pay_sd`, and in `mean.pay`."""
    return " ".join(word for word in words_of(name) if word not in {*OF_MEANS, *OF_SPREADS, "count"})


def _statistic(name: str) -> str:
    """`sd`, `variance` or `count`, if the name says so."""
    return next((OF_SPREADS.get(word, word) for word in words_of(name) if word in {*OF_SPREADS, "count"}), "")


def _beside(mean: Figure, statistic: str) -> Figure:
    return Figure("count", given=mean.given) if statistic == "count" else mean._replace(outcome=statistic)


def _without_mean(parts: Parts) -> Parts:
    return parts[1:] if len(parts) > 1 and fold(parts[0]) == "mean" else parts


def _by_their_names(columns: SheetColumns, parts: dict[str, Parts]) -> dict[str, Figure]:
    figures = {name: Figure(fold(name)) for name in parts if fold(name) in SIZES}
    sums = [name for name in parts if name not in figures and _holds_sums(columns, name)]
    for name in (name for name in parts if name not in figures and name not in sums):
        if not _is_another_statistic(name, list(parts)):
            figures[name] = _named_figure(name_of(parts[name]), list(parts))
    shares = [name for name in sums if is_a_whole(columns.of_everyone(name)) and not has_word(name, OF_COUNTS)]
    if shares and Figure("share") not in figures.values():
        figures[shares[0]] = Figure("share")
    counts = [name for name in sums if name not in shares and (columns.of_everyone(name) > 1).any()]
    has_targets = any(each.target not in SIZES for each in figures.values())
    if len(counts) > 1 and not figures and not any(has_word(name, OF_COUNTS) for name in counts):
        # Each column is taken for a population of its own, so that each must add up.
        return {name: Figure("count", given=condition_text("group", name)) for name in counts}
    # Numbers of respondents are often unweighted, and then not the shares that the targets' figures have.
    counts = [name for name in counts if not has_targets or _is_of_members(name)]
    if counts and Figure("count") not in figures.values() and not (has_targets and Figure("share") in figures.values()):
        figures[max(counts, key=lambda name: float(np.nansum(columns.numbers(name))))] = Figure("count")
    return figures


def _holds_sums(columns: SheetColumns, name: str) -> bool:
    """Figures up to 100 that add up may be percentages that should not, unless they add up to the whole."""
    top, value = columns.of_everyone(name), columns.numbers(name)
    is_named = has_word(name, OF_COUNTS | OF_A_SAMPLE) and not has_word(name, {*OF_MEANS, "per"})
    if np.nanmin(value, initial=0) < 0 or not len(top):
        return False
    if is_named and columns.is_whole(name) and top.max() >= np.nanmax(value):
        return True
    if is_a_whole(top):
        return columns.adds_up(name) or bool(np.nanmedian(value) < top.max() / 2)
    return bool(top.max() > 100) and columns.adds_up(name)


def _is_of_members(name: str) -> bool:
    return has_word(name, OF_COUNTS) and fold(name) != "n" and not has_word(name, OF_A_SAMPLE)


def _is_another_statistic(name: str, others: list[str]) -> bool:
    """`size.max` is an outcome, unless its target has a mean too."""
    target, _, outcome = name.partition(".")
    is_outcome = outcome[:1].strip() and not {target, f"{target}.mean"} & {*others}
    return has_word(target if is_outcome else name, {*OF_OTHER_STATISTICS, *OF_SPREADS} - {"weight"})


def _named_figure(name: str, others: list[str]) -> Figure:
    target, _, outcome = name.partition(".")
    if not target or not outcome[:1].strip() or (target in others and fold(outcome) not in MOMENT_NAMES):
        return Figure(name)
    return Figure(target, MOMENT_NAMES.get(fold(outcome), outcome))
