"""Related events: one large made-up set, and many small ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from commands import PPA, cost, python

FORMS = ("{} and {}", "{} or {}", "{} and not {}", "{} given {}")
PEOPLE = 3000


def study(random: np.random.Generator, events: int, estimates: int) -> tuple[str, dict[str, float]]:
    """A spec, and the true figure of each target. The events go together through three hidden traits."""
    traits = random.normal(size=(PEOPLE, 3)) @ random.normal(0, 0.6, (3, events))
    holds = traits + random.normal(size=traits.shape) > random.normal(0, 0.5, events)
    lines = [f"target e{n}: probability" for n in range(events)]
    figures = {f"e{n}": holds[:, n].mean() for n in range(events)}
    for n in range(estimates - events):
        (one, other), form = random.choice(events, 2, replace=False), n % len(FORMS)
        first, second = holds[:, one], holds[:, other]
        lines.append(f"target c{n}: probability of {FORMS[form].format(f'e{one}', f'e{other}')}")
        figures[f"c{n}"] = (first & second, first | second, first & ~second, first[second])[form].mean()
    return "\n".join(["runs run", *lines, ""]), figures


def written(folder: Path, seed: int, size: tuple[int, int], runs: int, noise: float) -> list[Path]:
    random = np.random.default_rng(seed)
    spec, figures = study(random, *size)
    columns = {name: np.clip(each + random.normal(0, noise, runs), 0.01, 0.99) for name, each in figures.items()}
    (folder / "logic.ppa").write_text(spec, encoding="utf-8")
    pl.DataFrame({"run": range(runs)} | columns).write_csv(folder / "logic.csv", float_precision=4)
    return [folder / "logic.ppa", folder / "logic.csv"]


def table(seed: int, folder: Path) -> Iterator[str]:
    floor, arbitrage = python("import cvxpy").seconds, "score --metric arbitrage"
    yield f"The floor is {floor:.2f} s.\n"
    yield "| command | input | ppa | ÷ the floor | target, at most |\n|---|---|---|---|---|"
    for what, inputs, jobs in (
        ("100 events, 300 true estimates", ((100, 300), 1, 0), {"check": 50}),
        ("the same, noisy", ((100, 300), 1, 0.05), {"check": 50, "repair": None, arbitrage: None}),
        (
            "28,500 noisy runs of 3 events and 7 estimates",
            ((3, 7), 28_500, 0.05),
            {arbitrage: 10, "check": None, "repair": None, "repair --distance log": None},
        ),
    ):
        files = written(folder, seed, *inputs)
        for words, target in jobs.items():
            output = ["-o", folder / "repaired.csv"] * words.startswith("repair")
            ours = cost(PPA, *words.split(), *files, *output, statuses=(0, 1) if words == "check" else (0,))
            ratio = f"{ours.seconds / floor:.1f}×{' (missed)' * bool(target and ours.seconds > target * floor)}"
            figures = f"{ours.seconds:.1f} s, {ours.megabytes:,.0f} MB"
            yield f"| `{words}` | {what} | {figures} | {ratio} | {f'{target}×' if target else ''} |"
