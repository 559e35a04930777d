"""Numbers and names as plain text."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

import polars as pl

from ppa_lang.audience import either
from ppa_lang.text import fitted, listed

_LONGEST_VECTOR = 12


def figure(value: float | None) -> str:
    """Four significant digits, and never an exponent for an everyday number."""
    if value is None or math.isnan(value):
        return "?"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{round(value, 12) + 0.0:.4g}"


def figures(values: Sequence[float] | None) -> str:
    if values is None:
        return "?"
    if len(values) == 1:
        return figure(values[0])
    shown = [f"{value:.3f}" if abs(value) <= 1 else figure(value) for value in values[:_LONGEST_VECTOR]]
    return f"[{' '.join(shown)}{' ...' if len(values) > _LONGEST_VECTOR else ''}]"


def clipped(name: str, width: int = 48) -> str:
    """A poll's targets are whole questions. Both ends help to tell them apart."""
    return name if len(name) <= width else f"{name[: width - 18]}...{name[-15:]}"


def with_options(frame: pl.DataFrame) -> pl.DataFrame:
    """With the option of a `probability each` joined to its target's name."""
    return frame.with_columns(target=pl.concat_str("target", "outcome", separator=": ", ignore_nulls=True)).drop(
        "outcome"
    )


def subgroup(given: str) -> str:
    return given.strip() or "all"


def run_label(runs: pl.DataFrame, run: int) -> str:
    return ", ".join(f"{name}={value}" for name, value in runs.row(run, named=True).items()) if runs.width else ""


def stretches(numbers: Iterable[int]) -> list[str]:
    """3, 4, 5 and 9 as `3-5` and `9`."""
    runs = [[each for _, each in own] for _, own in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])]
    return [f"{own[0]}-{own[-1]}" if len(own) > 1 else str(own[0]) for own in runs]


def lines_of(places: Iterable[str], at_most: int = 4) -> str:
    """`a.csv:3, a.csv:4, a.csv:5` as `a.csv:3-5`."""
    parts = []
    for file, group in groupby((place.rpartition(":") for place in places), key=lambda place: place[0]):
        words = stretches(int(line) for _, _, line in group)
        parts.append(f"{file}:{','.join(words[:at_most])}{',...' if len(words) > at_most else ''}")
    return listed(parts, at_most=2)


def as_page(sections: Iterable[Sequence[str]]) -> str:
    """With a blank line between the sections that have any lines."""
    return fitted("\n\n".join("\n".join(lines) for lines in sections if lines)) + "\n"


def see(shell: str, python: str) -> str:
    """Where the rest of a list is."""
    return f" (see {either(shell=shell, python=python)})"


def and_more(total: int, shown: int, advice: str = "", indent: int = 2) -> list[str]:
    return [f"{' ' * indent}... and {total - shown:,} more{advice}"] if total > shown else []
