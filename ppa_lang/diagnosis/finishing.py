"""What is done to a repair afterwards, by reading its result as a dump: filling in, and rounding."""

from __future__ import annotations

import math

import numpy as np

from ppa_arrays.grouping import number
from ppa_lang.checks.block import SKIPPED
from ppa_lang.checks.checker import run_checks
from ppa_lang.estimates.estimates import Estimates, read_estimates
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.repairs.decimals import rounded
from ppa_lang.repairs.result import Repair
from ppa_lang.repairs.stages import Repaired


def finished(repaired: Repaired, fill: bool, decimals: int | None) -> Repair:
    result = Repair(repaired if decimals is None else rounded(repaired, decimals))
    if not result.rows.frame["value"].count():
        return result
    if fill:
        from ppa_lang.diagnosis.fill import determined_rows, with_rows

        exact = result if decimals is None else Repair(repaired)
        runs = exact.rows.run[number(exact.rows.run)[1]]
        added = [RunFrame(runs[run], frame) for run, frame in determined_rows(read_back(repaired, exact), decimals)]
        result.rows, result.added = with_rows(result.rows, added), sum(each.frame.height for each in added)
    if decimals is not None:
        blocks = run_checks(read_back(repaired, result), None).blocks
        worst = max(
            (
                float(np.nanmax(block.distance, where=(block.status > 0) & (block.status < SKIPPED), initial=0))
                for block in blocks
            ),
            default=0.0,
        )
        # A check passes strictly below its tolerance, so take the next number of two digits.
        digit = 10.0 ** (math.floor(math.log10(max(worst, 1e-9))) - 1)
        result.passes = float(f"{(math.floor(round(max(worst, 1e-9) / digit, 6)) + 1) * digit:.2g}")
    return result


def read_back(repaired: Repaired, result: Repair) -> Estimates:
    by = tuple(result.table().columns[: result.runs.width])
    return read_estimates(repaired.estimates.graph, result.table(), None, ReadOptions(by))
