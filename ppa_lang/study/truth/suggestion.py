"""Grows a tree in which all the nodes of a level share one binary split."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, number, ratio
from ppa_lang.audience import option
from ppa_lang.errors import DumpError, OptionError
from ppa_lang.estimates.kinds import Distribution, kind_of
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.names import Names, fold, spelled
from ppa_lang.language.spec import Attribute, Target
from ppa_lang.study.truth.records import WEIGHT, Records, column, stretch_of
from ppa_lang.study.truth.subgroups import Sorter
from ppa_lang.study.truth.variables import figures_of, of_target
from ppa_lang.text import shown

_MOST_BINS = 128
_NOISE = 1e-12
"""Of the variance or of the total weight: what rounding can add to a sum."""
_NOBODY = 1e-13
"""Of the total weight. A side with less is empty, but for the rounding in a difference of sums."""
_CLEARLY_MORE = 1e-9
"""A later candidate must explain more by this part, so that rounding does not choose among equals."""


class _Binned(NamedTuple):
    attribute: Attribute
    starts: Floats
    """The least value of each bin. One more bin, the last, holds the blanks."""
    bin: Ints


class _Choice(NamedTuple):
    explained: float
    binned: _Binned
    inside: Mask
    """The bins of the first branch."""


def suggest_tree(
    graph: ConstraintGraph, source: Any, options: ReadOptions, name: str, depth: int, min_share: float
) -> str:
    spec, names = graph.spec, Names(graph.spec.targets)
    if (found := names.find(name)) is None:
        raise OptionError(f"{option('target')}: {names.complaint(name, 'a target of the spec')}")
    target = spec.targets[names.known[found]]
    weight, figures, candidates = _read(graph, source, options, target)
    figures = figures - figures[0]
    figures = figures - np.average(figures, axis=0, weights=weight)
    variance = float(weight @ (figures**2).sum(axis=1))
    sums = np.column_stack([weight, weight[:, None] * figures])
    node: Ints = np.zeros(len(weight), np.int64)
    explained = 0.0
    taken = {fold(each) for each in (*spec.splits, *spec.attributes, *spec.targets, *(s.name for s in spec.structures))}
    splits, lines = [], []
    for _ in range(depth):
        best = max((_best(each, node, sums, min_share) for each in candidates), key=lambda choice: choice.explained)
        if best.explained <= explained + _NOISE * variance:
            lines.append("# No further split that is balanced enough explains any more.\n")
            break
        side, explained = best.inside[best.binned.bin], best.explained
        node, attribute = number(node, side.astype(np.int64))[0], best.binned.attribute
        splits.append(_unused(f"{attribute.name}_group", taken))
        lines.append(
            f"# `inside` holds {weight[side].sum():.1%}. This level explains {explained / variance:.1%} of "
            f"the variance.\n"
            f"split {splits[-1]} on {spelled(attribute.name)} {{ inside: {_values(best)}, outside: else }}\n"
        )
    if not splits:
        raise DumpError(f"no split with {min_share:.0%} on each side explains any of {shown(target.name)}")
    tree = f"tree {_unused('suggested', taken)}: {' > '.join(splits)}\n"
    return "\n".join([spec.source.text.rstrip() + "\n", *lines, tree])


def _read(
    graph: ConstraintGraph, source: Any, options: ReadOptions, target: Target
) -> tuple[Floats, Floats, list[_Binned]]:
    """The weights, summing to 1, the target's figures and the other attributes, for the records in its population."""
    spec, space, own = graph.spec, graph.space, of_target(graph.spec, target)
    kind = kind_of(target)
    if target.definition:
        cause = f"{shown(target.name)} is defined by other events. Choose one that has a column."
        raise OptionError(f"{option('target')}: {cause}")
    columns = {fold(each.column) for each in own}
    others = [each for each in spec.attributes.values() if fold(each.column or each.name) not in columns]
    if not others:
        raise OptionError("the spec has no attribute to split on, other than the target's own")
    within = graph.views[target.within].within
    sorter = Sorter(spec, space, space.split_of[within].tolist())
    records = Records(
        spec, source, [*others, *(each.attribute for each in (*own, *sorter.variables.values()))], options
    )
    wanted = [
        *sorter.keys,
        *(
            (stretch_of(each) if kind.is_fraction else column(each.attribute.name)).alias(f"target {index}")
            for index, each in enumerate(own)
        ),
        *(column(each.name).alias(f"attribute {index}") for index, each in enumerate(others)),
    ]
    frame = records.collect(lambda rows: [rows.filter(pl.col(WEIGHT) > 0).select(WEIGHT, *wanted)])[0]
    if len(within):
        frame = frame.filter((sorter.conditions(frame)[:, space.split_of[within]] == within).all(axis=1))
    read = [(each, frame[f"target {index}"].to_numpy()) for index, each in enumerate(own)]
    figures = np.hstack(
        [figures_of(target, each, cells) if kind.is_fraction else cells[:, None] for each, cells in read]
    )
    if not frame.height or np.isnan(figures).any():
        raise DumpError(f"{records.name}: {shown(target.name)} needs records, and a value in every one of them")
    if isinstance(kind, Distribution) and kind.has_positions:
        figures = figures @ np.arange(figures.shape[1], dtype=np.float64)[:, None]
    weight = frame[WEIGHT].to_numpy()
    return (
        weight / weight.sum(),
        figures,
        [_binned(each, frame[f"attribute {index}"]) for index, each in enumerate(others)],
    )


def _binned(attribute: Attribute, cells: pl.Series) -> _Binned:
    values, starts = cells.to_numpy(), cells.drop_nulls().unique().sort().to_numpy()
    if len(starts) > _MOST_BINS and attribute.domain.kind != "listed":
        starts = np.unique(np.nanquantile(values, np.arange(_MOST_BINS) / _MOST_BINS, method="lower"))
    return _Binned(
        attribute, starts, np.where(np.isnan(values), len(starts), np.searchsorted(starts, values, "right") - 1)
    )


def _best(binned: _Binned, node: Ints, sums: Floats, min_share: float) -> _Choice:
    """Tries every run of bins against the rest, with the blanks on either side."""
    bins, nodes = len(binned.starts), int(node.max()) + 1
    table = add_by(binned.bin * nodes + node, sums, (bins + 1) * nodes).reshape(bins + 1, nodes, -1)
    order, whole = np.arange(bins), table.sum(axis=0)
    if binned.attribute.domain.kind == "listed":
        # Unordered values are lined up by how far they lie from their nodes' means, in the entry that varies most.
        residual = (table[:bins, :, 1:] - table[:bins, :, :1] * ratio(whole[:, 1:], whole[:, :1], 0)).sum(axis=1)
        order = np.argsort(
            ratio(residual[:, (residual**2).sum(axis=0).argmax()], table[:bins, :, 0].sum(axis=1), 0), kind="stable"
        )
    below = np.cumsum(np.concatenate([0 * table[:1], table[order]]), axis=0)
    best = _Choice(0, binned, np.zeros(bins + 1, np.bool_))
    for start in range(min(bins, _MOST_BINS)):
        for blanks in (False, True):
            inside = below[start + 1 :] - below[start] + blanks * table[bins]
            # The between-group variance is Σ (Σ weight × value)² / Σ weight, as the figures are centred.
            explained = sum(
                np.where(side[..., 0] > _NOBODY, ratio((side[..., 1:] ** 2).sum(axis=2), side[..., 0], 0), 0).sum(
                    axis=1
                )
                for side in (inside, whole - inside)
            )
            share = inside[..., 0].sum(axis=1)
            scores = np.where(np.minimum(share, 1 - share) >= max(min_share - _NOISE, _NOISE), explained, 0)
            if scores.max() > best.explained * (1 + _CLEARLY_MORE):
                chosen = np.isin(np.arange(bins), order[start : start + 1 + scores.argmax()])
                best = _Choice(float(scores.max()), binned, np.append(chosen, blanks))
    return best


def _values(choice: _Choice) -> str:
    domain, starts, chosen = choice.binned.attribute.domain, choice.binned.starts, np.flatnonzero(choice.inside[:-1])
    low, high = (
        np.format_float_positional(starts[min(at, len(starts) - 1)], trim="-")
        for at in (int(chosen[0]), int(chosen[-1]) + 1)
    )
    first, last = chosen[0] == 0, chosen[-1] == len(starts) - 1
    if domain.kind == "listed":
        items = [spelled(domain.names[int(each)]) for each in starts[chosen]]
    elif first or last:
        items = [f">= {low}" if last else f"< {high}"]
    else:
        items = [f"{low}..{int(high) - 1}" if domain.kind == "integer" else f"[{low}, {high})"]
    if choice.inside[-1]:
        items.append("missing")
    return " | ".join(items)


def _unused(stem: str, taken: set[str]) -> str:
    name, count = stem, 1
    while fold(name) in taken:
        count += 1
        name = f"{stem}_{count}"
    taken.add(fold(name))
    return spelled(name)
