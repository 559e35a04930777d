"""How near the direct estimate, each level's aggregate and each repair come to the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, find
from ppa_lang.audience import command
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.diagnosis.finishing import read_back
from ppa_lang.errors import DumpError
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, run_columns, with_runs
from ppa_lang.files.columns import vectors
from ppa_lang.language.names import fold
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.repairs.stages import run_stages
from ppa_lang.repairs.trust import Trust
from ppa_lang.study.truth import bootstrap
from ppa_lang.study.truth.accuracy import of_level, of_whole
from ppa_lang.study.truth.outcomes import impossible, with_implied_outcomes
from ppa_lang.study.truth.pairing import Figures, Layer, matching_columns, matching_runs, whole
from ppa_lang.study.truth.pooling import MEASURES, as_one_target, pooled, win_rates


@dataclass(frozen=True)
class AlignmentTables:
    runs: pl.DataFrame
    """The run columns that were not pooled."""
    rows: RunFrame
    wins: pl.DataFrame | None
    """Set by `compare`."""
    without_truth: int
    """Targets of runs that the reference has no figure for."""
    impossible: int
    """Runs with targets that were left out, because the reference's own figures of them are inconsistent."""
    invalid: int
    """Rows of the dump and the reference that `skip_invalid` left out."""
    errors: pl.DataFrame
    """Of each run, before any pooling."""

    @cached_property
    def table(self) -> pl.DataFrame:
        return with_runs(self.runs, *self.rows)


def align_estimates(
    estimates: Estimates, reference: Estimates, pool: Sequence[str], compare: str | None, seed: int
) -> AlignmentTables:
    runs = estimates.dump.runs
    over_targets = "target" in map(fold, pool)
    pool = run_columns(runs, [name for name in pool if fold(name) != "target"], "pool")
    compare = compare and run_columns(runs, [compare], "compare")[0]
    aligner = _Aligner(estimates, reference, seed)
    parts = [part for breakdown in aligner.own.breakdowns for part in aligner.rows(breakdown)]
    errors = pl.concat(parts, how="diagonal_relaxed").fill_nan(None).drop_nulls("error") if parts else pl.DataFrame()
    if not errors.height and aligner.impossible:
        raise DumpError(
            f"the reference's own figures are inconsistent, so they cannot be true. {command('check')} shows where."
        )
    if not errors.height:
        raise DumpError(
            "the reference has no figure for the whole population that the dump estimates. Its targets, and any run "
            "columns that it has, must match the dump's."
        )
    errors = errors.with_columns(
        pl.lit(None, pl.Float64).alias(name) for name in MEASURES if name not in errors.columns
    )
    errors = as_one_target(errors, estimates.graph.spec) if over_targets else errors
    wins = win_rates(errors, runs, compare) if compare else None
    invalid = sum(int((~each.dump.origins.valid).sum()) for each in (estimates, reference))
    left_out = aligner.without_truth, len(aligner.impossible), invalid
    return AlignmentTables(*pooled(errors, runs, pool, seed), wins, *left_out, errors)


class _Aligner:
    def __init__(self, estimates: Estimates, reference: Estimates, seed: int) -> None:
        self.estimates, self.seed, self.without_truth = estimates, seed, 0
        self.own, self.true = Figures(estimates), Figures(with_implied_outcomes(reference))
        self._cannot_be, self.impossible = impossible(reference), set[int]()
        self.true_run = matching_runs(estimates.dump.runs, reference.dump.runs)
        samples = bootstrap.by_sample(estimates)
        self.samples = samples and (Figures(samples[0]), samples[1])

    @cached_property
    def repairs(self) -> dict[str, tuple[Figures, Ints]]:
        estimates, found = self.estimates, {}
        repeated = self.samples is not None and len(self.samples[1]) > estimates.dump.run_count
        levels = [f"level={depth}" for depth in range(1, len(estimates.graph.views[()].by_depth))]
        of_subgroups = ["leaves", "root", *levels, "levels"] if levels else []
        of_repeats = ["samples"] if repeated else []
        for trust in ("equal", *of_subgroups, *of_repeats):
            repaired = run_stages(estimates, Trust.parse(trust, estimates.graph))
            if (result := RepairTables(repaired)).rows.frame["value"].count():
                back = read_back(repaired, result)
                runs = back.dump.runs.rename(dict(zip(back.dump.runs.columns, estimates.dump.runs.columns)))
                found[trust] = Figures(back), matching_runs(estimates.dump.runs, runs)
        return found

    def rows(self, breakdown: Breakdown) -> Iterator[pl.DataFrame]:
        columns, true = breakdown.columns, self.true.beside(breakdown, self.true_run)
        is_impossible = find(self._cannot_be, np.column_stack([self.true_run[columns.run], columns.target])) >= 0
        is_asked = ~np.isnan(breakdown.panel.value).all(axis=(0, 1))
        self.impossible |= {*columns.run[is_impossible & is_asked].tolist()}
        has_truth = ~np.isnan(whole(true)[0]) if true else np.zeros(len(columns.run), np.bool_)
        self.without_truth += int((is_asked & ~has_truth & ~is_impossible).sum())
        if not true:
            return
        levels, own = map(list, zip(*self.own.layers(breakdown)))
        truth = np.where(is_impossible, np.nan, whole(true))
        direct = of_whole(breakdown, own[0].aggregate, truth)["error"]
        about = pl.DataFrame(
            {
                "run": columns.run,
                "order": columns.target * 2**20 + columns.option,
                "target": self.estimates.target_names.gather(columns.target),
                "outcome": self.estimates.outcome_names(columns.target, columns.option),
                "truth": vectors(truth.T),
                "direct_error": direct,
            }
        )

        def row(step: int, method: str, estimate: Floats, more: dict[str, Floats], **labels: Any) -> pl.DataFrame:
            return about.with_columns(
                *(pl.Series(name, values) for name, values in (of_whole(breakdown, estimate, truth) | more).items()),
                estimate=vectors(estimate.T),
                step=step,
                method=pl.lit(method),
                tree=pl.lit(labels.get("tree"), pl.String),
                level=pl.lit(labels.get("level"), pl.Int64),
                trust=pl.lit(labels.get("trust"), pl.String),
            )

        intervals, of_samples = self._of_samples(breakdown, own, truth)
        for step, (level, layer, true_layer) in enumerate(zip(levels, own, true)):
            more = of_level(breakdown, layer, true_layer, truth)
            more |= {"sample_error": of_samples[step, 0], "sample_direct_error": of_samples[step, 1]}
            if level.depth:
                more |= {"gain_low": intervals[step, 0], "gain_high": intervals[step, 1]}
                yield row(step, "aggregate", layer.aggregate, more, tree=level.tree, level=level.depth)
            else:
                yield row(step, "direct", layer.aggregate, more, level=0)
        for step, (trust, (figures, run)) in enumerate(self.repairs.items(), len(levels)):
            if layers := figures.beside(breakdown, run):
                yield row(step, "repair", whole(layers), {}, trust=trust)

    def _of_samples(self, breakdown: Breakdown, own: list[Layer], truth: Floats) -> tuple[Floats, Floats]:
        """Over [level, 2, column]: the gain's interval; and the mean error of the samples, with their direct ones'."""
        intervals, errors = np.full((2, len(own), 2, truth.shape[1]), np.nan)
        if not self.samples or not (sampled := self.samples[0].like(breakdown)):
            return intervals, errors
        layers = [layer for _, layer in self.samples[0].layers(sampled)]
        owner = matching_columns(breakdown, sampled, self.samples[1])
        of_each = [breakdown.kind.error(each.aggregate[None], truth[None, :, owner])[0] for each in layers]
        for step, error in enumerate(of_each):
            paired = np.column_stack([error, of_each[0]])
            paired[np.isnan(paired).any(axis=1)] = np.nan
            errors[step] = mean_by(owner, paired, truth.shape[1]).T
        by_owner = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner))[:-1])
        for column, at in enumerate(by_owner):
            if len(at) > 1 and not np.isnan(truth[0, column]):
                point = [Layer(*(each[..., [column]] for each in layer)) for layer in own]
                samples = [Layer(*(each[..., at] for each in layer)) for layer in layers]
                intervals[..., column] = bootstrap.over_samples(
                    breakdown, point, samples, truth[:, [column]], self.seed
                )
        return intervals, errors
