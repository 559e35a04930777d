"""Two wordings of one subgroup must get one answer."""

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.checks.block import IS_EMPTY, NO_CANONICAL, NOT_MADE, Block, Evidence, judged, looked_up
from ppa_lang.checks.breakdown import Breakdown, Measure
from ppa_lang.estimates.lookup import Choice
from ppa_lang.estimates.panels import SD, VARIANCE


def order(breakdown: Breakdown) -> Iterator[Block]:
    panel = breakdown.panel
    others = np.flatnonzero(~breakdown.phrasing.canonical[0] & panel.layout.view.reaches(panel.subgroup))
    if len(others):
        yield _against_canonical(breakdown, others)
    if breakdown.sd and not np.isnan(panel.value[:, SD] + panel.value[:, VARIANCE]).all():
        yield _sd_against_variance(breakdown, breakdown.sd)


def _against_canonical(breakdown: Breakdown, others: Ints) -> Block:
    subgroups = breakdown.panel.subgroup[others]
    measures = [measure for measure in (breakdown.centre, breakdown.sd) if measure]
    choices = [Choice(measure.lookup, measure.canonical(subgroups)) for measure in measures]
    stated = [measure.lookup.table[others] for measure in measures]
    distance = np.fmax.reduce(
        [
            breakdown.distance(own, choice.values(), _margins(measure.margin, others, subgroups))
            for measure, own, choice in zip(measures, stated, choices)
        ]
    )
    unasked = np.all([np.isnan(values[:, 0]) for values in stated], axis=0)
    if len(breakdown.phrasing.canonical) > 1:
        # With its `within` conditions spelled out, a wording is canonical unless the one without them is there too.
        short = [measure.lookup.table[measure.canonical(subgroups)[0], 0] for measure in measures]
        unasked |= breakdown.phrasing.canonical[1][others, None] & np.isnan(short).all(axis=0)

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        terms = []
        for measure, choice in zip(measures, choices):
            terms.append(looked_up(measure.name, measure.lookup, others[checks], columns))
            terms.append(looked_up(f"other {measure.name}", measure.lookup, choice.chosen(checks, columns), columns))
        values = [each.value for each in terms]
        return Evidence(terms[0].wording, np.hstack(values[::2]), np.hstack(values[1::2]), terms)

    lacking = (unasked, NOT_MADE), (breakdown.empty[subgroups], IS_EMPTY), (np.isnan(distance), NO_CANONICAL)
    return judged("order", breakdown.columns, distance, evidence, *lacking)


def _margins(margin: Measure | None, others: Ints, subgroups: Ints) -> Floats | float:
    """Of each wording and its canonical one together."""
    if margin is None:
        return 0.0
    return np.asarray(margin.lookup.table[others] + Choice(margin.lookup, margin.canonical(subgroups)).values())


def _sd_against_variance(breakdown: Breakdown, measure: Measure) -> Block:
    sd, root = breakdown.panel.value[:, [SD]], np.sqrt(breakdown.panel.value[:, [VARIANCE]])

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        own = looked_up("sd", measure.lookup, checks, columns)._replace(value=sd[checks, :, columns])
        other = own._replace(role="root of variance", value=root[checks, :, columns])
        return Evidence(own.wording, own.value, other.value, [own, other])

    margin: Floats | float = 0
    if (margins := breakdown.panel.margins) is not None:
        margin = margins.room[:, [SD]] + margins.map(lambda each: each[:, [VARIANCE]]).of_root().reach(root)
    return breakdown.block_of_wordings("order", breakdown.distance(sd, root, margin), evidence)
