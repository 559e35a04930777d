"""Makes every check of a dump."""

from dataclasses import dataclass

from ppa_arrays.progress import begin
from ppa_lang.checks.block import Block, Columns
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.excuses import excused
from ppa_lang.checks.links import links
from ppa_lang.checks.order import order
from ppa_lang.checks.own_limits import own_limits
from ppa_lang.checks.requirements import requirements
from ppa_lang.checks.share_identities import ShareChecks
from ppa_lang.checks.total_probability import total_probability
from ppa_lang.checks.total_variance import total_variance
from ppa_lang.checks.verdicts import Verdicts, judge
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import estimated_subgroups
from ppa_lang.model.groups import coupled_groups
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import find_weights
from ppa_lang.model.stating import NO_LEEWAY, Leeway


@dataclass(frozen=True)
class Checked:
    estimates: Estimates
    statements: Statements
    breakdowns: list[Breakdown]
    blocks: list[Block]
    verdicts: Verdicts
    given_tolerance: float | None
    """If set, it overrides the spec's and its targets'."""
    leeway: Leeway

    @property
    def tolerance(self) -> float:
        """Of shares, and of the targets that do not set their own."""
        return self.given_tolerance or self.estimates.graph.spec.tolerance


def run_checks(estimates: Estimates, tolerance: float | None, leeway: Leeway = NO_LEEWAY) -> Checked:
    begin("Checking")
    statements = Statements(estimates)
    breakdowns, local = local_checks(statements, tolerance, leeway)
    begin("Looking for a population")
    local = excused(statements, local, tolerance, leeway)
    verdicts, joint = judge(statements, local, tolerance, leeway)
    return Checked(estimates, statements, breakdowns, [*local, *joint], verdicts, tolerance, leeway)


def local_checks(
    statements: Statements, tolerance: float | None, leeway: Leeway
) -> tuple[list[Breakdown], list[Block]]:
    estimates, step = statements.estimates, leeway.step
    breakdowns = breakdowns_of(estimates, statements, tolerance, step, leeway.log_odds)
    checks = total_probability, order, total_variance, own_limits
    blocks = [block for breakdown in breakdowns for check in checks for block in check(breakdown)]
    groups, by_panel = coupled_groups(estimates), {id(breakdown.panel): breakdown for breakdown in breakdowns}
    blocks += [block for group in groups for block in links(group, by_panel, step)]
    blocks += requirements(statements, groups, by_panel, tolerance, step)
    blocks += ShareChecks(statements, tolerance or estimates.graph.spec.tolerance, step)
    return breakdowns, [block for block in blocks if block.status.any()]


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
