"""Drafts a spec that fits a dump."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.estimates.rows import concatenated_tables
from ppa_lang.files.columns import as_text, numbers, texts
from ppa_lang.files.drafts.column_lines import column_lines, lines_to_fill_in
from ppa_lang.files.drafts.coverage import Coverage, Demographic, coverage, demographic_questions
from ppa_lang.files.drafts.guesses import Guesser
from ppa_lang.files.drafts.spelling import as_spec, comment
from ppa_lang.files.drafts.structures import Splits, structure_lines
from ppa_lang.files.drafts.target_kinds import BARE, Scales, draft_targets, target_lines
from ppa_lang.files.formats.opening import Opened
from ppa_lang.files.layouts.roles import ROW
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import parse_figures
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import read_tables
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold, quote, spelled
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import SIZES
from ppa_lang.text import listed, printable

TESTS_NOTHING = "As it stands, this spec would test nothing"
OFTEN_FAILS = "Many of this spec's checks fail, so it may misread the table"
_KIND = pl.col("target").str.to_lowercase()


class Draft:
    def __init__(self, files: Sequence[Opened], options: ReadOptions, scales: Scales) -> None:
        self._options, self._guesser = options, Guesser(options)
        self._tables = tables = read_tables(files, options, Vocabulary(None), guess=self._guesser.table)
        self._published = next((table.published for table in tables if table.published), None)
        self._rows, self._is_bare = _rows(tables, options)
        self._splits, self._orders = _splits_and_orders(self._rows)
        self._runs, self._ignored = self._run_columns()
        sets = [name for name in self._rows.columns if name in (*self._runs, *self._ignored, "given", "sample")]
        of_targets = self._rows.with_columns(self._is_bare.alias(BARE))
        in_percent = options.percent or self._shares_are_in_percent or not any(table.wide for table in tables)
        self._targets = draft_targets(
            of_targets.filter(~_KIND.is_in(SIZES), pl.col("target") != ""), sets, self._published, in_percent, options
        )
        scales.apply(self._targets)
        if not self._targets and not self._orders:
            name = printable(tables[0].name)
            raise DumpError(f"{name}: it names no target and no subgroup, so there is nothing to draft")

    def text(self, scores: pl.DataFrame | None = None) -> str:
        """`scores` are those that `check` gives it."""
        passed = made = 1
        if scores is not None:
            passed, made = scores.filter(pl.col("kind") != "sum").select(pl.sum("passed", "total")).row(0)
        # A sheet with a column `share` was written for ppa, so its failures are its own.
        is_guessed = any(each.wide and "share" not in each.wide.roles.figures for each in self._tables)
        tests_nothing, often_fails = not made, is_guessed and 4 * passed < 3 * made
        head = comment(
            f"Drafted from {listed([e.name for e in self._tables])}. The comments mark what a dump cannot tell."
        )
        head += [line for note in self._notes(tests_nothing, often_fails) for line in comment(note)]
        head += [f"population {quote(self._published.title)}"] if self._published and self._published.title else []
        head += [f"runs {', '.join(map(spelled, self._runs))}"] if self._runs else []
        taken = {*self._splits.branches, *(each.name for each in self._targets)}
        sections = [
            head,
            [*self._splits.lines(self._with_unlisted, self._coverage.over)],
            [*target_lines(self._targets, taken)],
            structure_lines(self._orders),
            [*dict.fromkeys(self._column_lines()), *self._lines_to_fill_in(tests_nothing)],
        ]
        return as_spec(sections)

    def _notes(self, tests_nothing: bool, often_fails: bool) -> Iterator[str]:
        has_shares = self._rows.select(_KIND.is_in(SIZES).any()).item() or self._demographics
        if tests_nothing and not self._orders:
            yield (
                f"{TESTS_NOTHING}, because it relates no figure to another. Say which subgroup a column is of, "
                "define a target by others (`probability of a and b`), or add a rule (`require P(a) <= P(b)`). "
                "If each row is a question, say `column NAME: target` and `column NAME: value`. "
                "If the rows are survey records, and no estimates, they are for `ppa reference`."
            )
        elif tests_nothing:
            yield (
                f"{TESTS_NOTHING}. That takes a figure for a group and for all its subgroups, and the dump "
                'has no such group. If a label stands for everyone, say so: `everyone "LABEL"`.'
            )
        if often_fails:
            yield (
                f"{OFTEN_FAILS}. A group's figure is taken for the mean of its subgroups'. If a column's total is "
                "their sum instead, say `column NAME: count` or `column NAME: share`."
            )
        if self._orders and not has_shares and self._options.shares is None:
            yield "The dump has no shares. Give them with --shares FILE, as rows like `share,,split=branch,0.4`."
        if self._published:
            yield "If the figures are rounded to whole percents, check them with --rounded 1%."

    def _column_lines(self) -> Iterator[str]:
        if self._guesser.everyone:
            yield f"everyone {', '.join(map(quote, self._guesser.everyone))}"
        kinds, in_percent = {each.name: each.kind for each in self._targets}, self._in_percent
        for table in self._tables:
            if table.wide:
                yield from column_lines(table.wide.roles, kinds, in_percent)
            elif "" in in_percent:
                yield "column value: value percent"
        yield from (f"column {spelled(name)}: ignore" for name in (*self._ignored, *self._misleading))
        if self._demographics:
            yield from comment("These questions say which branch a respondent is in, so they give the shares.")
        for question in dict.fromkeys(each.question for each in self._demographics.values()):
            splits = [spelled(split) for split, each in self._demographics.items() if each.question == question]
            yield f"column {spelled(question)}: split {', '.join(splits)}"

    def _lines_to_fill_in(self, tests_nothing: bool) -> Iterator[str]:
        why = "These columns are not read, as they may be medians, sums or unweighted counts."
        names = [name for name in dict.fromkeys(self._guesser.unclear) if name not in self._misleading]
        if tests_nothing and not self._orders:
            sheets = (table.wide.roles for table in self._tables if table.wide)
            described = "\n".join(self._column_lines())
            names += [n for roles in sheets for n in roles.figures if f"column {spelled(n)}:" not in described]
            why = "ppa cannot tell how these columns relate to each other."
        return lines_to_fill_in(names, why)

    @property
    def _misleading(self) -> list[str]:
        """Columns that are not read, although they are named like an outcome, as `pay.median` is."""
        return [
            name for name in self._guesser.unclear if name.partition(".")[0] in (each.name for each in self._targets)
        ]

    @cached_property
    def _in_percent(self) -> set[str]:
        """The targets whose bare figures are percentages. With "" if all of them are, as a column of values needs."""
        fractions = {each.name: each.in_percent for each in self._targets if each.in_percent is not None}
        if self._rows.filter(self._is_bare, _KIND == "share")["value"].count():
            fractions["share"] = self._shares_are_in_percent or self._options.percent
        return {name for name, flag in fractions.items() if flag} | (
            {""} if fractions and all(fractions.values()) else set()
        )

    @cached_property
    def _shares_are_in_percent(self) -> bool:
        return bool((self._rows.filter(self._is_bare, _KIND == "share")["value"] > 1).any())

    @cached_property
    def _coverage(self) -> Coverage:
        if self._published and self._published.bases:
            given, value = zip(*self._published.bases.items())
            return coverage(pl.DataFrame({"given": given, "value": numbers(np.array(value))}), [], self._splits)
        runs = [f"run {index}" for index in range(len(self._runs))]
        counts = self._rows.filter(_KIND == "count")
        counts = pl.DataFrame([*(counts[n].rename(run) for n, run in zip(self._runs, runs)), *counts["given", "value"]])
        return coverage(counts, runs, self._splits)

    @cached_property
    def _demographics(self) -> dict[str, Demographic]:
        if not self._published or self._rows.select(_KIND.is_in(SIZES).any()).item():
            return {}
        of_everyone = [each.name for each in self._targets if not each.asked_of and each.kind != "probability each"]
        rows = self._rows.filter(pl.col("target").is_in(of_everyone))
        return demographic_questions(rows, self._splits, self._coverage.whole)

    @property
    def _with_unlisted(self) -> set[str]:
        """A poll's columns need not take in everyone, unless something shows that they do."""
        if not self._published:
            return self._coverage.short
        whole = {split for split, each in self._demographics.items() if each.is_whole} - self._coverage.short
        return set(self._splits.branches) - self._coverage.whole - whole

    def _run_columns(self) -> tuple[list[str], list[str]]:
        """`model`, and the fewest other columns that tell the same estimate's rows apart; and those of repeats."""
        rows, options = self._rows, self._options
        ignored = [name for name in rows.columns if fold(name) in map(fold, options.ignore)]
        others = [name for name in rows.columns if name not in (*DUMP_COLUMNS, *ignored)]
        others = [name for name in others if fold(name) not in ABOUT_FIGURES and name not in self._guesser.unclear]
        runs = [name for name in others if fold(name) in map(fold, ["model"] if options.by is None else options.by)]
        keys = [*(name for name in ("target", "given", "outcome", "sample") if name in rows), *ignored]
        for name in sorted(set(others) - set(runs), key=lambda name: (rows[name].n_unique(), others.index(name))):
            if options.by is None and rows.select(*keys, *runs, name).n_unique() > rows.select(*keys, *runs).n_unique():
                is_of_repeats = 2 * rows.select(*runs, name).n_unique() > rows.height and not self._tables[0].wide
                (ignored if is_of_repeats else runs).append(name)
        if options.by is not None:
            return list(options.by), ignored
        for name in [each for each in runs if fold(each) != "model"]:
            if (
                rows.select(*keys, *(each for each in runs if each != name)).n_unique()
                == rows.select(*keys, *runs).n_unique()
            ):
                runs.remove(name)
        return sorted(runs, key=others.index), ignored


def _rows(tables: Sequence[Table], options: ReadOptions) -> tuple[pl.DataFrame, pl.Series]:
    """All columns as text but `value`; and which values came without a percent sign."""
    read = [parse_figures(table.frame["value"], table.separator, options.decimal) for table in tables]
    rows = as_text(concatenated_tables(tables)).with_columns(value=numbers(np.concatenate([e.value for e in read])))
    if len(tables) > 1 and "file" not in map(fold, rows.columns):
        file = np.repeat(np.arange(len(tables)), [table.frame.height for table in tables])
        rows = rows.with_columns(file=texts([table.name for table in tables], file))
    if any(table.wide and table.wide.roles.is_numbered for table in tables) and ROW not in map(fold, options.ignore):
        rows = rows.with_columns(pl.Series(ROW, np.concatenate([table.lines for table in tables])).cast(pl.String))
    return rows, pl.Series(np.concatenate([each.bare for each in read]))


def _splits_and_orders(rows: pl.DataFrame) -> tuple[Splits, list[tuple[str, ...]]]:
    """An order is that of the splits in a wording. Those of the targets count, or with none, those of the shares."""
    of_share = pl.concat_str("given", "outcome", separator=" & ").str.replace(r"(?i)^(all)?\s*& | & $", "")
    given = pl.when(_KIND == "share").then(of_share).otherwise("given")
    subgroups = rows.select(given=given, of_target=~_KIND.is_in(SIZES)).unique(maintain_order=True)
    wordings = [(wording, of_target) for text, of_target in subgroups.iter_rows() if (wording := conditions_in(text))]
    splits = Splits(wording for wording, _ in wordings)
    orders = [splits.order(wording) for wording, of_target in wordings if of_target]
    return splits, orders or [splits.order(wording) for wording, _ in wordings]
