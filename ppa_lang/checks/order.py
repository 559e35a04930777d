"""Two wordings of one subgroup must get one answer."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Ints
from ppa_lang.checks.block import IS_EMPTY, NO_CANONICAL, NOT_MADE, Block, Evidence, Terms, judge, looked_up
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.lookup import Choice
from ppa_lang.estimates.panels import SD, VARIANCE


def order(breakdown: Breakdown) -> Iterator[Block]:
    panel = breakdown.panel
    others = np.flatnonzero(~breakdown.phrasing.canonical[0] & panel.layout.view.reaches(panel.subgroup))
    if len(others):
        yield _against_canonical(breakdown, others)
    if breakdown.numeric and not np.isnan(panel.value[:, SD] + panel.value[:, VARIANCE]).all():
        yield _sd_against_variance(breakdown)


def _against_canonical(breakdown: Breakdown, others: Ints) -> Block:
    subgroups = breakdown.panel.subgroup[others]
    measures = [measure for measure in (breakdown.centre, breakdown.sd) if measure]
    choices = [Choice(measure.lookup, measure.canonical(subgroups)) for measure in measures]
    stated, canonical = [measure.lookup.table[others] for measure in measures], [choice.values() for choice in choices]
    distance = np.fmax.reduce([breakdown.metric.distance(*pair) for pair in zip(stated, canonical)])
    unasked = np.all([np.isnan(values[:, 0]) for values in stated], axis=0)
    if len(breakdown.phrasing.canonical) > 1:
        # With its `within` conditions spelled out, a wording is canonical unless the one without them is there too.
        unasked |= breakdown.phrasing.canonical[1][others, None] & np.all(
            [np.isnan(measure.lookup.table[measure.canonical(subgroups)[0], 0]) for measure in measures], axis=0
        )
    lacking = (unasked, NOT_MADE), (breakdown.empty[subgroups], IS_EMPTY), (np.isnan(distance), NO_CANONICAL)

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        def terms() -> list[Terms]:
            each = np.arange(len(checks))
            return [
                looked_up(role, measure.lookup, each, rows, columns)
                for measure, choice in zip(measures, choices)
                for role, rows in (
                    (measure.name, others[checks]),
                    (f"other {measure.name}", choice.chosen(checks, columns)),
                )
            ]

        left, right = (np.hstack([values[checks, :, columns] for values in side]) for side in (stated, canonical))
        return Evidence(breakdown.panel.wordings[others[checks]], left, right, terms)

    return Block(
        "order",
        breakdown.columns,
        np.full(len(others), -1),
        distance,
        judge(distance, breakdown.columns, *lacking),
        evidence,
    )


def _sd_against_variance(breakdown: Breakdown) -> Block:
    panel = breakdown.panel
    sd, root = panel.value[:, SD : SD + 1], np.sqrt(panel.value[:, VARIANCE : VARIANCE + 1])
    distance = breakdown.metric.distance(sd, root)

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        assert breakdown.sd is not None
        both = looked_up("sd", breakdown.sd.lookup, np.arange(len(checks)), checks, columns)
        left, right = sd[checks, :, columns], root[checks, :, columns]
        return Evidence(
            both.wording,
            left,
            right,
            lambda: [both._replace(value=left), both._replace(role="root of variance", value=right)],
        )

    status = judge(
        distance, breakdown.columns, (np.isnan(distance), NOT_MADE), (breakdown.empty[panel.subgroup], IS_EMPTY)
    )
    return Block("order", breakdown.columns, np.full(len(sd), -1), distance, status, evidence)
