"""Any sheet with a header: a figure's subgroup, target and outcome come from its row and its column together."""

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask, number
from ppa_lang.audience import option
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import LABEL, coded, distinct_rows
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.roles import ASKING, Figure, Roles
from ppa_lang.files.layouts.row_subgroups import row_subgroups
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table, WideCells, renamed
from ppa_lang.files.layouts.vocabulary import UNNAMED, Vocabulary
from ppa_lang.files.numbers import is_number, is_unanswered, without_marks
from ppa_lang.language.names import fold, suggestion
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import SIZES
from ppa_lang.text import printable, shown


def wide_table(sheet: Sheet, roles: Roles, words: Vocabulary) -> Table:
    cells = [without_marks(as_values(sheet.frame[name])) for name in roles.figures]
    cells = cells if all(each.dtype == cells[0].dtype for each in cells) else [each.cast(pl.String) for each in cells]
    blank = np.column_stack([is_unanswered(each).to_numpy() for each in cells]).reshape(-1, len(cells))
    others, is_used = _other_columns(sheet, roles), ~blank.all(axis=1)
    if "outcome" in others:
        is_used &= ~_sums_of_outcomes(others["outcome"], words)
    subgroups = row_subgroups(sheet, roles, words, np.flatnonzero(is_used))
    of_rows = pl.DataFrame({"subgroup": subgroups.wording, "cause": subgroups.cause}).with_columns(
        others.pop(role).gather(subgroups.row) if role in others else pl.lit(None, LABEL).alias(role) for role in ASKING
    )
    context, contexts = distinct_rows(of_rows, of_rows.height)
    if not roles.is_numbered and (roles.splits or "target" not in roles.named.values()):
        _refuse_twins(sheet, context, [each.gather(subgroups.row) for each in others.values()], subgroups.row)

    place, column = np.nonzero(~blank[subgroups.row] | _keeps_blanks(roles, words))
    row, (question, first) = subgroups.row[place], number(context[place], column)
    asked = _questions(contexts[context[place[first]]], column[first], roles, words).cast(LABEL)[question]
    value = pl.concat([each.rename("value") for each in cells]).gather(column * sheet.frame.height + row)
    percent: Mask = np.array([each.percent for each in roles.figures.values()])
    return Table(
        sheet.name,
        pl.DataFrame([*(each.gather(row) for each in others.values()), *asked.drop("cause"), value]),
        sheet.lines[row],
        sheet.separator,
        WideCells(sheet, roles, row, column),
        unused=tuple(name for name, labels in others.items() if _holds_figures(name, labels)),
        percent=percent[column] if percent.any() else False,
        causes=asked["cause"],
    )


def _other_columns(sheet: Sheet, roles: Roles) -> dict[str, pl.Series]:
    spare = [each for each in sheet.frame if each.name not in roles.figures and each.name not in roles.splits]
    frame = renamed(pl.DataFrame(spare), roles.named)
    others = {"sample" if fold(each.name) == "sample" else each.name: each for each in frame}
    kept = (name for name in others if fold(name) not in DUMP_COLUMNS or name in ("sample", *roles.named.values()))
    return {name: as_labels(others[name]).rename(name) for name in kept}


def _sums_of_outcomes(outcomes: pl.Series, words: Vocabulary) -> Mask:
    """The rows called `Total`, unless a target has such an outcome."""
    known = {fold(entry) for target in words.targets.values() for entry in target.entries}
    codes, labels = coded(outcomes)
    return np.array([fold(each) == "total" and "total" not in known for each in labels], np.bool_)[codes]


def _keeps_blanks(roles: Roles, words: Vocabulary) -> Mask:
    """A blank cell keeps its place, to be filled in, unless its row could name a subgroup that it is not asked of."""
    targets = [words.targets.get(each.target) for each in roles.figures.values()]
    is_within = [bool(target and target.within) for target in targets]
    has_conditions = [bool(each.given or (each.target == "share" and each.outcome)) for each in roles.figures.values()]
    return np.asarray(~np.array(is_within) & ~(np.array(has_conditions) & bool(roles.splits)))


def _questions(of_rows: pl.DataFrame, column: Ints, roles: Roles, words: Vocabulary) -> pl.DataFrame:
    """The `target`, `given` and `outcome` of cells in these rows and columns, and the `cause` if they have none."""
    names = list(roles.figures)
    kind, first = number(distinct_rows(of_rows["target", "outcome"], len(column))[0], column)
    asked = [
        _figure(names[index], roles.figures[names[index]], target, outcome, words)
        for index, (target, outcome) in zip(column[first].tolist(), of_rows["target", "outcome"][first].iter_rows())
    ]
    schema = dict.fromkeys(["target", "outcome", "of_column", "fault"], pl.String)
    frame = of_rows.drop("target", "outcome").hstack(pl.DataFrame(asked, schema, orient="row")[kind])
    given = pl.col("given").replace(["all", "All", "ALL"], "")
    frame = frame.with_columns(given).with_columns(pl.all().replace("", None))
    # With no outcome, a share is that of the row's own subgroup.
    is_whole = (pl.col("target") == "share") & pl.col("outcome").is_null()
    conditions = ["given", pl.when(~is_whole).then("subgroup"), "of_column"]
    return frame.select(
        "target",
        given=pl.concat_str(conditions, separator=" & ", ignore_nulls=True).replace("", None),
        outcome=pl.when(is_whole).then("subgroup").otherwise("outcome"),
        cause=pl.coalesce("cause", "fault"),
    )


def _figure(name: str, figure: Figure, of_row: str, outcome: str, words: Vocabulary) -> tuple[str, str, str, str]:
    """A cell's target, its outcome and its column's conditions, or what is wrong with them."""
    named = figure.target or of_row or (next(iter(words.targets), UNNAMED) if len(words.targets) < 2 else "")
    if fold(named) in SIZES:
        return fold(named), figure.outcome or ("" if figure.target else outcome), figure.given, ""
    if (target := words.target(named)) is None:
        fault = words.no_target(named) if named else f"nothing says which target {shown(name)} is a figure of."
        return named, figure.outcome or outcome, figure.given, fault if words.spec else ""
    # A column that is a probability or a mean on its own has no use for the row's outcome.
    of_row = words.outcome(target, outcome) if target.outcomes or not figure.target else ""
    outcome, fault = figure.outcome or of_row or ("mean" if target.kind == "numeric" else ""), ""
    if figure.target and not outcome and target.outcomes:
        example = shown(f"{name}.{target.entries[0]}")
        fault = f"{shown(target.name)} has outcomes, so it takes a column for each, such as {example}."
    elif figure.outcome and fold(outcome) not in map(fold, target.entries):
        advice = suggestion(outcome, [*filter(None, target.entries)], "Rename it, or say in the spec what it holds.")
        fault = f"the column {shown(name)} names no figure of {shown(target.name)}. {advice}"
    return target.name, outcome, figure.given, fault


def _holds_figures(name: str, labels: pl.Series) -> bool:
    if not labels.count() or fold(name) in ("sample", *ABOUT_FIGURES):
        return False
    return bool(is_number(labels.unique().drop_nulls().cast(pl.String)).mean() > 0.5)


def _refuse_twins(sheet: Sheet, context: Ints, others: list[pl.Series], rows: Ints) -> None:
    """A blank means everyone, so it cannot also stand for a missing value or for the cell above."""
    subgroup, first = number(context, distinct_rows(pl.DataFrame(others), len(rows))[0])
    if len(first) < len(rows):
        again = int(np.argmax(first[subgroup] != np.arange(len(rows))))
        earlier = int(first[subgroup[again]])
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.lines[rows[again]]}: this row names the same subgroup as line "
            f"{sheet.lines[rows[earlier]]}. A blank cell means everyone: fill in merged cells, and give "
            "missing values a name. If each row is a respondent, add `runs row` to the spec. If the rows are repeats, "
            f"use {option('ignore', 'row')}."
        )
