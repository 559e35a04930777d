"""Makes every check of a dump."""

from __future__ import annotations

from dataclasses import dataclass

from ppa_arrays.progress import begin
from ppa_lang.checks.block import Block, Columns
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.joint import joint
from ppa_lang.checks.links import links
from ppa_lang.checks.order import order
from ppa_lang.checks.own_limits import own_limits
from ppa_lang.checks.requirements import requirements
from ppa_lang.checks.share_identities import ShareChecks
from ppa_lang.checks.total_probability import total_probability
from ppa_lang.checks.total_variance import total_variance
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import estimated_subgroups
from ppa_lang.model.groups import coupled_groups
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import find_weights


@dataclass(frozen=True)
class Checked:
    estimates: Estimates
    statements: Statements
    breakdowns: list[Breakdown]
    blocks: list[Block]
    tolerance: float


def run_checks(estimates: Estimates, tolerance: float | None, step: float = 0, log_odds: bool = False) -> Checked:
    """`tolerance` overrides the spec's and its targets'. `step` is what the figures were rounded to."""
    begin("Checking")
    spec, statements = estimates.graph.spec, Statements(estimates)
    breakdowns = breakdowns_of(estimates, statements, tolerance, step, log_odds)
    checks = total_probability, order, total_variance, own_limits
    local = [(breakdown, [block for check in checks for block in check(breakdown)]) for breakdown in breakdowns]
    blocks = [block for _, own in local for block in own]
    groups, by_panel = coupled_groups(estimates), {id(breakdown.panel): breakdown for breakdown in breakdowns}
    coupling = [block for group in groups for block in links(group, by_panel, step)]
    coupling += requirements(statements, groups, by_panel, tolerance, step)
    blocks += [*coupling, *joint(statements, local, coupling, tolerance or spec.tolerance, step)]
    blocks += ShareChecks(statements, tolerance or spec.tolerance, step)
    return Checked(
        estimates,
        statements,
        breakdowns,
        [block for block in blocks if block.status.any()],
        tolerance or spec.tolerance,
    )


def breakdowns_of(
    estimates: Estimates,
    statements: Statements,
    tolerance: float | None = None,
    step: float = 0,
    log_odds: bool = False,
) -> list[Breakdown]:
    spec = estimates.graph.spec
    breakdowns = []
    for view in estimates.graph.views.values():
        if panels := [panel for panel in estimates.panels if panel.layout.view is view]:
            weights = find_weights(statements, view, estimated_subgroups(panels, statements.empty.shape))
            for panel in panels:
                tolerances = panel.per_column(
                    [tolerance or target.tolerance or spec.tolerance for target in panel.targets]
                )
                columns = Columns(panel.layout.run, panel.layout.target, panel.layout.option, tolerances)
                breakdowns.append(Breakdown(estimates, panel, weights, statements, columns, step, log_odds))
    return breakdowns
