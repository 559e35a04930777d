"""Gathers what the report shows, and notes what it leaves out."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ppa_lang.checks.checker import Checked, run_checks
from ppa_lang.checks.report import Report
from ppa_lang.diagnosis.diagnosis import Diagnosis
from ppa_lang.errors import DumpError, LimitError
from ppa_lang.estimates.estimates import averaged
from ppa_lang.output.html import charts
from ppa_lang.output.html.charts import Chart
from ppa_lang.output.html.maps import Case, map_rows, worst_cases
from ppa_lang.output.html.standings import Standings
from ppa_lang.output.text.diagnosis_text import diagnosis_text
from ppa_lang.output.text.layout import clipped, run_label, subgroup, with_options
from ppa_lang.output.text.repair_text import largest_moves
from ppa_lang.output.text.study_text import method_name
from ppa_lang.repairs.result import Repair
from ppa_lang.repairs.stages import run_stages
from ppa_lang.repairs.trust import Trust
from ppa_lang.study.truth.alignment import Alignment

CASES, RANKED, SERIES, DIAGNOSED = 12, 40, 8, 3
_MOST_TO_DIAGNOSE = 800
"""Subgroups. Past this a diagnosis takes longer than the rest of the report."""


class Overview:
    def __init__(self, checked: Checked, alignment: Alignment | None) -> None:
        self.checked, self.estimates, self.alignment = checked, checked.estimates, alignment
        self.report = Report(checked, self.estimates.dump.runs.columns)
        self.cases, self.case_count = worst_cases(checked, CASES)
        self._standings = Standings(checked)
        self.ranking = self._standings.ranking()

    @cached_property
    def repair(self) -> Repair | str:
        """Or why there is none."""
        try:
            return Repair(run_stages(self.estimates, Trust("equal")))
        except (DumpError, LimitError) as error:
            return f"No repair: {error}"

    @cached_property
    def diagnosis(self) -> str:
        """Of the runs with the worst violations."""
        dump, runs = self.estimates.dump, list(dict.fromkeys(self.report.worst_rows(CASES).run.tolist()))[:DIAGNOSED]
        if len(self.estimates.graph.rows) > _MOST_TO_DIAGNOSE:
            return f"Left out, as there are more than {_MOST_TO_DIAGNOSE} subgroups. Run `ppa diagnose`."
        try:
            own = averaged(self.estimates.graph, replace(dump, rows=dump.rows.take(np.isin(dump.rows.run, runs))))
            return diagnosis_text(Diagnosis(run_checks(own, self.checked.given_tolerance, self.checked.leeway)))
        except (DumpError, LimitError) as error:
            return f"No diagnosis: {error}"

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """A name starts with the chart's section."""
        found = (
            {"ranking": charts.ranking(self.ranking.head(RANKED), self._standings.ranked_by)}
            if self.ranking.height > 1
            else {}
        )
        models = self.ranking["model"].to_list()
        models = list(dict.fromkeys([*models[: SERIES // 2], *models[-SERIES // 2 :]]))
        for (kind,), curve in (
            self._standings.curves().filter(pl.col("model").is_in(models)).group_by("kind", maintain_order=True)
        ):
            found[f"tolerance: {kind}"] = charts.by_tolerance(curve, kind, models, self.checked.tolerance)
        for case in self.cases:
            if (frame := self._levels(case)).height:
                found[f"levels: {self.name(case)}"] = charts.levels(frame, "Direct estimate and each level's aggregate")
        found |= self._truth_charts(self.alignment) if self.alignment else {}
        if isinstance(self.repair, Repair) and (moves := self._moves(self.repair)).height:
            found["repair"] = charts.moves(moves)
        return found

    def name(self, case: Case) -> str:
        label = run_label(self.report.runs, case.run)
        return ": ".join(filter(None, self._target(case))) + f" ({label})" * bool(label)

    def maps(self) -> list[dict[str, Any]]:
        return [
            {
                "name": self.name(case),
                "worst": case.worst,
                "rows": map_rows(self.checked, case),
                "splits": len(case.breakdown.identities.parent),
            }
            for case in self.cases
        ]

    def _target(self, case: Case) -> tuple[str, str | None]:
        target, option = (
            each[[case.column]] for each in (case.breakdown.columns.target, case.breakdown.columns.option)
        )
        return self.estimates.target_names.gather(target)[0], self.estimates.outcome_names(target, option)[0]

    def _levels(self, case: Case) -> pl.DataFrame:
        (name, option), (run, levels) = self._target(case), self.report.level_rows
        target = self.report.spec.targets[name]
        own = (
            levels.filter(run == case.run)
            .filter(pl.col("outcome").eq_missing(option), target=name)
            .drop_nulls("aggregate")
        )
        named = {
            f"{tree} level {level}" if level else "direct": values
            for tree, level, values in own["tree", "level", "aggregate"].rows()
        }
        outcomes = target.entries[:30] if case.breakdown.panel.is_distribution else [""]
        rows = [(level, *each) for level, values in list(named.items())[:SERIES] for each in zip(outcomes, values)]
        return pl.DataFrame(rows, ["level", "outcome", "value"], orient="row")

    def _truth_charts(self, alignment: Alignment) -> dict[str, Chart]:
        found = {}
        for (target,), rows in list(with_options(alignment.rows.frame).group_by("target", maintain_order=True))[:CASES]:
            rows = rows.with_columns(method=pl.Series([method_name(row) for row in rows.to_dicts()]))
            if (gains := rows.drop_nulls("gain")).height:
                found[f"truth: gain, {target}"] = charts.gains(
                    gains["method", "gain", "gain_low", "gain_high"], f"{clipped(target)}: gain"
                )
            if (parts := rows.filter(pl.col("level") > 0).drop_nulls(["within", "between"])).height:
                found[f"truth: variance, {target}"] = charts.variances(
                    parts["method", "within", "between"], f"{clipped(target)}: variance"
                )
        return found

    def _moves(self, repair: Repair) -> pl.DataFrame:
        rows = [
            (
                f"{index}. {clipped(row['target'], 30)} {clipped(row['outcome'] or '', 40)} | "
                f"{clipped(subgroup(row['given'] or ''))}",
                row["elicited"],
                row["value"],
            )
            for index, row in enumerate(largest_moves(repair, with_sizes=False).to_dicts(), 1)
        ]
        return pl.DataFrame(rows, ["figure", "elicited", "repaired"], orient="row")
