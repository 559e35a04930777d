"""Options that several jobs take, and their limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, get_args

from ppa_lang.audience import either, option
from ppa_lang.errors import OptionError
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.text import listed, shown

Metric = Literal["consistent", "split", "order", "distance", "radius", "arbitrage"]
Distance = Literal["l2", "l1", "kl", "log", "brier"]
Solver = Literal["auto", "cvxpy"]
Style = Literal["third-person", "persona", "micro-to-macro"]
SharesBy = Literal["level", "split"]
Method = Literal["stated", "logprobs"]
type Columns = str | Sequence[str]
"""Names of columns: a list, or one text with commas between them."""

_MOST_EFFORT = 1_000_000


@dataclass(frozen=True)
class Judging:
    """How strictly figures are judged, and how much work that may take."""

    tolerance: float | None = None
    rounded: float = 0
    log_odds: bool = False
    effort: float = 1

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance or 0)
        check_number("rounded", self.rounded)
        if self.tolerance is not None and not 0 < self.tolerance <= (100 if self.log_odds else 1):
            advice = either(shell="Write 0.02 or 2%.", python="For 2%, write 0.02.")
            raise OptionError(f"{option('tolerance')} must be above 0 and at most 1, not {self.tolerance:g}. {advice}")
        if not 0 <= self.rounded < 1:
            advice = f"For whole percents, write {either(shell='1%', python='0.01')}."
            raise OptionError(f"{option('rounded')} must be at least 0 and below 1, not {self.rounded:g}. {advice}")
        check_effort(self.effort)


def read_options(
    shares: Any = None,
    by: Columns | None = None,
    ignore: Columns = (),
    percent: bool = False,
    average: Average = "mean",
    noise: bool = False,
    skip_invalid: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> ReadOptions:
    """In the order in which the public functions list them."""
    return ReadOptions(
        shares=shares,
        by=None if by is None else column_names(by),
        ignore=column_names(ignore),
        percent=percent,
        average=average,
        noise=noise,
        skip_invalid=skip_invalid,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
    )


def column_names(columns: Columns | None) -> tuple[str, ...]:
    names = columns.split(",") if isinstance(columns, str) else columns or ()
    return tuple(str(name) for name in names if str(name).strip())


def check_type(keyword: str, value: object, kind: type | UnionType, example: str) -> None:
    if not isinstance(value, kind):
        raise OptionError(f"{option(keyword)} must be like `{example}`, not {shown(repr(value))}")


def check_number(keyword: str, value: object) -> None:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise OptionError(f"{option(keyword)} must be a number, not {shown(repr(value))}")


def check_effort(effort: float) -> None:
    check_number("effort", effort)
    if not 0 < effort <= _MOST_EFFORT:
        raise OptionError(f"{option('effort')} must be above 0 and at most {_MOST_EFFORT:,}, not {effort:g}")


def check_range(keyword: str, value: float, low: float, high: float) -> None:
    check_number(keyword, value)
    if not low <= value <= high:
        raise OptionError(f"{option(keyword)} must be from {low:,} to {high:,}, not {value:,}")


def check_whole(keyword: str, value: int) -> None:
    if not hasattr(value, "__index__") or value < 0:
        raise OptionError(f"{option(keyword)} must be a whole number of 0 or more, not {shown(repr(value))}")


def check_choice(keyword: str, value: object, literal: object) -> None:
    if value not in (choices := get_args(literal)):
        raise OptionError(f"{option(keyword)} must be {listed([*map(shown, choices)], 'or')}, not {shown(str(value))}")
