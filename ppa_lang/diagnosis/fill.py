"""Answers for the subgroups that a consistent set determines: those whose bounds meet."""

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, join
from ppa_arrays.progress import begin
from ppa_lang.diagnosis.probe import Probe
from ppa_lang.diagnosis.unasked import Asked, magnitude, unanswered, without_noise
from ppa_lang.errors import LimitError
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.kinds import Kind
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import numbers
from ppa_lang.model.comparisons import holding
from ppa_lang.model.groups import Group, Member, all_groups
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import require_effort
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models
from ppa_lang.repairs.decimals import rounded_figures

_LISTED_CELLS = 256
"""With more, only what the small tables determine is filled in."""


def determined_rows(estimates: Estimates, decimals: int | None, effort: float) -> list[tuple[Kind, RunFrame]]:
    """Probabilities, means, and distributions all of whose outcomes are determined."""
    begin("Filling in")
    statements, parts = Statements(estimates), []
    for group in all_groups(estimates):
        for member in group.members:
            asked, entries = unanswered(member, len(estimates.graph.rows)), member.panel.centre.shape[1]
            value = _values(statements, group, member, asked, Leeway(count_step=0, effort=effort)).reshape(
                -1, entries, 1
            )
            if (kept := ~np.isnan(value).any(axis=(1, 2))).any():
                value = (
                    value[kept]
                    if decimals is None
                    else rounded_figures(value[kept], decimals, member.panel.is_distribution)
                )
                run, frame = asked.take(np.flatnonzero(np.repeat(kept, entries))).named(estimates, group, member)
                parts.append((member.panel.kind, RunFrame(run, frame.with_columns(value=numbers(value.ravel())))))
    return parts


def _values(statements: Statements, group: Group, member: Member, asked: Asked, leeway: Leeway) -> Floats:
    """NaN where the value is open."""
    value, unit = np.full(len(asked.case), np.nan), magnitude(member)[asked.case]
    if not len(value):
        return value
    for cases, model in models(statements, group, leeway, [asked.subgroup], int(_LISTED_CELLS * leeway.effort) or 1):
        if isinstance(model, LimitError):
            raise model
        case, question = join(cases, asked.case)
        lowering, own = Lowering(model), asked.take(question)._replace(case=case)
        # Where the shares leave compared subgroups open, that rule is left out, which only leaves more figures open.
        require_effort(trials := holding(lowering, np.arange(model.cases), model.mass))
        value[question] = Probe(lowering, trials, member, own, unit[question]).determined()
    return np.clip(without_noise(value, unit), *member.bounds)


def without_new_certainties(added: RunFrame, repaired: RunFrame) -> RunFrame:
    """A repair ends at the edge of what is possible, where a subgroup that nobody asked about may be left only 0 or 1.

    So a probability that is filled in as 0 or 1 is dropped if its target moved, unless that stated one itself.
    """
    stated = repaired.frame.with_columns(pl.col("target").cast(pl.String), run=repaired.run).group_by("run", "target")
    edgy = stated.agg(at_edge=(pl.col("change") != 0).any() & ~pl.col("elicited").is_in([0.0, 1.0]).any())
    own = added.frame.with_columns(run=added.run).join(edgy, ["run", "target"], "left", maintain_order="left")
    certain = pl.col("value").is_in([0.0, 1.0]) & pl.col("at_edge").fill_null(False)
    kept = own.select(~certain).to_series().to_numpy()
    return RunFrame(added.run[kept], added.frame.filter(kept))


def with_rows(rows: RunFrame, added: list[RunFrame]) -> RunFrame:
    """An added row takes the place of one for the same question that had no value."""
    own = rows.frame.with_columns(run=rows.run)
    new = [each.frame.with_columns(pl.col(pl.String).replace("", None), run=each.run) for each in added]
    both = pl.concat(
        [own, *(each.cast({name: own.schema[name] for name in each.columns}) for each in new)], how="diagonal"
    )
    keys = ["run", "target", "given", "outcome"]
    both = both.with_columns(pl.col("value").fill_null(pl.col("value").last().over(keys)))
    both = both.unique(keys, keep="first", maintain_order=True)
    return RunFrame(both["run"].to_numpy(), both.drop("run"))
