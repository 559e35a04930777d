"""The jobs that judge a set as a whole, against the time that Python takes to import cvxpy."""

import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
from commands import INCOME, PPA, cost, python
from populations import Lattice

import ppa_lang as ppa

PLAIN = Path(__file__).with_name("plain_cvxpy.py")
PATIENCE = 20
"""Seconds, for the plain script."""


class Job(NamedTuple):
    what: str
    lattice: Lattice
    dump: pl.DataFrame
    words: list[str]
    target: int


def jobs(seed: int) -> Iterator[Job]:
    own = Lattice(6, 2, branches=4, seed=seed)
    yield Job("pairs of six 4-way splits, noisy", own, own.noisy(), ["check"], 2)
    own = Lattice(8, 2, runs=200, seed=seed)
    yield Job("pairs of 8 splits, 200 noisy runs", own, own.noisy(), ["check"], 4)
    yield Job("the same from true populations", own, own.exact, ["check"], 10)
    own = Lattice(20, 2, seed=seed)
    yield Job("pairs of 20 splits, a true population", own, own.exact, ["check"], 25)
    yield Job("the same with a hidden clash", own, own.with_hidden_clash(), ["check"], 25)
    for splits, target in ((15, 25), (20, 100)):
        own = Lattice(splits, 2, seed=seed)
        yield Job(f"pairs of {splits} splits, noisy", own, own.noisy(), ["repair"], target)
    for splits, target in ((8, 8), (10, 60)):
        own = Lattice(splits, splits, seed=seed)
        yield Job(f"lattice of {splits} splits, one gross error", own, own.with_gross_error(), ["diagnose"], target)
    own = Lattice(1, 1, runs=2850, seed=seed)
    yield Job("2,850 noisy runs of one split", own, own.noisy(0.1), ["diagnose"], 4)
    own = Lattice(3, 3, runs=200, targets=3, seed=seed)
    yield Job("200 noisy runs of 3 splits and 3 targets", own, own.noisy(), ["diagnose"], 10)
    own = Lattice(7, 7, seed=seed)
    yield Job("every gap in a lattice of 7 splits", own, gaps := own.with_gaps(), ["bounds", "--target", "t0"], 8)
    yield Job("the same, `--fill`", own, gaps, ["repair", "--fill"], 8)
    own = Lattice(3, 3, outcomes=100, seed=seed)
    yield Job("8 cells and 100 outcomes, noisy", own, own.noisy(), ["bounds", "--target", "t0", "--given", "s0=b0"], 4)


def plain(job: Job, dump: Path) -> str:
    if job.words[0] == "bounds" or "--fill" in job.words:
        return ""
    if job.lattice.splits >= 20:
        return "not run: 2^20 cells"
    start = time.perf_counter()
    try:
        subprocess.run([sys.executable, PLAIN, job.words[0], dump], capture_output=True, timeout=PATIENCE, check=True)
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE} s"
    return f"{time.perf_counter() - start:.1f} s"


def table(seed: int, folder: Path) -> Iterator[str]:
    floor = python("import cvxpy").seconds
    yield f"The floor is {floor:.2f} s.\n"
    yield "| command | input | ppa | ÷ the floor | target, at most | plain cvxpy |\n|---|---|---|---|---|---|"
    for job in jobs(seed):
        files, (command, *options) = job.lattice.write(job.dump, folder), job.words
        output = ["-o", folder / "repaired.csv"] * (command == "repair")
        ours = cost(PPA, command, *files, *options, *output, statuses=(0,) if command == "repair" else (0, 1))
        figures = f"{ours.seconds:.1f} s, {ours.megabytes:,.0f} MB"
        ratio = f"{ours.seconds / floor:.1f}×{' (missed)' * (ours.seconds > job.target * floor)}"
        yield f"| `{command}` | {job.what} | {figures} | {ratio} | {job.target}× | {plain(job, files[1])} |"

    spec, frame = (
        ppa.load(INCOME.parent / "tennis" / "tennis.ppa"),
        pl.read_csv(INCOME.parent / "tennis" / "estimates.csv"),
    )
    yield "\n| in a running process, on 21 rows | ppa | target, at most |\n|---|---|---|"
    for function, target in ((ppa.check, 3), (ppa.repair, 5)):
        least = 1000 * min(timeit.repeat(lambda call=function: call(spec, frame), number=1, repeat=200))
        yield f"| `ppa.{function.__name__}` | {least:.1f} ms{' (missed)' * (least > target)} | {target} ms |"
