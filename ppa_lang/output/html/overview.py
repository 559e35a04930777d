"""Everything that the report shows, worked out once, and its charts."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.checks.checker import Checked
from ppa_lang.errors import DumpError, LimitError
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.files.columns import as_text
from ppa_lang.output.html import charts
from ppa_lang.output.html.charts import Chart
from ppa_lang.output.html.figures import all_figures
from ppa_lang.output.html.listing import Listing
from ppa_lang.output.html.standings import Standings
from ppa_lang.output.text.layout import clipped, figure, run_label, subgroup, with_options
from ppa_lang.output.text.study_text import AT_EQUAL_TRUST, method_name
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.repairs.stages import run_stages
from ppa_lang.repairs.trust import Trust
from ppa_lang.study.truth.alignment import align_estimates

CHARTED, RANKED, SERIES, MOVES = 12, 40, 8, 10


class Overview:
    def __init__(self, checked: Checked, reference: Estimates | None) -> None:
        self.checked, self.estimates, self.reference = checked, checked.estimates, reference
        self.spec, columns = checked.estimates.graph.spec, checked.estimates.dump.runs.columns
        self.report, self.listing, self.standings = CheckTables(checked, columns), Listing(checked), Standings(checked)
        self.ranking = self.standings.ranking()
        self.alignment = align_estimates(self.estimates, reference, columns, None, 0) if reference else None

    @cached_property
    def repair(self) -> RepairTables | str:
        """Or why there is none."""
        try:
            return RepairTables(run_stages(self.estimates, Trust("equal"), effort=self.checked.leeway.effort))
        except (DumpError, LimitError) as error:
            return str(error)

    @cached_property
    def figures(self) -> pl.DataFrame:
        return all_figures(self.estimates, None if isinstance(self.repair, str) else self.repair)

    @cached_property
    def largest_moves(self) -> pl.DataFrame:
        """With each one's `row` in `figures`."""
        moved = self.figures.with_row_index("row").filter(pl.col("move") != 0)
        return moved.sort(pl.col("move").abs(), descending=True, maintain_order=True).head(MOVES)

    @cached_property
    def levels(self) -> pl.DataFrame:
        """`run`, `target`, `level`, `outcome` and `value`, where a target has more than its direct estimate."""
        run, rows = self.report.level_rows
        entries = {
            name: each.entries for name, each in self.spec.targets.items() if each.kind in ("ordinal", "nominal")
        }
        of_tree = pl.format("subgroups at level {} ({})", "level", "tree")
        outcomes = pl.col("target").replace_strict(entries, default=None, return_dtype=pl.List(pl.String))
        rows = rows.with_columns(run=pl.Series(run, dtype=pl.Int64)).drop_nulls("aggregate")
        rows = rows.filter((pl.col("level") > 0).any().over("run", "target")).select(
            "run",
            "target",
            level=pl.when(pl.col("level") > 0).then(of_tree).otherwise(pl.lit("direct estimate")),
            outcome=pl.coalesce(outcomes if entries else None, pl.concat_list(pl.col("outcome").fill_null(""))),
            value="aggregate",
        )
        rows = rows.explode("outcome", "value", empty_as_null=False)
        return rows.unique(["run", "target", "level", "outcome"], keep="first", maintain_order=True)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Those of the whole study. A name starts with the chart's section."""
        found = {}
        if self.ranking.height > 1:
            found["ranking"] = charts.ranking(self.ranking.head(RANKED), self.standings.ranked_by)
        models = self.ranking["model"].to_list() or self.standings.model_of_run.unique(maintain_order=True).to_list()
        models = list(dict.fromkeys([*models[: SERIES // 2], *models[-SERIES // 2 :]]))
        for kind, curve, tolerance in self.standings.curves():
            drawn = curve.filter(pl.col("model").is_in(models))
            found[f"tolerance: {kind}"] = charts.by_tolerance(drawn, kind, models, tolerance)
        if self.largest_moves.height:
            found["repair"] = charts.moves(self._labelled(self.largest_moves))
        return found | dict(self._truth_charts())

    def level_charts(self) -> Iterator[tuple[str, Chart]]:
        """Of the worst cases. The page draws any case's from `levels`."""
        cases = self.listing.cases.join(self.levels, ["run", "target"], "semi", maintain_order="left").head(CHARTED)
        for run, target in cases["run", "target"].iter_rows():
            own, label = self.levels.filter(run=run, target=target), run_label(self.report.runs, run)
            yield f"levels: {target}{f' ({label})' if label else ''}", charts.levels(own, own["outcome"].n_unique() > 1)

    def _truth_charts(self) -> Iterator[tuple[str, Chart]]:
        if not self.alignment:
            return
        frame = as_text(self.alignment.rows.frame).filter(AT_EQUAL_TRUST)
        frame = with_options(frame.with_columns(name="target"))
        for (target,), rows in list(frame.group_by("target", maintain_order=True))[:CHARTED]:
            rows = rows.with_columns(method=pl.Series([method_name(row) for row in rows.to_dicts()]))
            if (gains := rows.drop_nulls("gain")["name", "method", "gain", "gain_low", "gain_high"]).height:
                yield f"truth: gain, {target}", charts.gains(gains, clipped(target))
            if (parts := rows.filter(pl.col("level") > 0)["name", "method", "within", "between"].drop_nulls()).height:
                yield f"truth: variance, {target}", charts.variances(parts, clipped(target))

    def _labelled(self, moves: pl.DataFrame) -> pl.DataFrame:
        runs = [run_label(self.report.runs, each) for each in moves["run"]]
        labels = [
            f"{number}. {figure(row['elicited'])} → {figure(row['value'])}: "
            + ", ".join(filter(None, [clipped(row["target"], 30), row["outcome"], subgroup(row["given"]), run]))
            for number, (row, run) in enumerate(zip(moves.iter_rows(named=True), runs), 1)
        ]
        return moves.select(
            "target", "move", "elicited", repaired="value", figure=pl.Series(labels), run=pl.Series(runs)
        )
