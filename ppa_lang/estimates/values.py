"""The `value` column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_lang.estimates.invalid import Origins
from ppa_lang.estimates.questions import COUNT, SHARE, Questions
from ppa_lang.graph.space import lengths
from ppa_lang.language.spec import Spec
from ppa_solvers.arrays import Floats, Ints, Mask

_UNANSWERED = ["", "na", "n/a", "nan", "null"]
_LARGEST = 1e100
"""Sums of squares of anything smaller stay finite."""
_FLOAT_NOISE = 1e-12


class Values(NamedTuple):
    numbers: Floats
    """NaN where the question was not answered."""
    bare: Mask
    """Whether the number came without a percent sign."""
    unreadable: pl.Series
    """The text of each cell that is neither a number nor unanswered, with `unreadable_rows`."""
    unreadable_rows: Ints


def parse_values(column: pl.Series) -> Values:
    parsed = column.cast(pl.Float64, strict=False)
    numbers, bare = parsed.to_numpy(writable=True), np.ones(len(column), np.bool_)
    rest = np.flatnonzero((parsed.is_null() & column.is_not_null()).to_numpy())
    text = column.gather(rest).cast(pl.String).str.strip_chars().str.replace("−", "-", literal=True)
    again = text.str.strip_suffix("%").str.strip_chars_end().cast(pl.Float64, strict=False)
    bare[rest] = ~text.str.ends_with("%").to_numpy()
    numbers[rest] = again.to_numpy() / np.where(bare[rest], 1, 100)
    unreadable = again.is_null() & ~text.str.to_lowercase().is_in(_UNANSWERED)
    return Values(numbers, bare, text.filter(unreadable), rest[unreadable.to_numpy()])


def checked_values(
    spec: Spec, questions: Questions, question: Ints, value: Floats, bare: Mask, percent: Mask, origins: Origins
) -> Floats:
    """The values, in fractions where `percent` marks bare ones as percentages. Rejects those out of range."""
    numeric = np.array([False, False, *(target.kind == "numeric" for target in spec.targets.values())])[
        questions.target
    ]
    counts = questions.target == COUNT
    fraction = (~numeric & ~counts)[question]
    whole = (
        (questions.target == SHARE)
        & (lengths(questions.wordings)[questions.outcome * (questions.target == SHARE)] == 0)
    )[question]
    typed = value
    if percent.any():
        value = np.where(percent & fraction & bare & ~(whole & (value == 1)), value / 100, value)

    def reject(rows: Mask, before: str, after: str) -> None:
        index = np.flatnonzero(rows)
        if len(index):
            origins.reject(index, before + pl.Series(typed[index]).cast(pl.String).str.strip_suffix(".0") + after)

    odd = (value < 0) | (value > 1)
    if odd.any():
        reject(np.abs(value) > _LARGEST, "", " is not a number that ppa can work with: the limit is 1e100")
        outside = fraction & ((value < -_FLOAT_NOISE) | (value > 1 + _FLOAT_NOISE))
        reject(
            outside & bare & ~percent & (value > 1) & (value <= 100),
            "",
            " is outside [0, 1]. If it is a percentage, add a % sign or use --percent.",
        )
        reject(
            outside & (~bare | percent) & (value == typed),
            "a probability or share must lie in [0, 1], and this is ",
            "",
        )
        reject(outside & percent & bare, "", " is outside [0, 100]")
        reject(outside, "", " is outside [0, 1]")
        reject(
            (numeric & (questions.outcome > 0))[question] & (value < 0),
            "an sd or a variance cannot be negative, and this is ",
            "",
        )
        reject(counts[question] & (value < 0), "a count cannot be negative, and this is ", "")
        value = np.where(fraction, np.clip(value, 0, 1), value)
    if not bare.all():
        origins.reject(
            np.flatnonzero(counts[question] & ~bare), "a count cannot be a percentage. Use the target `share`."
        )
        target = questions.target[question]
        wide = np.array([False, False, *(1 < each.bounds[1] < np.inf for each in spec.targets.values())])
        wide |= np.bincount(target[bare & (np.abs(value) > 1)], minlength=len(wide)) > 0
        cause = (
            "this percentage could be the number before its % sign, or a hundredth of it. Write it without the sign."
        )
        origins.reject(np.flatnonzero(numeric[question] & ~bare & wide[target]), cause)
    if whole.any():
        advice = ". Name the subgroup whose share it is in `outcome`, and leave `given` empty for everyone."
        reject(
            whole & (np.abs(value - 1) > 1e-9),
            "a share with no `outcome` is the whole of `given`, so it must be 1, not ",
            advice,
        )
    return value
