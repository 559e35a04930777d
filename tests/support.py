"""Helpers for tests, and made-up populations whose figures are worked out by plain enumeration."""

import io
import itertools
from dataclasses import dataclass
from textwrap import dedent

import numpy as np
import polars as pl
from hypothesis import strategies as st

import ppa_lang as ppa

ONE_SPLIT = "split a { y, n }\ntarget t: probability\n"
TWO_SPLITS = "split a { y, n }\nsplit b { y, n }\ntarget t: probability\n"
HEADER = "target,given,outcome,value"


def dump(text: str, header: str = HEADER) -> pl.DataFrame:
    """Rows separated by line ends or semicolons."""
    lines = [line.strip() for line in dedent(text).replace(";", "\n").splitlines() if line.strip()]
    return pl.read_csv(io.StringIO("\n".join([header, *lines])), infer_schema=False)


def check(spec: str, rows: str, header: str = HEADER, **options) -> ppa.Report:
    return ppa.check(ppa.parse(spec), dump(rows, header), **options)


def distances(report: ppa.Report, kind: str, target: str = "t") -> dict[tuple[str, str | None], float | None]:
    chosen = report.checks.filter(kind=kind, target=target)
    return {
        (given, split): distance for given, split, distance in chosen.select("given", "split", "discrepancy").rows()
    }


def values(frame: pl.DataFrame) -> dict[tuple[str, str, str], float]:
    rows = frame.select("target", "given", "outcome", "value").rows()
    return {(target, given or "", outcome or ""): value for target, given, outcome, value in rows}


def repaired(spec: str, rows: str, header: str = HEADER, **options) -> dict[tuple[str, str, str], float]:
    """The repaired values, which must themselves be consistent."""
    result = ppa.repair(ppa.parse(spec), dump(rows, header), **options)
    assert result.complete
    assert_consistent(ppa.parse(spec), result.estimates)
    return values(result.estimates)


def assert_consistent(spec: ppa.Spec, estimates: pl.DataFrame) -> None:
    report = ppa.check(spec, estimates, tolerance=1e-6)
    assert report.verdict in ("consistent", "untested"), report.worst(1).to_dicts() or report


Wording = tuple[tuple[str, str], ...]
OUTCOMES = ("lo", "mid", "hi")
TARGETS = """
target p: probability
target o: ordinal { lo, mid, hi }
target m: numeric
target r: numeric 0..10
"""


def text(wording: Wording) -> str:
    return " & ".join(f"{split}={branch}" for split, branch in wording)


@dataclass
class World:
    """A spec with one population. Subgroups are masks over its cells."""

    spec: ppa.Spec
    branches: dict[str, dict[str, np.ndarray]]
    edges: list[tuple[Wording, str, list[Wording]]]
    """Each identity's parent, split and children."""
    mass: np.ndarray
    cell_values: dict[str, np.ndarray]
    rng: np.random.Generator

    def cells(self, wording: Wording) -> np.ndarray:
        return np.all(
            [np.ones(len(self.mass), bool), *(self.branches[split][branch] for split, branch in wording)], axis=0
        )

    def cells_of(self, given: str) -> np.ndarray:
        return self.cells(tuple(tuple(part.strip().split("=")) for part in given.split("&") if part.strip()))

    @property
    def wordings(self) -> list[Wording]:
        return list(dict.fromkeys([(), *(child for _, _, children in self.edges for child in children)]))

    def size(self, wording: Wording) -> float:
        return float(self.mass[self.cells(wording)].sum())

    def figures(self, wording: Wording, targets: str) -> list[tuple[str, str, str, float]]:
        weight, given, rows = self.mass * self.cells(wording) / self.size(wording), text(wording), []
        for target in targets:
            value = weight @ self.cell_values[target]
            if target == "p":
                rows.append((target, given, "", value))
            elif target == "o":
                rows += [(target, given, outcome, each) for outcome, each in zip(OUTCOMES, value)]
            else:
                variance = weight @ (self.cell_values[target + "_variance"] + (self.cell_values[target] - value) ** 2)
                rows += [(target, given, "mean", value), (target, given, "sd", variance**0.5)]
        return rows

    def sizes(self, style: str) -> list[tuple[str, str, str, float]]:
        if style == "counts":
            return [("count", text(wording), "", 5000 * self.size(wording)) for wording in self.wordings]
        if style == "whole":
            return [("share", "", text(wording), self.size(wording)) for wording in self.wordings[1:]]
        return [
            ("share", text(parent), text(child[-1:]), self.size(child) / self.size(parent))
            for parent, _, children in self.edges
            for child in children
            if self.size(parent) > 0
        ]

    def exact(self, style: str = "whole", targets: str = "pomr") -> pl.DataFrame:
        rows = [row for wording in self.wordings if self.size(wording) > 0 for row in self.figures(wording, targets)]
        return pl.DataFrame([*rows, *self.sizes(style)], HEADER.split(","), orient="row")

    def noisy(
        self, style: str = "whole", targets: str = "pomr", shares_too: bool = True, dropped: float = 0
    ) -> pl.DataFrame:
        rows = []
        for target, given, outcome, value in self.exact(style, targets).rows():
            if target in "mr":
                value = value + self.rng.normal(0, 2) if outcome == "mean" else value * self.rng.uniform(0.3, 2) + 0.1
            elif target == "p":
                value = np.clip(value + self.rng.normal(0, 0.25), 0, 1)
            elif target == "o":
                value = np.clip(value + self.rng.uniform(-0.15, 0.15), 0, 1)
            elif shares_too:
                value = min(value * self.rng.uniform(0.7, 1.3), np.inf if target == "count" else 1)
            if target == "o" or self.rng.random() >= dropped * (shares_too or target in "pmr"):
                rows.append((target, given, outcome, float(value)))
        return pl.DataFrame(rows, HEADER.split(","), orient="row")


SHAPES = ("tree", "lattice", "crosstab", "pairs", "two trees", "nested", "crossing", "within")


def world(seed: int, shape: str, empty_cells: bool = False) -> World:
    rng = np.random.default_rng(seed)
    arities = {name: int(rng.integers(2, 4)) for name in "abc"[: 3 if shape != "lattice" else rng.integers(1, 4)]}
    cells = np.array(list(itertools.product(*map(range, arities.values()))))
    branches = {
        name: {f"v{n}": cells[:, axis] == n for n in range(arity)} for axis, (name, arity) in enumerate(arities.items())
    }
    lines = [f"split {name} {{ {', '.join(named)} }}" for name, named in branches.items()]
    within = {}
    if shape in ("nested", "crossing"):
        x = cells[:, 0] * arities["b"] + cells[:, 1]
        branches["a"] = {"v0": x <= 1, "v1": x > 1}
        branches["b"] = (
            {"v0": x == 0, "v1": x == 1, "v2": x == 2, "v3": x > 2}
            if shape == "nested"
            else {"v0": x == 0, "v1": (x == 1) | (x == 2), "v2": x > 2}
        )
        inner = "v0: 0, v1: 1, v2: 2, v3: else" if shape == "nested" else "v0: 0, v1: 1..2, v2: else"
        lines[:2] = ["attribute x: integer 0..", "split a on x { v0: 0..1, v1: else }", f"split b on x {{ {inner} }}"]
    if shape == "within":
        within["b"] = branches["a"]["v0"]
        lines[1] = lines[1].replace("{", "within a=v0 {")
    names = list(branches)
    structures = {
        "tree": [("tree", names, 3)],
        "crosstab": [("lattice", names, 1)],
        "pairs": [("lattice", names, 2)],
        "two trees": [("tree", names[:2], 2), ("tree", names[::-1][:2], 2)],
    }.get(shape, [("tree" if rng.random() < 0.5 and shape != "lattice" else "lattice", names, 3)])

    probability = np.clip(rng.uniform(-0.2, 1.2, len(cells)), 0, 1)
    bounded = 10 * np.clip(rng.uniform(-0.1, 1.1, len(cells)), 0, 1)
    cell_values = {
        "p": probability,
        "o": rng.dirichlet([0.5] * 3, len(cells)),
        "m": rng.normal(3, 5, len(cells)),
        "m_variance": rng.exponential(4, len(cells)) * (rng.random(len(cells)) < 0.8),
        "r": bounded,
        "r_variance": bounded * (10 - bounded) * rng.random(len(cells)),
    }
    mass = rng.dirichlet(np.ones(len(cells))) * (rng.random(len(cells)) > 0.4 * empty_cells)
    mass[rng.integers(len(mass))] += 0.05
    for index, (kind, splits, depth) in enumerate(structures):
        lines.append(
            f"tree s{index}: {' > '.join(splits)}"
            if kind == "tree"
            else f"lattice s{index}: {', '.join(splits)} depth {depth}"
        )
    made = World(ppa.parse("\n".join(lines) + TARGETS), branches, [], mass / mass.sum(), cell_values, rng)

    seen, canonical = set(), {}
    for kind, splits, depth in structures:
        level = [()]
        for step in range(depth):
            below = []
            for parent in level:
                inside = made.cells(parent)
                parent = canonical.setdefault(inside.tobytes(), tuple(sorted(parent, key=lambda c: splits.index(c[0]))))
                for split in splits[step : step + 1] if kind == "tree" else splits:
                    children = [
                        (*parent, (split, name)) for name, held in branches[split].items() if (held & inside).any()
                    ]
                    if len(children) < 2 or (inside & ~within.get(split, inside)).any():
                        below += [parent] * (kind == "tree")
                    elif (inside.tobytes(), split) not in seen:
                        seen.add((inside.tobytes(), split))
                        made.edges.append((parent, split, children))
                        below += children
                    elif kind == "tree":
                        below += children
            level = below
    return made


worlds = st.builds(world, st.integers(0, 10**6), st.sampled_from(SHAPES), st.booleans())
share_styles = st.sampled_from(["whole", "conditional", "counts"])
