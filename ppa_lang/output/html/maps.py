"""One target of one run as a map: a row for each sequence of splits, and a tile for each subgroup that it splits."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ppa_lang.checks.block import was_made
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.checker import Checked
from ppa_lang.checks.frames import check_frame
from ppa_lang.estimates.kinds import Distribution, kind_of
from ppa_lang.files.wordings import wording_texts
from ppa_lang.output.text.arithmetic import spell_out
from ppa_lang.output.text.layout import figure, subgroup

MOST_TILES = 120
SHADES = (1, 2, 5)
"""In tolerances, the distances at which a tile turns a darker shade."""


class Case(NamedTuple):
    breakdown: Breakdown
    column: int
    worst: float
    """Its largest distance, in tolerances."""

    @property
    def run(self) -> int:
        return int(self.breakdown.columns.run[self.column])


@dataclass
class Tile:
    name: str
    left: float
    width: float
    children: list[tuple[str, float]]
    """Each branch, and its share of the tile."""
    shade: str = "skipped"
    distance: str = "not checked"
    arithmetic: str = ""
    bars: list[tuple[str, float, float]] = field(default_factory=list)
    """Each outcome, as stated and as implied."""


def worst_cases(checked: Checked, count: int) -> tuple[list[Case], int]:
    """And how many there are in all."""
    cases, total = [], 0
    for breakdown in checked.breakdowns:
        worst = np.zeros(len(breakdown.columns.run))
        for block in (each for each in checked.blocks if each.columns is breakdown.columns):
            made = was_made(block)
            worst = np.maximum(worst, np.where(made, block.distance, 0).max(axis=0) / block.columns.tolerance)
        cases += [Case(breakdown, int(each), float(worst[each])) for each in np.argsort(-worst, kind="stable")[:count]]
        total += len(worst)
    return sorted(cases, key=lambda case: -case.worst)[:count], total


def map_rows(checked: Checked, case: Case) -> dict[str, list[Tile]]:
    """The splits nearest the root. Where a split's shares are unknown, its branches are drawn equal."""
    breakdown, space = case.breakdown, checked.estimates.graph.space
    identities, branches = breakdown.identities, breakdown.branches
    parents = branches.canonical(identities.parent, 0)
    drawn = np.argsort((parents >= 0).sum(axis=1), kind="stable")[:MOST_TILES]
    checks = _split_checks(checked, case, drawn.tolist())
    places: dict[tuple[int, ...], tuple[float, float]] = {(): (0, 1)}
    rows: dict[tuple[int, ...], list[Tile]] = {}
    for index, name in zip(drawn.tolist(), wording_texts(space, parents[drawn])):
        path, edges = tuple(parents[index][parents[index] >= 0].tolist()), slice(*identities.start[index : index + 2])
        conditions, shares = branches.condition[edges].tolist(), breakdown.weight[edges, case.column]
        shares = np.full(len(shares), 1 / len(shares)) if np.isnan(shares).any() else shares
        left, width = places.get(path, (0, 0))
        for condition, before, share in zip(conditions, np.cumsum(shares) - shares, shares):
            places[*path, condition] = left + width * before, width * share
        tile = Tile(
            subgroup(name),
            left,
            width,
            [(space.conditions[each].branch, share) for each, share in zip(conditions, shares)],
        )
        if check := checks.get(index):
            _describe(tile, check, checked)
        rows.setdefault((*space.split_of[list(path)].tolist(), int(branches.split[index])), []).append(tile)
    return {
        " > ".join(space.splits[each].name for each in key): sorted(rows[key], key=lambda tile: tile.left)
        for key in sorted(rows)
    }


def _split_checks(checked: Checked, case: Case, identities: list[int]) -> dict[int, dict[str, Any]]:
    for block in checked.blocks:
        if block.kind == "split" and block.columns is case.breakdown.columns:
            made = np.array([each for each in identities if block.status[each, case.column]], np.int64)
            frame = check_frame(
                checked.estimates, [(block, made * block.status.shape[1] + case.column)], with_terms=True
            ).frame
            return dict(zip(made.tolist(), frame.to_dicts()))
    return {}


def _describe(tile: Tile, check: dict[str, Any], checked: Checked) -> None:
    if check["reason"]:
        tile.arithmetic = f"Skipped: {check['reason']}."
        return
    spec, tolerances = checked.estimates.graph.spec, check["discrepancy"] / check["tolerance"]
    tile.shade = (
        "shade0" if check["status"] == "passed" else f"shade{max(1, sum(tolerances >= each for each in SHADES))}"
    )
    tile.distance, tile.arithmetic = figure(check["discrepancy"]), "\n".join(spell_out(check, "", spec))
    target = spec.targets[check["target"]]
    if (kind := kind_of(target)).is_fraction:
        names = target.entries[:30] if isinstance(kind, Distribution) else [check["outcome"] or target.name]
        tile.bars = list(zip(names, check["stated"], check["implied"]))
