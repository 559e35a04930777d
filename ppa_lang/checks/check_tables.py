"""What `check` found."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, add_by
from ppa_lang.checks.block import PASSED, REASONS, SKIPPED, VIOLATED, Block
from ppa_lang.checks.checker import Checked
from ppa_lang.checks.frames import check_frame, level_frame, score_frame
from ppa_lang.checks.verdicts import CONSISTENT, NAMES
from ppa_lang.estimates.listing import Reading, RunFrame, list_filled, list_unreached, run_columns, summarise
from ppa_lang.files.columns import distinct_rows


class CheckTables:
    """Each is built when first asked for. They lack the run columns, which every writer shows in its own way."""

    def __init__(self, checked: Checked, pool: Sequence[str]) -> None:
        self._checked, self._estimates = checked, checked.estimates
        self.spec = checked.estimates.graph.spec
        self.tolerance = checked.tolerance
        """Of shares, and of the targets that do not set their own."""
        self.runs = checked.estimates.dump.runs
        """The run columns' values, a row for each run."""
        self._pool = run_columns(self.runs, pool, "pool")
        tally = sum(
            (np.bincount(block.status.ravel(), minlength=SKIPPED + len(REASONS)) for block in checked.blocks),
            np.zeros(SKIPPED + len(REASONS), np.int64),
        )
        self.passed, self.violated = int(tally[PASSED]), int(tally[VIOLATED])
        self.skipped = {reason: int(count) for reason, count in zip(REASONS, tally[SKIPPED:]) if count}
        """How many checks were skipped, by reason."""
        self.exit_status, self.limits_met = checked.verdicts.exit_status, checked.verdicts.limits

    @property
    def verdict(self) -> str:
        """The first of `inconsistent`, `undecided`, `consistent` and `untested` that some run's target has."""
        return NAMES[self._checked.verdicts.overall]

    @property
    def consistent(self) -> bool:
        """Whether something was tested, no check is violated, and every target of every run has a witness."""
        return self._checked.verdicts.overall == CONSISTENT

    @property
    def allowed_for(self) -> list[str]:
        """What has been taken off the distances."""
        has_margins = self.reading.with_margins > 0
        return [name for name, is_on in (("rounding", self._checked.leeway.step), ("margins", has_margins)) if is_on]

    @property
    def pooled_runs(self) -> pl.DataFrame:
        return self._pooled[1]

    @cached_property
    def _pooled(self) -> tuple[Ints, pl.DataFrame]:
        """Each run's group, and the groups."""
        return distinct_rows(self.runs.drop(self._pool), self._estimates.dump.run_count)

    def reaches(self, score: float) -> bool:
        """Whether there are scores, and every one is at least this."""
        scores = self.score_rows.frame["score"].drop_nulls()
        return bool(len(scores) and (scores.round(12) >= score).all())

    @cached_property
    def invalid(self) -> pl.DataFrame:
        """The rows that `skip_invalid` left out."""
        return self._estimates.dump.origins.rejected()

    @cached_property
    def reading(self) -> Reading:
        return summarise(self._estimates, self._checked.statements.replaced_rows)

    @cached_property
    def verdict_rows(self) -> RunFrame:
        return self._checked.verdicts.rows(self._estimates)

    @cached_property
    def score_rows(self) -> RunFrame:
        return score_frame(self._checked, self._pooled[0])

    @cached_property
    def level_rows(self) -> RunFrame:
        return level_frame(self._checked)

    @cached_property
    def filled_rows(self) -> RunFrame:
        return list_filled(self._estimates)

    @cached_property
    def unreached_rows(self) -> RunFrame:
        return list_unreached(self._estimates)

    def check_batches(self, with_passed: bool = True, size: int = 50_000) -> Iterator[RunFrame]:
        """The checks in order, about `size` at a time."""
        least, blocks = PASSED if with_passed else VIOLATED, self._checked.blocks
        counts = [np.count_nonzero(block.status >= least, axis=0) for block in blocks]
        by_run = sum(
            add_by(block.columns.run, count, self._estimates.dump.run_count) for block, count in zip(blocks, counts)
        )
        batch = (np.cumsum(by_run) - by_run) // size
        for number in np.unique(batch):
            wanted = [(block.status >= least) & (batch[block.columns.run] == number) for block in blocks]
            yield check_frame(self._estimates, list(zip(blocks, map(np.flatnonzero, wanted))))

    def check_rows(self) -> RunFrame:
        runs, frames = zip(*self.check_batches())
        return RunFrame(np.concatenate(runs), pl.concat(frames))

    def worst_rows(self, count: int) -> RunFrame:
        """The violations with the largest distances. Only those that can be among them get their arithmetic."""
        blocks = self._checked.blocks
        places = [np.flatnonzero(block.status == VIOLATED) for block in blocks]
        distances = [block.distance.ravel()[place] for block, place in zip(blocks, places)]
        everything = np.concatenate(distances)
        least = np.partition(everything, -count)[-count] if 0 < count < len(everything) else 0
        chosen: list[tuple[Block, Ints]] = []
        for block, place, distance in zip(blocks, places, distances):
            kept = np.flatnonzero(distance >= least)
            kept = kept[np.argsort(-distance[kept], kind="stable")[:count]]
            if len(kept) or not chosen:
                chosen.append((block, place[kept]))
        run, frame = check_frame(self._estimates, chosen, with_terms=True)
        order = np.argsort(-frame["discrepancy"].to_numpy(), kind="stable")[:count]
        return RunFrame(run[order], frame[order])
