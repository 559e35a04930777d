"""The verdicts and checks as the page lists them, with the worst first."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.checks.block import PASSED, VIOLATED, Block, was_made
from ppa_lang.checks.checker import Checked
from ppa_lang.checks.frames import check_frame
from ppa_lang.output.html.workings import working
from ppa_lang.output.text.relations import Relations

_VERDICTS = pl.Enum(["inconsistent", "undecided", "consistent", "untested"])
"""Each outweighs the later ones."""
_TEXTS = pl.List(pl.String)
_WORKING = pl.Schema({"finding": pl.String(), "relations": _TEXTS, "rows": pl.List(_TEXTS), "measure": pl.String()})
_TOTALS = pl.min("verdict"), pl.sum("violated", "checks"), pl.max("times")


class Extent(NamedTuple):
    """The most that a page holds of each."""

    runs: int = 50_000
    cases: int = 200_000
    violations: int = 200_000
    workings: int = 20_000
    checks: int = 400_000
    """That passed or were skipped."""
    figures: int = 400_000
    levels: int = 200_000
    errors: int = 200_000

    def with_less_detail(self) -> Extent:
        """Every run keeps its verdicts, and the violations give way more slowly than the rest."""
        halved = Extent(*(each // 2 for each in self))
        return halved._replace(runs=self.runs, cases=self.cases, violations=self.violations * 3 // 4)

    def with_fewer_runs(self) -> Extent:
        return self._replace(runs=self.runs // 2, cases=self.cases // 2)


class Listing:
    """A *case* is one target in one run. `times` is a distance in tolerances, or the largest of a violation."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._blocks, self._estimates = checked, checked.blocks, checked.estimates
        self._relations = Relations(checked.estimates.graph.spec)

    @cached_property
    def cases(self) -> pl.DataFrame:
        run, verdicts = self._checked.verdicts.rows(self._estimates)
        verdicts = verdicts.select(pl.col("target").cast(pl.String), pl.col("verdict").cast(_VERDICTS), run=run)
        rows = pl.concat([verdicts, *map(self._tallies, self._blocks)], how="diagonal_relaxed")
        cases = rows.group_by("run", "target", maintain_order=True).agg(_TOTALS)
        # The shares have a verdict of their own only where no target's covers them.
        verdict = pl.when(pl.col("violated") > 0).then(pl.lit("inconsistent", _VERDICTS)).otherwise("verdict")
        return _worst_first(cases.with_columns(verdict=verdict))

    @cached_property
    def runs(self) -> pl.DataFrame:
        everyone = pl.DataFrame({"run": np.arange(self._estimates.dump.run_count)})
        runs = everyone.join(self.cases.group_by("run").agg(_TOTALS), "run", "left", maintain_order="left")
        return _worst_first(runs.with_columns(pl.col("verdict").fill_null("untested")))

    @cached_property
    def place(self) -> Ints:
        """Of each run, among the worst first."""
        return np.argsort(self.runs["run"].to_numpy())

    def worst(self) -> pl.DataFrame:
        """The largest violation, if there is any, with its working."""
        of_the_worst_run = [(b.status == VIOLATED) & (self.place[b.columns.run] == 0) for b in self._blocks]
        return self._frame(self._first(of_the_worst_run, 1, False), True)

    def checks(self, extent: Extent) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The violations, and the other checks. Those that passed have workings only if all can."""
        blocks = self._blocks
        shown = [self.place[each.columns.run] < extent.runs for each in blocks]
        violated = self._first(
            [(b.status == VIOLATED) & own for b, own in zip(blocks, shown)], extent.violations, False
        )
        worked = self._first(violated, extent.workings, False)
        others = [(b.status >= PASSED) & (b.status != VIOLATED) & own for b, own in zip(blocks, shown)]
        others = self._first(others, extent.checks, True)
        has_room = sum(int(was_made(each).sum()) for each in blocks) <= extent.workings
        passed = [own & (b.status == PASSED) & has_room & (b.kind != "joint") for b, own in zip(blocks, others)]
        return self._with_workings(violated, worked), self._with_workings(others, passed)

    def _with_workings(self, chosen: list[Mask], worked: list[Mask]) -> pl.DataFrame:
        rest = [own & ~done for own, done in zip(chosen, worked)]
        return pl.concat([self._frame(worked, True), self._frame(rest, False)], how="diagonal_relaxed")

    def _first(self, masks: list[Mask], count: int, by_run: bool) -> list[Mask]:
        """So many of these checks: those of the worst runs, or the largest."""
        if sum(int(each.sum()) for each in masks) <= count:
            return masks
        keys = [
            np.broadcast_to(self.place[b.columns.run] if by_run else -_times(b), own.shape)[own]
            for b, own in zip(self._blocks, masks)
        ]
        is_first = np.zeros(sum(map(len, keys)), np.bool_)
        is_first[np.argsort(np.concatenate(keys), kind="stable")[:count]] = True
        kept = [np.zeros(each.shape, np.bool_) for each in masks]
        for own, mask, flags in zip(kept, masks, np.split(is_first, np.cumsum([*map(len, keys)]))):
            own[mask] = flags
        return kept

    def _frame(self, masks: list[Mask], with_workings: bool) -> pl.DataFrame:
        places = [(block, np.flatnonzero(own)) for block, own in zip(self._blocks, masks)]
        run, frame = check_frame(
            self._estimates, [each for each in places if len(each[1])] or places[:1], with_workings
        )
        # A conflict's figures may be those of a related target.
        is_own = (pl.col("kind") != "joint") & (pl.col("stated").list.len() == 1)
        sides = (pl.when(is_own).then(pl.col(side).list.first()).alias(side) for side in ("stated", "implied"))
        listed = frame.select(
            *("target", "outcome", "kind", "given", "split", "rule", "status", "reason"),
            *sides,
            run=run.astype(np.int64),
            distance="discrepancy",
            tolerance="tolerance",
            times=pl.col("discrepancy") / pl.col("tolerance"),
        )
        if not with_workings:
            return listed
        workings = [working(check, self._checked, self._relations) for check in frame.iter_rows(named=True)]
        return listed.hstack(pl.DataFrame(workings, _WORKING, orient="row"))

    def _tallies(self, block: Block) -> pl.DataFrame:
        violated = block.status == VIOLATED
        columns = {
            "run": block.columns.run.astype(np.int64),
            "target": self._estimates.target_names.gather(block.columns.target).cast(pl.String),
            "violated": violated.sum(axis=0),
            "checks": was_made(block).sum(axis=0),
            "times": pl.Series(np.where(violated, _times(block), 0).max(axis=0, initial=0)).replace(0, None),
        }
        return pl.DataFrame(columns).filter(np.asarray(block.status.any(axis=0)))


def _times(block: Block) -> Floats:
    return np.asarray(block.distance / block.columns.tolerance)


def _worst_first(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort("times", "verdict", descending=[True, False], nulls_last=True, maintain_order=True)
