"""Tables to rows: one number each, with its run, question and sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, find, join, number
from ppa_lang.audience import option
from ppa_lang.errors import DumpError, OptionError
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.error_columns import read_errors
from ppa_lang.estimates.invalid import Origins
from ppa_lang.estimates.margins import Margins
from ppa_lang.estimates.questions import Questions, read_questions
from ppa_lang.estimates.values import Units, ValueReader, Values
from ppa_lang.files.columns import LABEL, as_text, coded, distinct_rows
from ppa_lang.files.formats.data_frames import as_labels
from ppa_lang.files.layouts.roles import ROW
from ppa_lang.files.layouts.table import ABOUT_FIGURES, ERROR_COLUMNS, Table, WideCells
from ppa_lang.files.numbers import parse_numbers
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.names import Names, fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import SIZES
from ppa_lang.text import listed, printable, shown

SPELLING = ["target", "given", "outcome"]
_OF_AN_ANSWER = (*SPELLING, "value", "sample")
_BUILT_IN = ("file", ROW)
"""Every dump has these, unless a column of its own has the name."""


@dataclass(frozen=True)
class Rows:
    """The valid rows of a dump, and the known shares once for each run that they serve."""

    origin: Ints
    """Which row of the input this is."""
    run: Ints
    question: Ints
    sample: Ints
    value: Floats
    known: Mask

    def plus(self, other: Rows) -> Rows:
        return Rows(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values())))

    def take(self, index: Ints | Mask) -> Rows:
        return Rows(*(column[index] for column in vars(self).values()))


@dataclass(frozen=True)
class Dump:
    rows: Rows
    questions: Questions
    runs: pl.DataFrame
    """The run columns' values, a row for each run. Without run columns it is empty, and there is one run."""
    spelling: pl.DataFrame
    """`target`, `given` and `outcome` as each row of the input has them."""
    origins: Origins
    wide: WideCells | None
    """Set if the dump is one wide sheet."""
    unused: list[str]
    weight: Floats | None
    """How far to trust each row of the input."""
    margins: Margins | None
    """Of each row of the input, if any figure can have one."""
    options: ReadOptions
    ignored: list[str]
    """The columns that only tell repeats apart."""
    units: Units

    @property
    def run_count(self) -> int:
        return max(self.runs.height, 1)

    @cached_property
    def asked(self) -> tuple[Ints, Ints]:
        """Numbers the distinct questions of all runs: each row's, and each one's first row."""
        return number(self.rows.run, self.rows.question)

    def trust_in(self, rows: Ints, slot: Ints, shape: tuple[int, ...]) -> Floats | float:
        """The mean weight of each slot's rows; 1 where they have none."""
        if self.weight is None:
            return 1.0
        return (
            np.nan_to_num(mean_by(slot, self.weight[self.rows.origin[rows]], shape[0] * shape[1]), nan=1).reshape(shape)
            / self._typical
        )

    @cached_property
    def _typical(self) -> float:
        """Only the weights' ratios matter, and solvers work best near 1."""
        return float(np.median(np.nan_to_num(self.weight, nan=1))) if self.weight is not None else 1.0

    def margins_of(self, rows: Ints) -> Margins | None:
        """Of some of `rows`. Known shares have none."""
        if self.margins is None:
            return None
        origin, value = self.rows.origin[rows], self.rows.value[rows]
        error = np.where(self.rows.known[rows], np.nan, self.margins.error[origin])
        return Margins(value, self.margins.half_width[origin], error, np.zeros(len(rows)))

    def spelled(self, origins: Ints) -> pl.DataFrame:
        return as_text(self.spelling[origins])


def read_rows(graph: ConstraintGraph, tables: Sequence[Table], census: Table | None, options: ReadOptions) -> Dump:
    own = sum(table.frame.height for table in tables)
    if not own:
        raise DumpError(
            f"{printable(tables[0].name)}: there are no rows under the header, so there is nothing to check"
        )
    everything = [*tables, _only_sizes(census)] if census else tables
    origins = _origins(everything)
    frame = concatenated_tables(everything)
    known = origins.file >= len(tables)

    question, questions = read_questions(graph, frame, origins)
    reader = ValueReader(graph.spec, everything, questions, question, origins)
    values = reader.read(options, known)
    value = values.value
    columns = [name for name in concatenated_tables(tables).columns if name not in _OF_AN_ANSWER]
    ignored = _ignored_columns(options, columns, tables)
    run_columns = [name for name in _run_columns(graph, options, columns, tables) if name not in ignored]
    frame = _with_built_in_columns(frame, origins, columns, [*ignored, *run_columns], several_files=len(tables) > 1)
    about = [name for name in frame.columns if fold(name) in ABOUT_FIGURES and name not in (*run_columns, *ignored)]
    weights = [name for name in about if fold(name) == "weight"]
    margins = _read_margins(reader, values, frame, [name for name in columns if name in about], options)
    weight = _read_weights(frame[weights[0]], tables[0].separator, options, origins) if weights else None
    run, runs = distinct_rows(frame.head(own).select(run_columns), own)
    sample = coded(frame["sample"]).codes if "sample" in frame else np.zeros(frame.height, np.int8)

    if ignored:
        sample = _samples_of_repeats(
            frame.select(ignored), np.append(run, np.full(frame.height - own, -1)), question, questions, sample
        )
    rows = Rows(np.arange(own, dtype=np.int32), run, question[:own], sample[:own], value[:own], known[:own])
    if census:
        origin, run = _runs_served(everything[-1], runs)
        origin += own
        served = Rows(origin, run, question[origin], sample[origin], value[origin], known[origin])
        rows = rows.plus(served)
    if not origins.valid.all():
        rows = rows.take(origins.valid[rows.origin])
    others = [name for name in frame.columns if name not in (*_OF_AN_ANSWER, *run_columns, *ignored, *about)]
    _refuse_hidden_runs(rows, frame.select(others), run_columns, origins)
    return Dump(
        rows=rows,
        questions=questions,
        runs=runs,
        spelling=frame[SPELLING],
        origins=origins,
        wide=tables[0].wide if len(tables) == 1 else None,
        unused=[name for table in tables for name in table.unused if name in others],
        weight=weight,
        margins=margins,
        options=options,
        ignored=ignored,
        units=values.units,
    )


def _origins(tables: Sequence[Table]) -> Origins:
    """With the rows rejected that their layouts found fault with."""
    file = np.repeat(np.arange(len(tables), dtype=np.int32), [table.frame.height for table in tables])
    origins = Origins([table.name for table in tables], file, np.concatenate([table.lines for table in tables]))
    for table, start in zip(tables, np.searchsorted(file, np.arange(len(tables)))):
        if table.causes is not None:
            faulty = start + table.causes.is_not_null().arg_true().to_numpy()
            origins.reject(faulty, table.causes.drop_nulls().cast(pl.String))
    return origins


def _with_built_in_columns(
    frame: pl.DataFrame, origins: Origins, columns: list[str], wanted: list[str], several_files: bool
) -> pl.DataFrame:
    """`columns` are the dump's own, and `wanted` those that tell runs or repeats apart."""
    if "file" not in map(fold, columns) and (several_files or "file" in wanted):
        frame = frame.with_columns(file=pl.Series(origins.files, dtype=LABEL).gather(origins.file))
    if ROW not in map(fold, columns) and ROW in wanted:
        frame = frame.with_columns(as_labels(pl.Series(ROW, origins.line, pl.Int64)))
    return frame


def _read_margins(
    reader: ValueReader, values: Values, frame: pl.DataFrame, columns: list[str], options: ReadOptions
) -> Margins | None:
    columns = [name for name in columns if fold(name) in ERROR_COLUMNS]
    if not columns and values.half_width is None and not options.noise:
        return None
    none = np.zeros(frame.height)
    error = read_errors(reader, values, frame, columns, options) if columns else none + np.nan
    return Margins(values.value, none if values.half_width is None else values.half_width, error, none)


def _read_weights(column: pl.Series, separator: str | None, options: ReadOptions, origins: Origins) -> Floats:
    weight, _, unreadable, *_ = parse_numbers(column.cast(pl.String), separator, options.decimal)
    cause = (
        "a `weight` must be a number from 1e-9 to 1e9, or empty. If the column means something else, use "
        f"{option('ignore', 'weight')}."
    )
    origins.reject(np.union1d(unreadable, np.flatnonzero((weight < 1e-9) | (weight > 1e9))), cause)
    return weight


def _only_sizes(census: Table) -> Table:
    """A reference dump can serve as a census: its estimates of targets are passed over."""
    target = census.frame["target"].cast(pl.String).fill_null("").str.to_lowercase()

    kept = target.is_in(SIZES)
    if not kept.any():
        raise DumpError(
            f"{printable(census.name)}: {option('shares')} needs rows whose target is `share` or `count`, "
            "and there are none"
        )
    return census.filter(kept)


def concatenated_tables(tables: Sequence[Table]) -> pl.DataFrame:
    """All columns but `value`. One whose letter case differs between files is one column."""
    names: dict[str, str] = {}
    frames = []
    for table in tables:
        columns = [column for column in table.frame if column.name != "value"]
        frames.append(pl.DataFrame({names.setdefault(fold(each.name), each.name): each for each in columns}))
    return pl.concat(frames, how="diagonal")


def _run_columns(
    graph: ConstraintGraph, options: ReadOptions, columns: list[str], tables: Sequence[Table]
) -> list[str]:
    wanted, asker = (graph.spec.runs, "the spec's `runs`") if options.by is None else (options.by, option("by"))
    if wanted is None:
        return [name for name in columns if fold(name) == "model"]
    if reserved := [name for name in wanted if fold(name) in DUMP_COLUMNS]:
        cause = f"the column {shown(reserved[0])} has a meaning of its own, and cannot tell runs apart"
        raise OptionError(f"{option('by')}: {cause}")
    return _find_columns(wanted, [*columns, *_BUILT_IN], asker, tables)


def _ignored_columns(options: ReadOptions, columns: list[str], tables: Sequence[Table]) -> list[str]:
    """Those that the option names, then those that the spec does."""
    named = _find_columns(options.ignore, [*columns, *_BUILT_IN], option("ignore"), tables)
    return named + [name for name in columns if name not in named and any(_is_ignored(name, each) for each in tables)]


def _is_ignored(name: str, table: Table) -> bool:
    return name in table.described and table.described[name].role == "ignore"


def _find_columns(wanted: Sequence[str], columns: list[str], asker: str, tables: Sequence[Table]) -> list[str]:
    names, found = Names({fold(name): name for name in reversed(columns)}.values()), []
    for name in wanted:
        if (index := names.find(name)) is None:
            complaint = names.complaint(name, "one of its columns")
            advice = f" For a single run, use {option('by', '')}." if "runs" in asker else ""
            raise DumpError(f"{printable(tables[0].name)}: {asker} names a column, but {complaint}{advice}")
        found.append(names.known[index])
    return list(dict.fromkeys(found))


def _samples_of_repeats(ignored: pl.DataFrame, run: Ints, question: Ints, questions: Questions, sample: Ints) -> Ints:
    """An ignored column numbers samples if it has one value for each repeat (a seed), not for each row (a time)."""
    repeat = distinct_rows(ignored, ignored.height)[0]
    asked, first = number(run, questions.target[question], questions.given[question], sample)
    values = np.bincount(asked[number(asked, repeat)[1]], minlength=len(first))
    entry = number(asked, question)[0]
    most = np.zeros(len(first), np.int64)
    np.maximum.at(most, asked, np.bincount(entry)[entry])
    return number(sample, np.where((values <= most)[asked] & (most > 1)[asked], repeat + 1, 0))[0]


def _runs_served(census: Table, runs: pl.DataFrame) -> tuple[Ints, Ints]:
    """Pairs each row of a census with every run, or with its own if it has run columns (one for each country)."""
    run_keys: list[Ints] = [np.zeros(max(runs.height, 1), np.int64)]
    row_keys: list[Ints] = [np.zeros(census.frame.height, np.int64)]
    shared = {fold(name): name for name in census.frame.columns}
    for run_column in runs:
        if fold(run_column.name) in shared:
            codes = coded(pl.concat([run_column.cast(LABEL), census.frame[shared[fold(run_column.name)]]])).codes
            of_runs, of_rows = codes[: runs.height], codes[runs.height :]
            # A model that no run has, such as `census`, only says where the shares are from.
            if fold(run_column.name) != "model" or of_rows.min() != of_rows.max() or of_rows[0] in of_runs:
                run_keys.append(of_runs)
                row_keys.append(of_rows)
    keys = number(*(np.concatenate(pair) for pair in zip(run_keys, row_keys)))[0]
    of_runs, of_rows = keys[: len(run_keys[0])], keys[len(run_keys[0]) :]
    if len(unserved := np.flatnonzero(find(of_rows, of_runs) < 0)):
        label = ", ".join(f"{name}={value}" for name, value in runs.row(int(unserved[0]), named=True).items())
        raise DumpError(
            f"{printable(census.name)}: it has run columns, but no shares for the run {shown(label)}. "
            "Add them, or remove the run columns so that the file serves every run."
        )
    run, row = join(of_runs, of_rows)
    return row, run


def _refuse_hidden_runs(rows: Rows, others: pl.DataFrame, run_columns: list[str], origins: Origins) -> None:
    """Two rows for one estimate are repeats only if no other column tells them apart."""
    if not others.width:
        return
    estimate, first = number(rows.run, rows.question, rows.sample, rows.known.view(np.int8))
    again = np.flatnonzero(first[estimate] != np.arange(len(estimate)))
    later, earlier = rows.origin[again], rows.origin[first[estimate[again]]]
    differing = {}
    for column in others:
        one, other = (column.gather(index).fill_null("") for index in (earlier, later))
        if len(differ := (one != other).arg_true()):
            differing[column.name] = differ[0], one[differ[0]], other[differ[0]]
    if differing:
        name, (index, one_value, other_value) = next(iter(differing.items()))
        rest = listed([shown(other_name) for other_name in differing][1:])
        also = f" So too for {rest}." if rest else ""
        raise DumpError(
            f"{origins.place(later[index])}: this estimate is also at {origins.place(earlier[index])}, and the column "
            f"{shown(name)} tells the two apart ({shown(one_value)} and {shown(other_value)}). "
            f"Use {printable(option('by', ','.join([*run_columns, name])))} to keep them as separate runs, "
            f"or {printable(option('ignore', name))} to average them as repeats.{also}"
        )
