"""What each column of a sheet holds: as the spec's `column` statements say, else by its name."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ppa_lang.files.formats.headers import Parts
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold
from ppa_lang.language.spec import SIZES, Column, Condition

ROW = "row"
"""Stands for a row's number, unless a column has this name."""
ASKING = ("target", "given", "outcome")
"""The roles of columns that say what a row's value is of."""
MOMENT_NAMES = {"mean": "mean", "sd": "sd", "variance": "variance", "std": "sd", "var": "variance"}
"""With the names that pandas gives them."""


class Figure(NamedTuple):
    """In the terms of the long layout. What is empty may come from the row."""

    target: str = ""
    outcome: str = ""
    given: str = ""
    percent: bool = False


@dataclass
class Roles:
    splits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The splits whose branches each column holds, in the order in which their conditions are worded."""
    figures: dict[str, Figure] = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    """The columns that stand for one of the long layout, with its name."""
    is_numbered: bool = False
    """Whether the rows' numbers tell them apart."""


def described(names: Sequence[str], parts: Mapping[str, Parts], words: Vocabulary) -> dict[str, Column]:
    """The columns that a statement names: exactly, else loosely, else by the lowest label of a joined name."""
    found = {name: column for name in names if (column := words.column(name))}
    for spelling in (lambda name: name, lambda name: (parts.get(name) or ("",))[-1]):
        if len(found) < len(words.columns):
            loose = {name: words.column(spelling(name), loosely=True) for name in names if name not in found}
            times = Counter([*loose.values(), *found.values()])
            found |= {name: column for name, column in loose.items() if column and times[column] == 1}
    return found


def reshapes(column: Column) -> bool:
    """If not, a file with this column can still have one of the layouts that need no statement."""
    return column.role in ("figure", "split") or (
        column.role in (*ASKING, "value") and column.role != fold(column.name)
    )


def roles_in(names: Sequence[str], columns: Mapping[str, Column], words: Vocabulary, of_runs: Collection[str]) -> Roles:
    """`columns` are those with a statement. `of_runs` are the folded names that tell runs or repeats apart."""
    roles = Roles(is_numbered=ROW in of_runs and ROW not in map(fold, names))
    others = [name for name in names if name not in columns and fold(name) not in of_runs]
    for name in names:
        if column := columns.get(name):
            _take(roles, name, column)
        elif name in others and (split := words.split(name)):
            roles.splits[name] = (split,)
        elif name in others and (figure := figure_of(name, words)):
            roles.figures[name] = figure
    take_long_columns(roles, [name for name in others if name not in (*roles.splits, *roles.figures)])
    # A row does not say in which order its conditions were put, so they take the spec's.
    order = words.spec.split_order if words.spec else []
    roles.splits = dict(sorted(roles.splits.items(), key=lambda pair: order.index(pair[1][0])))
    return roles


def take_long_columns(roles: Roles, spare: Sequence[str]) -> None:
    """In a sheet with a column of values, the long layout's names keep their meaning."""
    by_name = {fold(name): name for name in spare}
    has_values = any(not each.target for each in roles.figures.values())
    is_asked = "target" in (*by_name, *roles.named.values()) or not roles.figures
    if "value" in by_name and not has_values and is_asked:
        roles.figures[by_name["value"]], has_values = Figure(), True
    for role in ASKING if has_values else ():
        if role in by_name and role not in roles.named.values():
            roles.named[by_name[role]] = role


def figure_of(column: str, words: Vocabulary) -> Figure | None:
    if fold(column) in SIZES:
        return Figure(fold(column))
    if target := words.target(column):
        return Figure(target.name)
    for cut in reversed([index for index, character in enumerate(column) if character == "."]):
        if target := words.target(column[:cut]):
            outcome = column[cut + 1 :]
            if not target.outcomes and fold(outcome) == "mean":
                return Figure(target.name)
            aliases = MOMENT_NAMES if target.kind == "numeric" else {}
            return Figure(target.name, words.outcome(target, aliases.get(fold(outcome), outcome)))
    return None


def _take(roles: Roles, name: str, column: Column) -> None:
    if column.role == "split":
        roles.splits[name] = column.splits
    elif column.role == "value":
        roles.figures[name] = Figure(percent=column.percent)
    elif (figure := column.figure) is not None:
        own = _worded(each for each in figure.part if each not in figure.given)
        outcome = own or _worded(figure.part) if figure.target == "share" else figure.outcome
        roles.figures[name] = Figure(figure.target, outcome, _worded(figure.given), column.percent)
    elif column.role != "ignore":
        roles.named[name] = column.role


def _worded(conditions: Iterable[Condition]) -> str:
    return " & ".join(condition_text(*each) for each in conditions)
