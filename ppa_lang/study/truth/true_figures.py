"""Every subgroup's share and every target, from weighted records."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, chain
from operator import mul
from typing import Any

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, ratio
from ppa_arrays.progress import begin
from ppa_lang.errors import DumpError
from ppa_lang.estimates.kinds import Mean, kind_of
from ppa_lang.estimates.panels import check_figures
from ppa_lang.files.columns import numbers
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.graph.logic import logics
from ppa_lang.language.spec import Target
from ppa_lang.study.truth.records import WEIGHT, Records, column, stretch_of
from ppa_lang.study.truth.subgroups import Sorter
from ppa_lang.study.truth.true_events import TrueEvents
from ppa_lang.study.truth.variables import BLANK, Variable, figures_of, of_target
from ppa_lang.text import shown

_STRETCHES_AT_ONCE = 2_000
"""Targets share a pass over the records while their stretches combine in no more ways than this."""

Measured = tuple[Target, int, Variable]


def true_figures(graph: ConstraintGraph, source: Any) -> pl.DataFrame:
    spec, space = graph.spec, graph.space
    wordings, reached = graph.canonical(np.arange(len(graph.rows)))
    named = np.concatenate([wordings[reached].ravel(), graph.condition, space.within.ravel()])
    sorter = Sorter(spec, space, np.unique(space.split_of[named[named >= 0]]).tolist())
    plain = [target for target in spec.targets.values() if not target.definition]
    measured = [(target, *each) for target in plain for each in enumerate(of_target(spec, target))]
    related = [own for own in map(TrueEvents, logics(spec)) if own.targets]
    passes = [*_passes(measured), *([(own.targets[0], 0, each) for each in own.variables] for own in related)]
    check_figures(len(graph.rows) * sum(len(target.entries) for target in spec.targets.values()), 1)
    variables = [*sorter.variables.values(), *(variable for own in passes for _, _, variable in own)]
    records = Records(spec, source, [each.attribute for each in variables])
    begin("Reading")
    # Moments are taken about a typical value, so that a small sd survives a large mean.
    centres = {variable.attribute.name: 0.0 for target, _, variable in measured if isinstance(kind_of(target), Mean)}
    if centres:
        top = records.sample(lambda rows: rows.select(column(name).median().fill_null(0) for name in centres))
        centres = top.row(0, named=True)
    tables = records.collect(lambda rows: [_tally(rows, sorter, each, centres) for each in passes])

    held = [sorter.conditions(table) for table in tables]
    mass = sorter.totals(held[0], tables[0][WEIGHT].to_numpy()[:, None], wordings)[:, 0]
    if not mass[0] > 0:
        raise DumpError(f"{records.name}: no record has any weight")
    lost = np.flatnonzero(
        mass[graph.identities.parent] - graph.identities.sum(mass[graph.identities.child]) > 1e-11 * mass[0]
    )
    if len(lost := lost[graph.split[lost] >= 0]):
        raise DumpError(
            f"{records.name}: {shown(space.splits[graph.split[lost[0]]].name)} is blank in some records that "
            f"it should split"
        )

    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in spec.targets}
    for table, conditions, events in zip(tables[::-1], held[::-1], related[::-1]):
        weight, stretches = table[WEIGHT].to_numpy()[:, None], range(len(events.variables))
        for target, *holds in events.figures([table[f"target {index}"].to_numpy() for index in stretches]):
            view, sums = graph.views[target.within], np.where(weight > 0, weight * np.column_stack(holds), 0)
            totals = _known(sorter.totals(conditions, sums, view.canonical[-1]), records, "a column", target)
            parts[target.name].append(_rows(graph, view, target, 0, np.minimum(ratio(totals[:, 1:], totals[:, :1]), 1)))
    for table, conditions, own in zip(tables, held, passes[: len(passes) - len(related)]):
        for index, (target, option, variable) in enumerate(own):
            view, weight = graph.views[target.within], table[WEIGHT].to_numpy()[:, None]
            stretch = table[f"target {index}"].to_numpy()
            is_mean = isinstance(kind_of(target), Mean)
            if is_mean:
                sums = np.where(stretch[:, None] == BLANK, np.nan, table[f"sum {index}", f"squares {index}"].to_numpy())
            else:
                sums = weight * figures_of(target, variable, stretch)
            totals = sorter.totals(conditions, np.hstack([weight, np.where(weight > 0, sums, 0)]), view.canonical[-1])
            _known(totals, records, shown(variable.column), target)
            value = ratio(totals[:, 1:], totals[:, :1])
            if is_mean:
                sd = np.sqrt(np.maximum(value[:, 1] - value[:, 0] ** 2, 0))
                value = np.column_stack([np.clip(value[:, 0] + centres[variable.attribute.name], *target.bounds), sd])
            parts[target.name].append(_rows(graph, view, target, option, value if is_mean else np.minimum(value, 1)))
    subgroups = np.flatnonzero(reached)[1:]
    shares = {"outcome": wording_texts(space, wordings[subgroups]), "value": np.minimum(mass[subgroups] / mass[0], 1)}
    of_shares = pl.DataFrame(shares).select(pl.lit("share").alias("target"), pl.lit("").alias("given"), pl.all())
    return pl.concat([part for part in (*chain(*parts.values()), of_shares) if part.height])


def _known(totals: Floats, records: Records, column: str, target: Target) -> Floats:
    if np.isnan(totals).any():
        raise DumpError(
            f"{records.name}: {column} is blank in some records that {shown(target.name)} is about. "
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


def _tally(rows: pl.LazyFrame, sorter: Sorter, measured: list[Measured], centres: dict[str, float]) -> pl.LazyFrame:
    keys, sums = list(sorter.keys), [pl.col(WEIGHT)]
    for index, (target, _, variable) in enumerate(measured):
        keys.append(stretch_of(variable).alias(f"target {index}"))
        if isinstance(kind_of(target), Mean):
            offset = column(variable.attribute.name) - centres[variable.attribute.name]
            sums += [(sums[0] * offset).alias(f"sum {index}"), (sums[0] * offset * offset).alias(f"squares {index}")]
    names = [key.meta.output_name() for key in keys]
    sizes = [len(each.thresholds) + 2 for each in (*sorter.variables.values(), *(each[2] for each in measured))]
    *places, ways = accumulate(sizes, mul, initial=1)
    if ways >= 2**62:
        return rows.select(*keys, *sums).group_by(names).sum().sort(names)
    # One integer hashes several times faster than a row of keys.
    packed = pl.sum_horizontal(
        (key - BLANK).cast(pl.Int32 if ways < 2**31 else pl.Int64) * place for key, place in zip(keys, places)
    )
    unpacked = ((pl.col("key") // place % size + BLANK).alias(name) for name, place, size in zip(names, places, sizes))
    return rows.select(*sums, key=packed).group_by("key").sum().sort("key").with_columns(unpacked)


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
