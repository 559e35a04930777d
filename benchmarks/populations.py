"""Seeded, made-up populations of yes-or-no attributes, with their figures for every subgroup of a lattice."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

MEMBERS = 4_000


@dataclass
class Lattice:
    """Its members' attributes go together through three hidden traits, and so do their targets."""

    splits: int
    depth: int
    runs: int = 1
    targets: int = 1
    branches: int = 2
    outcomes: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.subgroups = [
            tuple(zip(splits, branches))
            for size in range(self.depth + 1)
            for splits in itertools.combinations(range(self.splits), size)
            for branches in itertools.product(range(self.branches), repeat=size)
        ]
        self.exact = pl.concat(self._figures(run) for run in range(self.runs))

    def _figures(self, run: int) -> pl.DataFrame:
        rng = self.rng
        traits = rng.normal(size=(MEMBERS, 3))
        scores = traits @ rng.normal(0, 0.4, (3, self.splits)) + rng.normal(size=(MEMBERS, self.splits))
        cuts = np.linspace(-1.5, 1.5, self.branches + 1)[1:-1]
        branch = np.digitize(scores + rng.normal(0, 0.3, self.splits), cuts)
        holds = np.array(
            [np.all([np.ones(MEMBERS), *(branch[:, s] == b for s, b in each)], 0) for each in self.subgroups]
        )
        given = [" & ".join(f"s{split}=b{branch}" for split, branch in each) for each in self.subgroups]
        rows = [("share", "", text, share) for text, share in zip(given[1:], holds[1:].mean(axis=1))]
        for target in range(self.targets):
            odds = np.exp(traits @ rng.normal(0, 0.6, (3, max(self.outcomes, 2))))
            values = holds @ (odds / odds.sum(axis=1, keepdims=True)) / np.maximum(holds.sum(axis=1, keepdims=True), 1)
            for outcome in range(self.outcomes):
                name = str(outcome + 1) if self.outcomes > 1 else ""
                rows += [
                    (f"t{target}", text, name, value) for text, value in zip(given, values[:, outcome]) if value > 0
                ]
        return pl.DataFrame(rows, ["target", "given", "outcome", "value"], orient="row").with_columns(model=run)

    def noisy(self, noise: float = 0.05) -> pl.DataFrame:
        """Each figure's log-odds are off by about four times the noise, and it has two digits."""
        value = self.exact["value"].to_numpy()
        odds = value / (1 - value) * np.exp(self.rng.normal(0, 4 * noise, len(value)))
        return self.exact.with_columns(value=pl.Series(odds / (1 + odds)).round_sig_figs(2))

    def with_gross_error(self) -> pl.DataFrame:
        wrong = (pl.col("target") == "t0") & (pl.col("given") == "s0=b0 & s1=b1")
        return self.exact.with_columns(value=pl.when(wrong).then((pl.col("value") + 0.4) % 1).otherwise("value"))

    def with_gaps(self) -> pl.DataFrame:
        """A tenth of the estimates are left out."""
        return self.exact.filter((pl.col("target") == "share") | pl.Series(self.rng.random(self.exact.height) > 0.1))

    def with_hidden_clash(self) -> pl.DataFrame:
        """Three attributes are each said to differ from the others as far as their margins allow."""
        shares = dict(self.exact.filter(target="share").select("outcome", "value").rows())
        changed = {}
        for one, other in itertools.combinations(self.rng.choice(self.splits, 3, replace=False).tolist(), 2):
            one, other = sorted((one, other))
            p, q = shares[f"s{one}=b0"], shares[f"s{other}=b0"]
            both = max(p + q - 1, 0) + 0.01
            for (a, b), value in zip(itertools.product("01", repeat=2), (both, p - both, q - both, 1 - p - q + both)):
                changed[f"s{one}=b{a} & s{other}=b{b}"] = value
        frame = self.exact.filter(~pl.col("given").is_in(changed))
        return frame.with_columns(value=pl.col("outcome").replace_strict(changed, default=pl.col("value")))

    def write(self, frame: pl.DataFrame, folder: Path) -> tuple[Path, Path]:
        names, branches = [f"s{n}" for n in range(self.splits)], ", ".join(f"b{n}" for n in range(self.branches))
        kind = "probability" if self.outcomes == 1 else f"ordinal 1..{self.outcomes}"
        lines = [f"split {name} {{ {branches} }}" for name in names]
        lines += [f"target t{n}: {kind}" for n in range(self.targets)]
        lines.append(f"lattice main: {', '.join(names)} depth {self.depth}")
        (folder / "spec.ppa").write_text("\n".join(lines) + "\n")
        frame.write_csv(folder / "dump.csv")
        return folder / "spec.ppa", folder / "dump.csv"
