"""Linting and formatting long specs, in a process that is already running, as an editor's server is."""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ppa_lang as ppa


def table(seed: int, _: Path) -> Iterator[str]:
    yield "| lines | diagnostics | formatting |\n|---|---|---|"
    for lines in (200, 500, 5_000):
        text = "".join(
            f'attribute x{n}: real\nsplit s{n} on x{n} {{ low: < {seed + n} as "low", high: else }}  # note\n'
            f"target t{n}: probability of x{n} > 1 within s{n}=high\ntree m{n}: s{n}\n"
            for n in range(lines // 4)
        )
        times = [min(timeit.repeat(partial(job, text), number=1, repeat=3)) for job in (ppa.parse, ppa.format_spec)]
        yield f"| {lines:,} | {' | '.join(f'{1000 * each:,.0f} ms' for each in times)} |"
