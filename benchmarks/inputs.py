"""Seeded, made-up studies: uneven shares, and noise that pushes estimates onto their bounds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import ppa_lang as ppa
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.compiler import compile_graph
from ppa_lang.graph.tables import joint_tables
from ppa_lang.model.shares.population import mixture
from ppa_solvers.problem import Projection

NOISE = 0.15


def spec_text(shape: str, splits: int, outcomes: int = 1, targets: int = 1) -> str:
    names = [f"s{n}" for n in range(splits)]
    kind = "probability" if outcomes == 1 else f"ordinal 1..{outcomes}"
    structure = {
        "tree": "tree main: " + " > ".join(names),
        "lattice": "",
        "crosstab": f"lattice main: {', '.join(names)} depth 1",
    }
    lines = [*(f"split {name} {{ yes, no }}" for name in names), *(f"target t{n}: {kind}" for n in range(targets))]
    return "\n".join([*lines, structure[shape], "runs model, question", ""])


@dataclass
class Study:
    """Arrays are over [subgroup, ..., run]."""

    shape: str
    splits: int
    runs: int = 1
    outcomes: int = 1
    seed: int = 0
    same_shares: bool = True
    """hierarchicalforecast and a cvxpy script in matrix form take one set of shares for all runs."""

    def __post_init__(self) -> None:
        self.rng = rng = np.random.default_rng(self.seed)
        self.graph = compile_graph(ppa.parse(spec_text(self.shape, self.splits, self.outcomes)))
        self.sums = sums = joint_tables(self.graph.space, self.graph.rows).sums
        self.cells = sums.ways == 0
        mass = np.zeros((sums.nodes, 1 if self.same_shares else self.runs))
        mass[self.cells] = rng.gamma(2, size=mass[self.cells].shape)
        if self.shape == "crosstab":
            mass[sums.child], mass[0] = mixture(sums, mass), 1
        mass = sums.add_up(mass)
        self.mass = np.broadcast_to(mass / mass[0], (sums.nodes, self.runs)).copy()
        self.mix = mixture(sums, self.mass)

        truth = np.zeros((sums.nodes, self.outcomes, self.runs))
        draws = rng.dirichlet([0.6] * max(self.outcomes, 2), (int(self.cells.sum()), self.runs))
        truth[self.cells] = draws.transpose(0, 2, 1)[:, : self.outcomes]
        for layer, _, edges in reversed(sums.layers):
            truth[layer.parent] = layer.sum(self.mix[edges, None] * truth[layer.child])
        self.estimate = np.clip(truth + rng.normal(0, NOISE, truth.shape), 0, 1)
        if self.outcomes > 1:
            self.estimate = (self.estimate + 1e-9) / (self.estimate + 1e-9).sum(axis=1, keepdims=True)
        self.weight = np.ones(self.mass.shape)

    def projection(self, lower: float = 0, upper: float = 1) -> Projection:
        cells, distribution = self.cells[:, None, None], self.outcomes > 1
        bounds = np.where(cells, lower, -np.inf), np.where(cells & (not distribution), upper, np.inf)
        return Projection(
            self.sums, self.mix, self.estimate, self.weight, *bounds, sums_to_one=cells[:, 0] if distribution else None
        )

    def write(self, folder: Path, targets: int = 1, conditional: bool = False) -> tuple[str, str]:
        """The spec and a dump with noisy shares too. With several targets, the runs become the targets of one run."""
        space, view = self.graph.space, self.graph.views[()]
        wordings = view.canonical[0]
        given, nodes = wording_texts(space, wordings), len(wordings)
        outcomes = [None] if self.outcomes == 1 else [str(n + 1) for n in range(self.outcomes)]
        node, outcome, run = (axis.ravel() for axis in np.indices(self.estimate.shape))
        target = pl.Series([f"t{n}" for n in range(targets)]).gather(run % targets)
        estimates = {
            "run": run // targets,
            "target": target,
            "given": given.gather(node),
            "outcome": pl.Series(outcomes, dtype=pl.String).gather(outcome),
        }
        estimates["value"] = self.estimate.ravel().round(3)

        runs = self.runs // targets
        base, part, share = np.zeros(nodes - 1, int), given[1:], self.mass[1:, :runs]
        if conditional:
            identities = self.graph.identities
            base, part = identities.spread(identities.parent), wording_texts(space, self.graph.condition[:, None])
            share = mixture(identities, self.mass[:, :runs])
        share = np.minimum(share * self.rng.uniform(0.9, 1.1, share.shape), 1)
        item, run = (axis.ravel() for axis in np.indices(share.shape))
        shares = {"run": run, "target": "share", "given": given.gather(base[item]), "outcome": part.gather(item)}
        shares["value"] = pl.Series(share.ravel()).round_sig_figs(3)

        frame = pl.concat([pl.DataFrame(estimates), pl.DataFrame(shares)]).sort("run", maintain_order=True)
        model, question = pl.format("model-{}", pl.col("run") % 20), pl.col("run") // 20
        frame = frame.select(model.alias("model"), question.alias("question"), pl.exclude("run"))
        frame.with_columns(pl.col("given").replace("", None)).write_csv(folder / "dump.csv")
        (folder / "spec.ppa").write_text(spec_text(self.shape, self.splits, self.outcomes, targets))
        return str(folder / "spec.ppa"), str(folder / "dump.csv")
