"""The whole-set jobs as a plain cvxpy script would do them: one mass for each cell and outcome, and one run at a time.

It takes probabilities and shares of everyone, with an absolute tolerance. Usage: plain_cvxpy.py JOB DUMP
"""

import itertools
import sys

import cvxpy as cp
import numpy as np
import polars as pl
from scipy import sparse


class Run:
    def __init__(self, rows: pl.DataFrame, branches: dict[str, list[str]]) -> None:
        self.branches = branches
        self.cells = np.array(list(itertools.product(*(range(len(each)) for each in branches.values()))), np.int8)
        shares, self.estimates = rows.filter(target="share"), rows.filter(pl.col("target") != "share")
        self.of_shares, self.share = self.holds(shares["outcome"]), shares["value"].to_numpy()
        self.yes, self.no = (cp.Variable(len(self.cells), nonneg=True) for _ in range(2))
        self.mass = self.yes + self.no

    def holds(self, subgroups: pl.Series) -> sparse.csr_array:
        rows = []
        for text in subgroups.fill_null(""):
            inside = np.ones(len(self.cells), bool)
            for split, branch in (each.split("=") for each in text.split(" & ") if each):
                inside &= self.cells[:, list(self.branches).index(split)] == self.branches[split].index(branch)
            rows.append(sparse.csr_array(inside[None] * 1.0))
        return sparse.vstack(rows, "csr")

    def within(self, estimates: pl.DataFrame, tolerance: float) -> list:
        holds, value = self.holds(estimates["given"]), estimates["value"].to_numpy()
        excess = holds @ self.yes - cp.multiply(value, holds @ self.mass)
        of_shares = cp.abs(self.of_shares @ self.mass - self.share) <= tolerance
        return [cp.sum(self.mass) == 1, of_shares, cp.abs(excess) <= tolerance * (holds @ self.mass)]

    def fits(self, estimates: pl.DataFrame, tolerance: float) -> bool:
        problem = cp.Problem(cp.Minimize(0), self.within(estimates, tolerance))
        problem.solve(cp.HIGHS)
        return problem.status == "optimal"

    def check(self, estimates: pl.DataFrame) -> None:
        print(self.fits(estimates, 0.02))

    def diagnose(self, estimates: pl.DataFrame) -> None:
        """Only the radius, to 1e-5 by bisection."""
        low, high = 0.0, 1.0
        while high - low > 1e-5:
            middle = (low + high) / 2
            low, high = (low, middle) if self.fits(estimates, middle) else (middle, high)
        print(high)

    def repair(self, estimates: pl.DataFrame) -> None:
        squares = cp.sum_squares(self.of_shares @ self.mass - self.share)
        cp.Problem(cp.Minimize(squares), [cp.sum(self.mass) == 1]).solve(cp.CLARABEL)
        holds, mass = self.holds(estimates["given"]), self.mass.value
        fitted = (holds @ self.yes) / (holds @ mass)
        held = [holds @ self.mass == holds @ mass]
        cp.Problem(cp.Minimize(cp.sum_squares(fitted - estimates["value"].to_numpy())), held).solve(cp.CLARABEL)
        print(fitted.value)


if __name__ == "__main__":
    job, dump = sys.argv[1], pl.read_csv(sys.argv[2])
    conditions = dump.filter(target="share")["outcome"].str.split(" & ").explode().unique().sort()
    branches: dict[str, list[str]] = {}
    for split, branch in conditions.str.split("="):
        branches.setdefault(split, []).append(branch)
    for rows in dump.partition_by("model"):
        run = Run(rows, branches)
        for estimates in run.estimates.partition_by("target"):
            getattr(run, job)(estimates)
