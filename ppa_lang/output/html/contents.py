"""The tables that a page embeds, cut down until they fit, and what that left out."""

import numpy as np
import polars as pl

from ppa_lang.files.columns import as_text
from ppa_lang.output.html import suspects
from ppa_lang.output.html.figures import with_truth
from ppa_lang.output.html.listing import Extent
from ppa_lang.output.html.overview import Overview
from ppa_lang.output.html.packing import as_shown, packed, rounded
from ppa_lang.output.html.wordings import SHARES, Subgroups, target_words
from ppa_lang.output.html.workings import Working
from ppa_lang.output.text.study_text import AT_EQUAL_TRUST, method_name
from ppa_lang.text import printable

_MOST_BYTES = 8_950_000
"""With the library that draws the charts, a page stays under 10 MB."""
_METHOD = ["method", "tree", "level", "trust"]


def contents(shown: Overview) -> tuple[dict[str, str], list[str]]:
    """Each table, packed, by its name; and a sentence for each that is not whole."""
    extent, runs = Extent(), shown.listing.runs.filter(pl.col("violated") > 0)["run"].head(suspects.MOST_RUNS)
    diagnoses = list(suspects.diagnoses(shown.checked, runs.to_list()))
    while True:
        own = _Contents(shown, extent)
        tables = {"diagnoses": packed({"list": [*map(own.diagnosis, diagnoses)]})}
        tables |= {name: packed(frame) for name, frame in own.frames().items()}
        if sum(map(len, tables.values())) <= _MOST_BYTES or not extent.workings:
            return tables, own.left_out
        has_long_names = len(tables["runs"]) + len(tables["cases"]) > _MOST_BYTES / 2
        extent = extent.with_fewer_runs() if has_long_names and extent.runs > 1 else extent.with_less_detail()


class _Contents:
    """In the page, a run's number is its place among the worst first."""

    def __init__(self, shown: Overview, extent: Extent) -> None:
        self._shown, self._extent, self._listing = shown, extent, shown.listing
        self._subgroups, self.left_out = Subgroups(shown.spec), list[str]()

    def frames(self) -> dict[str, pl.DataFrame]:
        shown, extent = self._shown, self._extent
        frames = {
            "runs": self._runs(),
            "targets": self._targets(),
            "ranking": shown.ranking,
            "cases": self._of_the_worst_runs(self._listing.cases, extent.cases, "verdicts on a target in a run"),
            **self._checks(),
            "figures": self._figures(),
            "levels": self._of_the_worst_runs(shown.levels, extent.levels, "averages of levels"),
            **self._truth(),
        }
        return frames | self._subgroups.frames()

    def diagnosis(self, found: suspects.Row) -> suspects.Row:
        parts = [
            {"sentence": sentence, "rows": [row | {"subgroup": self._subgroups.number(row["given"])} for row in rows]}
            for sentence, rows in found["parts"]
        ]
        return found | {"run": int(self._listing.place[found["run"]]), "parts": parts}

    def _runs(self) -> pl.DataFrame:
        runs, columns = self._listing.runs.head(self._extent.runs), as_text(self._shown.report.runs)
        self._note(runs.height, self._listing.runs.height, "runs, the worst")
        parts = [f"{each.name}=" + each.fill_null("").gather(runs["run"]) for each in columns]
        label = pl.concat_str(parts, separator=", ") if parts else pl.lit("")
        return runs.with_columns(name=label, model=self._shown.standings.model_of_run.gather(runs["run"])).drop("run")

    def _targets(self) -> pl.DataFrame:
        """With each one's scores over all runs."""
        scores = as_text(self._shown.report.score_rows.frame).filter(pl.col("total") > 0)
        scores = scores.group_by("target").agg(kinds="kind", passed="passed", totals="total")
        verdicts = self._listing.cases.group_by("target", maintain_order=True).agg(
            pl.min("verdict"), pl.sum("violated", "checks"), pl.max("times")
        )
        names = pl.Series("target", [*self._shown.spec.targets, SHARES])
        words = pl.Series("words", [target_words(self._shown.spec, name) for name in names])
        entries = [[*map(printable, each.entries)] for each in self._shown.spec.targets.values()]
        targets = pl.DataFrame([names, words, pl.Series("outcomes", [*entries, []], pl.List(pl.String))]).join(
            verdicts, "target", "left", maintain_order="left"
        )
        return targets.join(scores, "target", "left", maintain_order="left")

    def _checks(self) -> dict[str, pl.DataFrame]:
        report, (violations, others) = self._shown.report, self._listing.checks(self._extent)
        self._note(violations.height, report.violated, "violations, the largest")
        self._note(violations["measure"].count(), violations.height, "violations' arithmetic, for the largest")
        self._note(others.height, report.passed + sum(report.skipped.values()), "other checks, those of the worst runs")
        workings = pl.concat([each.drop_nulls("measure").select(Working._fields) for each in (violations, others)])
        frames, before = {"workings": workings}, 0
        for name, checks in (("violations", violations), ("checks", others)):
            has_working = pl.col("measure").is_not_null()
            checks = checks.with_columns(working=pl.when(has_working).then(has_working.cum_sum() + before - 1))
            before += checks["working"].count()
            checks = checks.with_columns(*map(as_shown, ("stated", "implied", "distance")), pl.col("times").round(3))
            frames[name] = self._placed(self._numbered(checks.drop(Working._fields)))
        return frames

    def _figures(self) -> pl.DataFrame:
        """The largest moves are kept, whatever their runs."""
        shown, largest = self._shown, self._shown.largest_moves["row"]
        place = self._listing.place[shown.figures["run"].to_numpy()]
        priority = np.where(np.isin(np.arange(len(place)), largest), -1, place)
        kept = np.argsort(priority, kind="stable")[: self._extent.figures]
        figures = self._numbered(shown.figures[np.sort(kept[place[kept] < self._extent.runs])])
        self._note(figures.height, len(place), "figures, those of the worst runs")
        if shown.reference:
            figures = with_truth(figures, shown.estimates, shown.reference, self._subgroups)
        # A probability's move is its change, which need not be stored twice.
        move = pl.when(pl.col("move") != pl.col("change")).then("move")
        return self._placed(figures.with_columns(as_shown("change"), move=move))

    def _truth(self) -> dict[str, pl.DataFrame]:
        if not (alignment := self._shown.alignment):
            return {}
        pooled, by_run = (_with_methods(each) for each in (alignment.rows.frame, alignment.errors))
        columns = "target", "outcome", "method", "estimate", "truth", "error"
        by_run = self._of_the_worst_runs(by_run.select("run", *columns), self._extent.errors, "errors of single runs")
        return {"accuracy": pooled.select(*columns, "direct_error", "runs", "gain"), "errors": by_run}

    def _of_the_worst_runs(self, frame: pl.DataFrame, count: int, what: str) -> pl.DataFrame:
        kept = self._placed(frame).filter(pl.col("run") < self._extent.runs).head(count)
        self._note(kept.height, frame.height, f"{what}, those of the worst runs")
        return kept

    def _placed(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(run=self._listing.place[frame["run"].to_numpy()]).sort("run", maintain_order=True)

    def _numbered(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(self._subgroups.numbered(frame["given"])).drop("given")

    def _note(self, kept: int, whole: int, what: str) -> None:
        if kept < whole:
            self.left_out.append(f"It has {kept:,} of the {whole:,} {what}.")


def _with_methods(rows: pl.DataFrame) -> pl.DataFrame:
    """The direct estimate, the levels, and the repair that the page shows."""
    rows = as_text(rows).filter(AT_EQUAL_TRUST)
    methods = rows.select(_METHOD).unique()
    names = methods.with_columns(name=pl.Series([method_name(each) for each in methods.to_dicts()], dtype=pl.String))
    rows = rows.join(names, _METHOD, nulls_equal=True, maintain_order="left").with_columns(method="name")
    return rows.with_columns(pl.col("estimate", "truth").list.eval(rounded(pl.element())))
