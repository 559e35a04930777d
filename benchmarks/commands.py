"""Whole commands, from file to file, against processes that only read and write the same file."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from inputs import Study

PPA = str(Path(sys.executable).with_name("ppa"))
INCOME = Path(__file__).parent.parent / "specs" / "us_income"
AVERAGE = "import polars as pl, sys; pl.read_csv(sys.argv[1]).group_by(pl.exclude('value')).agg(pl.mean('value'))"
COPY = "import polars as pl, sys; pl.read_csv(sys.argv[1]).write_csv(sys.argv[2])"
API = (
    "import ppa_lang as ppa, sys; r = ppa.check(*sys.argv[1:]); r.scores, r.levels; ppa.repair(*sys.argv[1:]).estimates"
)
# A child's peak memory starts at its parent's, so a small process in between starts and measures it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*command: str | Path, statuses: tuple[int, ...] = (0,)) -> Cost:
    """The fastest of up to 7 runs within 4 seconds, by the clock on the wall."""
    costs, start = [], time.perf_counter()
    while len(costs) < 7 and time.perf_counter() - start < 4:
        status, *measured = subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()
        if int(status) not in statuses:
            raise SystemExit(f"{command} exited with {int(status)}")
        costs.append(Cost(*map(float, measured)))
    return min(costs)


def python(code: str, *arguments: str | Path) -> Cost:
    return cost(sys.executable, "-c", code, *arguments)


def check(*arguments: str | Path) -> Cost:
    return cost(PPA, "check", *arguments, statuses=(0, 1))


def row(what: str, ours: str, against: str = "", ratio: float = 0, target: float = 0) -> str:
    verdict = f"{ratio:.1f}×{' (missed)' * (0 < target < ratio)}" if ratio else ""
    return f"| {what} | {ours} | {against} | {verdict} | {f'{target:g}×' if target else ''} |"


def timing(what: str, ours: Cost, baseline: str = "", theirs: Cost | None = None, target: float = 0) -> str:
    figures = f"{ours.seconds:.2f} s, {ours.megabytes:,.0f} MB"
    return (
        row(what, figures, f"{baseline}: {theirs.seconds:.2f} s", ours.seconds / theirs.seconds, target)
        if theirs
        else row(what, figures)
    )


def growth(what: str, large: Cost, small: Cost, factor: float = 10) -> str:
    worst = max(large.seconds / small.seconds, large.megabytes / small.megabytes)
    return row(
        what,
        f"{large.seconds / small.seconds:.1f}× the time, {large.megabytes / small.megabytes:.1f}× the memory",
        "",
        worst,
        1.2 * factor,
    )


def table(seed: int, folder: Path) -> Iterator[str]:
    def repair(*arguments: str | Path) -> Cost:
        return cost(PPA, "repair", *arguments, "-o", folder / "repaired.csv")

    def written(shape: str, splits: int, runs: int = 1, outcomes: int = 1, **layout: int) -> tuple[str, str]:
        return Study(shape, splits, runs, outcomes, seed, same_shares=False).write(folder, **layout)

    yield "| command | ppa | baseline | ratio | target, at most |\n|---|---|---|---|---|"
    small, cvxpy = (INCOME / "us_income.ppa", INCOME / "estimates.csv"), python("import cvxpy")
    yield timing("`lint` of us_income", cost(PPA, "lint", small[0]), "`import lark`", python("import lark"), 4)
    yield timing("`check` of us_income", check(*small), "`import cvxpy`", cvxpy, 1.5)
    yield timing("`repair` of us_income", repair(*small), "`import cvxpy`", cvxpy, 1.5)

    files = written("lattice", 2, 11_765)
    tenth = check(*files), repair(*files)
    files = written("lattice", 2, 117_650)
    whole, size = (check(*files), repair(*files)), os.path.getsize(files[1]) / 2**20
    yield timing("`check`, 2 million rows", whole[0], "read and average", python(AVERAGE, files[1]), 4)
    yield timing("`repair`, the same", whole[1], "read and write", python(COPY, files[1], folder / "copy.csv"), 6)
    yield row(
        "its peak memory", f"{whole[1].megabytes:,.0f} MB", f"the file: {size:.0f} MB", whole[1].megabytes / size, 10
    )
    for name, large, fewer in zip(("check", "repair"), whole, tenth):
        yield growth(f"`{name}`, ten times the runs", large, fewer)
    for output in ("json", "csv"):
        ours, target = check(*files, "--format", output), 2 * (output == "json")
        yield timing(f"`check --format {output}`, 2 million rows", ours, "as text", whole[0], target)
    yield timing("the API: check and repair, the same", python(API, *files))
    for trust in ("leaves", "root", "levels", "samples"):
        yield timing(f"`repair --trust {trust}`, the same", repair(*files, "--trust", trust))

    files = written("lattice", 2, 2_000, 5, targets=2_000)
    yield timing("`check`, 2,000 targets", check(*files))
    yield timing("`repair`, the same", repair(*files))
    yield timing(
        "`repair`, 20,000 runs with conditional shares", repair(*written("lattice", 2, 20_000, conditional=True))
    )
    for shape, splits, fewer, factor in (("tree", 16, 13, 8), ("lattice", 12, 10, 9)):
        before, files = repair(*written(shape, fewer)), written(shape, splits)
        yield timing(f"`check`, {shape} of {splits} splits", check(*files))
        yield timing("`repair`, the same", large := repair(*files))
        yield growth(f"against {fewer} splits, 1/{factor} of the subgroups", large, before, factor)
