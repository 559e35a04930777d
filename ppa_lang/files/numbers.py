"""Numbers as people type them."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.files.columns import coded

UNANSWERED = ["", "na", "n/a", "nan", "null", "#n/a"]
WORKBOOK = "workbook"
"""In place of a file's separator. Its number cells have points, whatever mark its typed text has."""
_SUPPRESSED = r"(?i)^\s*([-–—*†‡.…:]*|[sx]|[\[(][a-z]{1,2}[\])]|<\s*[\d.,]+\s*%?)\s*$"
_NUMBER = re.compile(r"[<>]?\s*[-$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*%?")
_DECORATION = r"^([+-]?)\s*(?:US)?[$€£¥]|\s*[$€£¥%]$"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{point}]\d+)?$"
_INTERVAL = r"^(?<low>.*[^.\s])\s*\.\.\s*(?<high>[^.\s].*)$"
_EITHER = r"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


class Numbers(NamedTuple):
    value: Floats
    """NaN where the question was not answered. Where `ambiguous`, the mark is taken for a decimal one."""
    bare: Mask
    """Whether the number came without a percent sign."""
    unreadable: Ints
    ambiguous: Ints
    """The rows like 1,234, whose mark may be a decimal one or may group thousands."""
    half_width: Floats | None = None
    """If there are intervals. The value of one is its midpoint."""


def is_unanswered(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        return cells.is_null() | cells.is_nan()
    return cells.fill_null("").str.strip_chars().str.to_lowercase().is_in(UNANSWERED)


def without_marks(cells: pl.Series) -> pl.Series:
    """A published table has a mark such as `*`, `..`, `(X)` or `<1%` where it gives no figure."""
    if cells.dtype.is_numeric() or not (is_mark := cells.str.contains(_SUPPRESSED)).any():
        return cells
    return cells.set(is_mark.fill_null(False), None)


def looks_like_a_number(cell: str) -> bool:
    """A quick test, for finding a header."""
    return bool(_NUMBER.fullmatch(cell))


def is_number(cells: pl.Series) -> Mask:
    return ~np.isnan(parse_figures(cells, None, None).value)


def parse_figures(column: pl.Series, separator: str | None, decimal: str | None) -> Numbers:
    """Numbers, and intervals such as `0.4..0.6` and `40..60%`."""
    found = parse_numbers(column, separator, decimal)
    if not len(found.unreadable):
        return found
    text = column.cast(pl.String).str.strip_chars()
    low, high = text.str.extract_groups(_INTERVAL).struct.unnest()
    if not len(rows := high.is_not_null().arg_true().to_numpy()):
        return found
    low = (low.str.strip_suffix("%") + "%").zip_with(high.str.ends_with("%").fill_null(False), low)
    ends = parse_numbers(pl.concat([low.fill_null(text), high.drop_nulls().rename(low.name)]), separator, decimal)
    (value, highs), row = np.split(ends.value, [len(text)]), np.append(np.arange(len(text)), rows)
    half_width = np.zeros(len(text))
    half_width[rows] = (highs - value[rows]) / 2
    odd = rows[~(half_width[rows] >= 0) | (ends.bare[rows] != ends.bare[len(text) :])]
    value[rows], half_width[odd] = (value[rows] + highs) / 2, 0
    unreadable = np.union1d(row[ends.unreadable], odd)
    value[unreadable] = np.nan
    return Numbers(value, ends.bare[: len(text)], unreadable, np.unique(row[ends.ambiguous]), half_width)


def parse_numbers(column: pl.Series, separator: str | None, decimal: str | None, is_uniform: bool = False) -> Numbers:
    """`decimal` is the decimal mark if the user has said so; `separator` is the file's, which hints at it.

    In a column that `is_uniform`, with one quantity throughout, one cell's decimal comma settles the others'.
    """
    plain = column.cast(pl.Float64, strict=False)
    value, bare = plain.to_numpy(writable=True), np.ones(len(column), np.bool_)
    all_read = plain.null_count() == column.null_count()
    if column.dtype.is_numeric() or (all_read and decimal != "," and separator != ";"):
        return Numbers(value, bare, np.zeros(0, np.int64), np.zeros(0, np.int64))

    codes, typed = coded(column)
    typed = typed.str.strip_chars().str.replace("−", "-", literal=True)
    text = _without_decoration(typed)
    if decimal:
        read, ambiguous = _with_stated_mark(text, decimal), np.zeros(len(text), np.bool_)
    else:
        read, ambiguous = _with_evident_mark(text, typed, separator, is_uniform)
    percent = typed.str.ends_with("%").to_numpy()
    unreadable = np.isnan(read) & ~is_unanswered(typed).to_numpy()
    return Numbers(
        (read / np.where(percent, 100, 1))[codes],
        ~percent[codes],
        np.flatnonzero(unreadable[codes]),
        np.flatnonzero(ambiguous[codes]),
    )


def _without_decoration(typed: pl.Series) -> pl.Series:
    """Without a currency or percent sign, and without spaces or apostrophes between thousands."""
    text = typed.str.replace_all(_DECORATION, "${1}").str.strip_chars()
    is_grouped = text.str.contains(_GROUPED.format(mark=r"\s'’", point=".,"))
    return text.str.replace_all(r"[\s'’]", "").zip_with(is_grouped, text)


def _with_stated_mark(text: pl.Series, decimal: str) -> Floats:
    with_point = _read(text, ".", ",")
    if decimal == ".":
        return with_point
    # With a decimal comma, 0.5 still has only one reading.
    with_comma = _read(text, ",", ".")
    return np.where(np.isnan(with_comma), with_point, with_comma)


def _with_evident_mark(
    text: pl.Series, typed: pl.Series, separator: str | None, is_uniform: bool
) -> tuple[Floats, Mask]:
    """The numbers, and which are ambiguous. Cells that have only one reading show which decimal mark the file uses."""
    with_point, with_comma = _read(text, ".", ","), _read(text, ",", ".")
    # A workbook's number cells always have points, so they show nothing of how its text was typed.
    was_typed = text.str.contains(",", literal=True).to_numpy() | (separator != WORKBOOK)
    has_decimal_commas = (np.isnan(with_point) & ~np.isnan(with_comma)).any()
    has_decimal_points = (np.isnan(with_comma) & ~np.isnan(with_point) & was_typed).any()

    is_english = (separator == "," or (separator != ";" and has_decimal_points)) and not has_decimal_commas
    comma_groups = is_english | typed.str.contains("[$£]").to_numpy()
    commas_are_unsure = has_decimal_points or not (has_decimal_commas and is_uniform)
    points_are_unsure = has_decimal_commas or (separator == ";" and not has_decimal_points)

    like_1_comma_234, like_1_point_234 = (text.str.contains(_EITHER.format(mark=mark)).to_numpy() for mark in ",.")
    is_unsure = (like_1_comma_234 & commas_are_unsure) | (like_1_point_234 & points_are_unsure)
    takes_comma = np.isnan(with_point) | (like_1_comma_234 & ~comma_groups)
    return np.where(takes_comma, with_comma, with_point), is_unsure & ~comma_groups


def _read(text: pl.Series, point: str, mark: str) -> Floats:
    """With this decimal mark, and the other one between thousands."""
    ungrouped = text.str.replace_all(mark, "", literal=True).zip_with(
        text.str.contains(_GROUPED.format(mark=mark, point=point)), text
    )
    numbers = ungrouped.str.replace(point, ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    return np.where(ungrouped.str.contains(mark, literal=True).to_numpy(), np.nan, numbers)
