"""Answers for the subgroups that a consistent set determines."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from ppa_arrays.grouping import Floats, Mask, add_by, ratio
from ppa_arrays.progress import begin
from ppa_lang.diagnosis.bounds import Questions, named, unanswered
from ppa_lang.diagnosis.cases import Judge
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import numbers
from ppa_lang.model.claims import Claims, unit_of
from ppa_lang.model.groups import Member, all_groups
from ppa_lang.repairs.decimals import rounded_figures
from ppa_solvers.fractions import least_ratios, margins, row_values

_SLACK = 1e-10
_SAME = 1e-6
_NOISE, _RAREST = 1e-11, 1e-5
"""The programs cannot tell open from determined for an event whose estimates are all between these."""


def determined_rows(estimates: Estimates, decimals: int | None) -> list[RunFrame]:
    """Probabilities, means, and distributions all of whose outcomes are determined."""
    begin("Filling in")
    judge, parts = Judge(estimates), []
    for group in all_groups(estimates):
        for member in group.members:
            asked = unanswered(member, len(estimates.graph.rows))
            if not len(asked.case):
                continue
            entries = member.panel.centre.shape[1]
            value = _determined(judge.claims(group, [asked.subgroup], consistent=True), member, asked).reshape(
                -1, entries, 1
            )
            value = np.clip(
                value, *(bound[member.column[asked.case[::entries]], None, None] for bound in member.panel.bounds)
            )
            kept = ~np.isnan(value).any(axis=(1, 2))
            value = (
                value[kept]
                if decimals is None
                else rounded_figures(value[kept], decimals, member.panel.is_distribution)
            )
            run, frame = named(estimates, group, member, Questions(*(each[np.repeat(kept, entries)] for each in asked)))
            parts.append(RunFrame(run, frame.with_columns(value=numbers(value.ravel()))))
    return parts


def _determined(claims: Claims, member: Member, asked: Questions) -> Floats:
    """NaN where the value is open.

    A random combination of figures is constant only if each is. So push one both ways, drop the figures that moved,
    and go on until none does.
    """
    model, cases = claims.model, len(member.column)
    trials = claims.trials(cases, claims.case, np.arange(len(claims.case)))
    t, unit = np.full(cases, _SLACK), unit_of(member)[asked.case]
    tops, bases = model.figure_row(asked.subgroup, member.key, asked.entry), model.row(asked.subgroup)
    matrices, rng = (model.cone.rows[tops], model.cone.rows[bases]), np.random.default_rng(0)
    value, size = np.full(len(tops), np.nan), model.even[bases]
    candidate: Mask = ~claims.empty[asked.subgroup, asked.case]
    same = _SAME * unit
    if member.panel.layout.kind != "numeric":
        stated = member.of_cases(member.panel.centre)
        rarity = np.fmax.reduce(np.minimum(stated, 1 - stated), axis=0, initial=0)[asked.entry, asked.case]
        candidate &= (rarity < _NOISE) | (rarity >= _RAREST)
        same = np.where(rarity < _NOISE, _SAME, np.minimum(_SAME, rarity / 100))

    def observe(x: Floats) -> bool:
        top, mass = (row_values(matrix, x, asked.case) for matrix in matrices)
        seen = np.where(mass > 1e-8, ratio(top, mass), np.nan)
        moved = candidate & (np.abs(top - value * mass) > same * np.maximum(mass, 1e-3))
        new = candidate & np.isnan(value) & ~np.isnan(seen)
        candidate[moved], value[new], size[new] = False, seen[new], mass[new]
        return bool(moved.any() or new.any())

    observe(margins(trials, t + 1e-9, claims.scale).x)
    changed = True
    while changed and candidate.any():
        known = ~np.isnan(value)
        weight = (
            candidate
            * rng.choice([-1, 1], len(tops))
            * rng.uniform(0.5, 1, len(tops))
            / size
            / np.maximum(add_by(asked.case, candidate, cases), 1)[asked.case]
        )
        coefficients = np.concatenate(
            [weight * known / unit, np.where(known, -weight * np.nan_to_num(value) / unit, np.abs(weight))]
        )
        top = sparse.csr_array(
            (coefficients, (np.tile(asked.case, 2), np.concatenate([tops, bases]))), (cases, model.cone.rows.shape[0])
        )
        changed = False
        for sign in (1, -1):
            least, x = least_ratios(trials, t, claims.scale, sign * top, np.zeros(cases, np.int64))
            candidate &= ~np.isnan(least)[asked.case]
            changed |= observe(x)
    return np.where(candidate, unit * np.round(value / unit, 9), np.nan) + 0.0


def with_rows(rows: RunFrame, added: list[RunFrame]) -> RunFrame:
    """An added row takes the place of one for the same question that had no value."""
    own = rows.frame.with_columns(run=rows.run)
    new = [each.frame.with_columns(pl.col(pl.String).replace("", None), run=each.run) for each in added]
    both = pl.concat(
        [own, *(each.cast({name: own.schema[name] for name in each.columns}) for each in new)], how="diagonal"
    )
    keys = ["run", "target", "given", "outcome"]
    both = both.with_columns(pl.col("value").fill_null(pl.col("value").last().over(keys))).unique(
        keys, keep="first", maintain_order=True
    )
    return RunFrame(both["run"].to_numpy(), both.drop("run"))
