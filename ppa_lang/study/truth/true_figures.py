"""Every subgroup's share and every target, from weighted records."""

from collections.abc import Iterator
from itertools import accumulate, chain
from operator import mul
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_arrays.progress import begin
from ppa_lang.errors import DumpError
from ppa_lang.estimates.kinds import Mean, kind_of
from ppa_lang.estimates.panels import check_figures
from ppa_lang.files.columns import numbers
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.graph.logic import logics
from ppa_lang.language.spec import Target
from ppa_lang.study.truth.records import WEIGHT, Records, column, stretch_of
from ppa_lang.study.truth.spreads import Spreads, sums_about
from ppa_lang.study.truth.subgroups import Sorter
from ppa_lang.study.truth.true_events import TrueEvents
from ppa_lang.study.truth.variables import BLANK, Variable, figures_of, of_target
from ppa_lang.text import shown

_STRETCHES_AT_ONCE = 2_000
"""Targets share a pass over the records while their stretches combine in no more ways than this."""
_LOST_WEIGHT = 1e-11
"""Of the total weight: more than rounding explains, if the branches of a split lack it."""

Measured = tuple[Target, int, Variable]


def true_figures(graph: ConstraintGraph, source: Any, options: ReadOptions) -> pl.DataFrame:
    spec, space = graph.spec, graph.space
    wordings, reached = graph.canonical(np.arange(len(graph.rows)))
    named = np.concatenate([wordings[reached].ravel(), graph.condition, space.within.ravel()])
    sorter = Sorter(spec, space, np.unique(space.split_of[named[named >= 0]]).tolist())
    plain = [target for target in spec.targets.values() if not target.definition]
    measured = [(target, *each) for target in plain for each in enumerate(of_target(spec, target))]
    related = [own for own in map(TrueEvents, logics(spec)) if own.targets]
    plain_passes = list(_passes(measured))
    passes = [*plain_passes, *([(own.targets[0], 0, each) for each in own.variables] for own in related)]
    check_figures(len(graph.rows) * sum(len(target.entries) for target in spec.targets.values()), 1)
    variables = [*sorter.variables.values(), *(variable for own in passes for _, _, variable in own)]
    records = Records(spec, source, [each.attribute for each in variables], options)
    begin("Reading")
    tables = records.collect(lambda rows: [_tally(rows, sorter, each) for each in passes])
    if not all(each.is_exact for table, own in zip(tables, passes) for each in _spreads(table, own).values()):
        first = tables
        tables = records.collect(lambda rows: [_tally(rows, sorter, *each) for each in zip(passes, first)])

    held = [sorter.conditions(table) for table in tables]
    mass = sorter.totals(held[0], tables[0][WEIGHT].to_numpy()[:, None], wordings)[:, 0]
    _check_masses(graph, mass, records)

    tallies = [_Tally(graph, sorter, records, table, conditions) for table, conditions in zip(tables, held)]
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in spec.targets}
    for tally, events in zip(reversed(tallies), reversed(related)):
        for target, frame in tally.of_events(events):
            parts[target.name].append(frame)
    for tally, own in zip(tallies, plain_passes):
        for target, frame in tally.of_targets(own):
            parts[target.name].append(frame)
    subgroups = np.flatnonzero(reached)[1:]
    shares = {"outcome": wording_texts(space, wordings[subgroups]), "value": np.minimum(mass[subgroups] / mass[0], 1)}
    of_shares = pl.DataFrame(shares).select(pl.lit("share").alias("target"), pl.lit("").alias("given"), pl.all())
    return pl.concat([part for part in (*chain(*parts.values()), of_shares) if part.height])


def _check_masses(graph: ConstraintGraph, mass: Floats, records: Records) -> None:
    """`mass` is each subgroup's weight."""
    if not mass[0] > 0:
        raise DumpError(f"{records.name}: no record has any weight")
    in_no_branch = mass[graph.identities.parent] - graph.identities.sum(mass[graph.identities.child])
    lost = np.flatnonzero(in_no_branch > _LOST_WEIGHT * mass[0])
    if len(lost := lost[graph.split[lost] >= 0]):
        name = shown(graph.space.splits[graph.split[lost[0]]].name)
        raise DumpError(f"{records.name}: {name} is blank in some records that it should split")


class _Tally(NamedTuple):
    """One pass over the records: a row of `table` for each cell, and the conditions that hold in it."""

    graph: ConstraintGraph
    sorter: Sorter
    records: Records
    table: pl.DataFrame
    held: Ints

    def of_events(self, events: TrueEvents) -> Iterator[tuple[Target, pl.DataFrame]]:
        weight = self.table[WEIGHT].to_numpy()[:, None]
        stretches = [self.table[f"target {index}"].to_numpy() for index in range(len(events.variables))]
        for target, *holds in events.figures(stretches):
            totals = self._totals(np.where(weight > 0, weight * np.column_stack(holds), 0), "a column", target)
            value = np.minimum(ratio(totals[:, 1:], totals[:, :1]), 1)
            yield target, _rows(self.graph, self.graph.views[target.within], target, 0, value)

    def of_targets(self, measured: list[Measured]) -> Iterator[tuple[Target, pl.DataFrame]]:
        weight, spreads = self.table[WEIGHT].to_numpy()[:, None], _spreads(self.table, measured)
        for index, (target, option, variable) in enumerate(measured):
            view, stretch = self.graph.views[target.within], self.table[f"target {index}"].to_numpy()
            figures = spreads[index].mean[:, None] if index in spreads else figures_of(target, variable, stretch)
            sums = np.hstack([weight, np.where(weight > 0, weight * figures, 0)])
            totals = self._totals(sums, shown(variable.column), target)
            value = ratio(totals[:, 1:], totals[:, :1])
            if index in spreads:
                squares = self.sorter.squares(self.held, weight[:, 0], spreads[index], value[:, 0], view.canonical[-1])
                value = np.column_stack([np.clip(value[:, 0], *target.bounds), np.sqrt(ratio(squares, totals[:, 0]))])
            else:
                value = np.minimum(value, 1)
            yield target, _rows(self.graph, view, target, option, value)

    def _totals(self, sums: Floats, column: str, target: Target) -> Floats:
        """From the cells to the target's subgroups."""
        totals = self.sorter.totals(self.held, sums, self.graph.views[target.within].canonical[-1])
        if np.isnan(totals).any():
            raise DumpError(
                f"{self.records.name}: {column} is blank in some records that {shown(target.name)} is about. "
                "Tie it to an attribute with a `default`, or put the target `within` those who answered."
            )
        return totals


def _passes(measured: list[Measured]) -> Iterator[list[Measured]]:
    together: list[Measured] = []
    ways = 1
    for each in measured:
        stretches = len(each[2].thresholds) + 1
        if together and ways * stretches > _STRETCHES_AT_ONCE:
            yield together
            together, ways = [], 1
        together.append(each)
        ways *= stretches
    yield together


def _spreads(table: pl.DataFrame, measured: list[Measured]) -> dict[int, Spreads]:
    """Of the targets that are means."""
    means = (index for index, (target, _, _) in enumerate(measured) if isinstance(kind_of(target), Mean))
    return {index: Spreads.of(table, f"value {index}", table[WEIGHT].to_numpy()) for index in means}


def _tally(
    rows: pl.LazyFrame, sorter: Sorter, measured: list[Measured], first: pl.DataFrame | None = None
) -> pl.LazyFrame:
    """A row for each cell. Given a `first` tally, squares are taken about the means that it found."""
    keys = [*sorter.keys, *(stretch_of(each[2]).alias(f"target {index}") for index, each in enumerate(measured))]
    names = [key.meta.output_name() for key in keys]
    sizes = [len(each.thresholds) + 2 for each in (*sorter.variables.values(), *(each[2] for each in measured))]
    *places, ways = accumulate(sizes, mul, initial=1)
    unpacked = []
    if ways < 2**62:
        # One integer hashes several times faster than a row of keys.
        digits = (
            (key - BLANK).cast(pl.Int32 if ways < 2**31 else pl.Int64) * place for key, place in zip(keys, places)
        )
        unpacked = [(pl.col("key") // place % size + BLANK).alias(n) for n, place, size in zip(names, places, sizes)]
        keys, names = [pl.sum_horizontal(digits).alias("key")], ["key"]
    means = [index for index, (target, _, _) in enumerate(measured) if isinstance(kind_of(target), Mean)]
    rows = rows.select(*keys, WEIGHT, *(column(measured[n][2].attribute.name).alias(f"value {n}") for n in means))
    centre = {} if first is None else {index: pl.col(f"centre {index}") for index in means}
    if first is not None:
        centres = (numbers(each.mean).alias(f"centre {index}") for index, each in _spreads(first, measured).items())
        rows = rows.join(first.select(*names, *centres).lazy(), names)
    sums = [sums_about(f"value {n}", pl.col(f"value {n}"), centre.get(n), pl.col(WEIGHT)) for n in means]
    return rows.group_by(names).agg(pl.sum(WEIGHT), *chain(*sums)).sort(names).with_columns(unpacked)


def _rows(graph: ConstraintGraph, view: View, target: Target, option: int, value: Floats) -> pl.DataFrame:
    """A subgroup with no members has no figures."""
    subgroup, entry = np.nonzero(~np.isnan(value))
    return pl.DataFrame(
        {
            "target": pl.repeat(target.name, len(entry), eager=True),
            "given": wording_texts(graph.space, view.canonical[0]).gather(subgroup),
            "outcome": pl.Series(target.entries).gather(entry + option),
            "value": numbers(value[subgroup, entry]),
        }
    )
