"""A task for Inspect: `inspect eval ppa_lang/consistency -T spec=study.ppa --model NAME`."""

import math
from typing import Any

import polars as pl
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import SampleScore, Score, Target, metric, scorer
from inspect_ai.solver import TaskState, generate

import ppa_lang as ppa

_COLUMNS = pl.Schema({"target": pl.String(), "given": pl.String(), "outcome": pl.String(), "value": pl.Float64()})


@task
def consistency(
    spec: str, style: Any = "third-person", shares_by: Any = "level", samples: int = 1, tolerance: float | None = None
) -> Task:
    """Each question of the spec's plan is a sample. The metrics are ppa's scores of all the answers together."""
    with open(spec, encoding="utf-8") as file:
        text = file.read()
    lines = ppa.plan(ppa.parse(text, spec), style=style, shares_by=shares_by).prompts.to_dicts()
    dataset = [
        Sample(line["prompt"], id=f"{line['id']}-{sample}", metadata=line | {"sample": sample})
        for sample in range(1, samples + 1)
        for line in lines
    ]
    return Task(dataset, solver=generate(), scorer=figures(), metrics=[scores(text, tolerance)], epochs=Epochs(1, []))


@scorer(metrics=[])
def figures() -> Any:
    """1 if the reply can be read, and then its figures."""

    async def score(state: TaskState, _: Target) -> Score:
        try:
            found = ppa.parse_reply(state.output.completion, state.metadata, state.output.stop_reason)
        except ppa.ReplyError as error:
            return Score(value=0, explanation=str(error), metadata={"figures": {}})
        return Score(value=1, metadata={"figures": found})

    return score


@metric
def scores(spec: str, tolerance: float | None) -> Any:
    """`split` and `order` are NaN where the answers allow no such check."""

    def measure(samples: list[SampleScore]) -> dict[str, float]:
        asked = [(each.sample_metadata or {}, (each.score.metadata or {})["figures"]) for each in samples]
        rows = [(line["target"], line["given"], *figure) for line, found in asked for figure in found.items()]
        repeats = [f"{n}" for n, (_, found) in zip(_repeats(asked), asked) for _ in found]
        found = {
            "answered": sum(bool(found) for _, found in asked) / max(len(asked), 1),
            "split": math.nan,
            "order": math.nan,
        }
        dump = pl.DataFrame(rows, _COLUMNS, orient="row").with_columns(sample=pl.Series(repeats, dtype=pl.String))
        for name in ("split", "order") if rows else ():
            overall = ppa.score(
                ppa.parse(spec), dump, metric=name, tolerance=tolerance, by=(), skip_invalid=True
            ).overall
            found[name] = math.nan if overall is None else overall
        return found

    return measure


def _repeats(asked: list[tuple[dict[str, Any], Any]]) -> list[int]:
    """How often each one's question has come before, in another sample or epoch."""
    ids = pl.DataFrame({"id": [line["id"] for line, _ in asked]})
    return ids.select(pl.int_range(pl.len()).over("id")).to_series().to_list()
