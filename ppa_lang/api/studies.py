"""The API of the truth: build it from records, and measure estimates against it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from ppa_lang.api.specs import Columns, Reading, check_range, column_names, compiled, parse, read
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath

if TYPE_CHECKING:
    import polars as pl

    from ppa_lang.files.sources import Source as Dump
    from ppa_lang.study.truth.alignment import Alignment


def reference(
    spec: Spec | StrPath,
    records: Any,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """The true figures, as a dump. `records` is a file in any format that a dump can have, or a data frame."""
    graph = compiled(spec)
    from ppa_lang.study.truth.true_figures import true_figures

    return true_figures(graph, records, ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal))


def align(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    reference: Dump,
    *,
    pool: Columns = (),
    compare: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Alignment:
    """How near the direct estimates, their aggregates and their repairs come to a reference.

    `pool` averages over run columns. `compare` names a run column between whose values to count wins.
    """
    check_range("--seed", seed, 0, 2**63)
    graph = compiled(spec)
    from ppa_lang.study.truth.alignment import align_estimates
    from ppa_lang.study.truth.reading import read_reference

    own = read(graph, estimates, reading)
    return align_estimates(own, read_reference(own, reference), column_names(pool), compare, seed)


def suggest(
    spec: Spec | StrPath,
    records: Any,
    target: str,
    depth: int = 3,
    *,
    min_share: float = 0.2,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> str:
    """The spec's text with a tree added, whose splits each leave at least `min_share` on both sides."""
    check_range("--depth", depth, 1, 10)
    check_range("--min-share", min_share, 0, 0.5)
    graph = compiled(spec)
    from ppa_lang.study.truth.suggestion import suggest_tree

    text = suggest_tree(
        graph, records, ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal), target, depth, min_share
    )
    parse(text, "<suggestion>")
    return text
