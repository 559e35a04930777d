"""What is done to a repair afterwards, by reading its result as a dump: filling in, and rounding."""

import math

import numpy as np

from ppa_arrays.grouping import number
from ppa_lang.checks.block import VIOLATED
from ppa_lang.checks.checker import run_checks
from ppa_lang.checks.verdicts import INCONSISTENT, UNDECIDED
from ppa_lang.estimates.estimates import Estimates, read_estimates
from ppa_lang.estimates.kinds import Probability
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.repairs.decimals import rounded
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.repairs.stages import Repaired
from ppa_lang.repairs.tolerances import PROMISED_TOLERANCE


def finished(
    repaired: Repaired, fill: bool, decimals: int | None, effort: float, avoids_certainty: bool
) -> RepairTables:
    result = RepairTables(repaired if decimals is None else rounded(repaired, decimals))
    if not result.rows.frame["value"].count():
        return result
    if fill:
        from ppa_lang.diagnosis.fill import determined_rows, with_rows, without_new_certainties

        exact = result if decimals is None else RepairTables(repaired)
        runs = exact.rows.run[number(exact.rows.run)[1]]
        added = []
        for kind, (run, frame) in determined_rows(read_back(repaired, exact), decimals, effort):
            own, is_guarded = RunFrame(runs[run], frame), avoids_certainty and isinstance(kind, Probability)
            added.append(without_new_certainties(own, exact.rows) if is_guarded else own)
        result.rows, result.added = with_rows(result.rows, added), sum(each.frame.height for each in added)
    if decimals is not None:
        result.passes = _tolerance_passed(read_back(repaired, result))
    return result


def _tolerance_passed(estimates: Estimates) -> float | None:
    """The least tolerance of two significant digits at which the figures pass.

    The joint check is made only once the local ones pass, and may need more, so the tolerance is raised in rounds.
    """
    tolerance = PROMISED_TOLERANCE
    while tolerance <= 1:
        checked = run_checks(estimates, tolerance)
        if checked.verdicts.overall != INCONSISTENT:
            return None if checked.verdicts.overall == UNDECIDED else tolerance
        worst = max(
            float(np.max(each.distance, where=each.status == VIOLATED, initial=tolerance)) for each in checked.blocks
        )
        # A check passes strictly below its tolerance, so take the next number of two digits.
        digit = 10.0 ** (math.floor(math.log10(worst)) - 1)
        tolerance = float(f"{(math.floor(round(worst / digit, 6)) + 1) * digit:.2g}")
    return None


def read_back(repaired: Repaired, result: RepairTables) -> Estimates:
    by = tuple(result.table().columns[: result.runs.width])
    return read_estimates(repaired.estimates.graph, result.table(), ReadOptions(by=by))
