"""Whether the branches that a dump lists take in everyone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_lang.files.drafts.structures import Splits
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold

_OVERLAP = 1.05


class Coverage(NamedTuple):
    """Splits by what their branches' counts come to, in at least half of the subgroups that they divide."""

    whole: set[str]
    short: set[str]
    over: set[str]


def coverage(counts: pl.DataFrame, runs: Sequence[str], splits: Splits) -> Coverage:
    """`counts` has the run columns, `given` and `value`."""
    counts = counts.drop_nulls("value").group_by(*runs, "given").agg(pl.mean("value"))
    wordings = {given: splits.conditions(conditions_in(given) or []) for given in counts["given"].unique()}
    keys = [(given, str(sorted(own))) for given, own in wordings.items()]
    above = [(given, each[0], str(sorted({*own} - {each}))) for given, own in wordings.items() for each in own]
    parents = counts.join(pl.DataFrame(keys, dict.fromkeys(["given", "parent"], pl.String), orient="row"), "given")
    children = counts.join(
        pl.DataFrame(above, dict.fromkeys(["given", "split", "parent"], pl.String), orient="row"), "given"
    )
    sums = children.group_by(*runs, "parent", "split").agg(total=pl.sum("value"), branches=pl.len())
    found, step = Coverage(set(), set(), set()), _step(counts["value"])
    for (split,), own in sums.join(parents, [*runs, "parent"]).group_by("split"):
        if own.filter(branches=len(splits.branches[split])).is_empty():
            continue
        parent, total = own.filter(branches=len(splits.branches[split]))["value", "total"].to_numpy().T
        rounding = step * len(splits.branches[split]) / 2
        is_short, is_over = (np.mean(each) >= 0.5 for each in (total < parent - rounding, total > _OVERLAP * parent))
        (found.short if is_short else found.over if is_over else found.whole).add(split)
    return found


def _step(counts: pl.Series) -> int:
    """What they were rounded to. A few round numbers do not show that."""
    if counts.n_unique() < 10:
        return 1
    return next(step for step in (1000, 100, 10, 1) if step == 1 or (counts % step == 0).all())


class Demographic(NamedTuple):
    question: str
    is_whole: bool
    """Whether its answers leave nobody outside the split's branches."""


def demographic_questions(rows: pl.DataFrame, splits: Splits, covered: set[str]) -> dict[str, Demographic]:
    """For each split, a question of a crosstab whose answer tells a respondent's branch. `rows` are everyone's."""
    found: dict[str, Demographic] = {}
    for (question,), own in rows.group_by("target", maintain_order=True):
        giving: dict[str, dict[str, set[str]]] = {}
        for given, answer in own.filter(pl.col("value") > 0)["given", "outcome"].iter_rows():
            for split, branch in splits.conditions(conditions_in(given) or []):
                giving.setdefault(split, {}).setdefault(answer, set()).add(branch)
        of_everyone = own.filter(given="").drop_nulls("value")
        for split, owners in giving.items():
            if (
                split not in found
                and of_everyone.height
                and _tell(owners, [*splits.branches[split].values()], split in covered)
            ):
                rest = of_everyone.filter(~pl.col("outcome").is_in([*owners]))["value"].sum()
                found[split] = Demographic(str(question), not rest)
    return found


def _tell(owners: dict[str, set[str]], branches: list[str], is_covered: bool) -> bool:
    """`owners` are the branches in which each answer is given. Unless they take in everyone, the names must agree."""
    if any(len(own) > 1 for own in owners.values()) or set().union(*owners.values()) != {*branches}:
        return False
    named = {branch for answer, (branch,) in owners.items() if fold(answer).startswith(fold(branch))}
    return is_covered or (named == {*branches} and len(owners) == len(branches))
