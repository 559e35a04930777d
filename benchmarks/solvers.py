"""Our solvers against the peers, on arrays. No time is reported unless the answers agree."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
from inputs import Study

from ppa_lang.model.shares.masses import Ratios
from ppa_lang.model.shares.population import fit_population, mixture
from ppa_solvers.problem import take_columns
from ppa_solvers.solve import project

SAMPLE = 1000
"""The slow peers solve this many runs, and their time is scaled up to all."""


def timed(call: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The least processor time of up to 15 calls within two seconds, and the answer."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 2:
        start = time.process_time()
        answer = call()
        times.append(time.process_time() - start)
    return min(times), answer


def agree(ours: np.ndarray, theirs: np.ndarray, study: Study, within: float) -> float:
    runs = theirs.shape[-1]
    gap = float((np.abs(ours[..., :runs] - theirs) * study.weight[:, None, :runs]).max())
    if not gap <= within:
        raise SystemExit(f"{study}: the answers differ by {gap:.1e}")
    return gap


def solved(problem) -> np.ndarray:
    x, done = project(problem)
    assert done.all()
    return x


def row(name: str, ours: float, gap: float, peer: str, theirs: float, target: int) -> str:
    ratio = theirs / ours
    verdict = f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}×{' (missed)' * (ratio < target)}"
    return f"| {name} | {ours * 1000:,.1f} | {peer} | {theirs * 1000:,.1f} | {verdict} | {target}× | {gap:.0e} |"


def compare(name: str, study: Study, bounded: int, unbounded: int = 0, forecasting: bool = False) -> Iterator[str]:
    runs = min(study.runs, SAMPLE)
    scale = study.runs / runs
    ours, answer = timed(partial(solved, study.projection()))
    # A solver's tolerance applies to a whole problem, so the reference takes few runs at a time.
    tight = [peers.cvxpy_matrix(study, min(runs, 20), first, **peers.TIGHT)() for first in range(0, runs, 20)]
    gap = agree(answer, np.concatenate(tight, axis=2), study, 1e-6)
    times = {
        "cvxpy, all runs in one problem" if runs > 1 else "cvxpy": scale * timed(peers.cvxpy_matrix(study, runs))[0]
    }
    if forecasting:
        # It knows no upper bound, so it is compared with our answer to the problem that it does solve.
        seconds, theirs = timed(peers.hierarchicalforecast(study, runs, nonnegative=True))
        agree(solved(take_columns(study.projection(0, np.inf), slice(runs))), theirs, study, 5e-3)
        times["MinTraceSparse, nonnegative"] = scale * seconds
    yield row(name, ours, gap, *min(times.items(), key=lambda each: each[1]), bounded)
    if runs > 1:
        seconds, theirs = timed(peers.cvxpy_per_run(study, 200))
        agree(answer, theirs, study, 5e-3)
        yield row("the same", ours, gap, "cvxpy, a call for each run", seconds * study.runs / 200, bounded)
    if unbounded:
        reference = solved(study.projection(-np.inf, np.inf))
        kinds = [("MinTraceSparse", runs, False), *[("MinTrace", study.runs, True)] * (study.sums.nodes < 100)]
        times = {}
        for peer, count, dense in kinds:
            seconds, theirs = timed(peers.hierarchicalforecast(study, count, dense=dense))
            agree(reference, theirs, study, 5e-3)
            times[f"{peer}, unbounded"] = seconds * study.runs / count
        yield row("the same", ours, gap, *min(times.items(), key=lambda each: each[1]), unbounded)


def conditional(study: Study) -> Iterator[str]:
    identities = study.graph.identities
    base, part = identities.spread(identities.parent), identities.child
    shares = mixture(identities, study.mass) * study.rng.uniform(0.8, 1.2, (len(part), study.runs))
    shares /= identities.spread(identities.sum(shares))

    def both_stages() -> np.ndarray:
        population = fit_population(study.sums, Ratios(base, part, shares), np.ones(shares.shape), None, "auto")
        assert population.solved.all()
        return solved(replace(study.projection(), mix=mixture(study.sums, population.mass)))

    ours, answer = timed(both_stages)
    peer = partial(peers.cvxpy_conditional, study, base, part, shares[:, :SAMPLE])
    gap = agree(answer, peer(1e-9, **peers.TIGHT)(), study, 1e-6)
    theirs = timed(peer(1e-6))[0] * study.runs / SAMPLE
    yield row("20,000 runs with conditional shares", ours, gap, "cvxpy, all runs in one problem", theirs, 20)
    alone = peers.cvxpy_conditional(study, base, part, shares[:, :1], 1e-6)
    yield row("the same", ours, gap, "cvxpy, a call for each run", timed(alone)[0] * study.runs, 20)


def table(seed: int, folder: Path) -> Iterator[str]:
    yield "| input | ppa, ms | peer | its ms | ratio | target | largest gap to cvxpy |\n|---|---|---|---|---|---|---|"
    made = partial(Study, seed=seed)
    yield from compare("20,000 runs of a 2-split lattice", made("lattice", 2, 20_000), 200, 2, True)
    yield from compare("the same with 5 outcomes", made("lattice", 2, 20_000, 5), 100)
    yield from compare("lattice of 10 splits", made("lattice", 10), 30, 2, True)
    yield from compare("tree of depth 14", made("tree", 14), 25, 0, True)
    yield from compare("5,000 runs of a crosstab over 12 splits", made("crosstab", 12, 5_000), 20)
    gappy = made("lattice", 2, 20_000)
    gappy.weight *= gappy.rng.random(gappy.weight.shape) >= 0.1
    yield from compare("20,000 runs, a tenth of the estimates missing", gappy, 20)
    yield from conditional(made("lattice", 2, 20_000, same_shares=False))
